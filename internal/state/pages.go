package state

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"

	bolt "go.etcd.io/bbolt"
)

// This file reads bbolt's own layout. bbolt trusts it: one flipped bit can send a cursor round
// a loop until memory runs out, or its Check into a fault that can't be recovered from.

const (
	pageHeader   = 16 // id (8 bytes), flags (2), count (2), overflow (4)
	elementSize  = 16 // of a branch: position, key size, child (8). Of a leaf: flags, position, key size, value size
	bucketHeader = 16 // root page (8), sequence (8). With no root, the bucket's one page follows
	branchPage   = 1
	leafPage     = 2
)

var (
	errHeader = errors.New("a header is unreadable, so its last commit may be lost")
	errPages  = errors.New("its pages don't fit together")

	native = binary.NativeEndian
)

// checkHeaders reads the two meta pages, each of which ends in an FNV-1a sum. One fits in a sector, so no crash tears it.
func checkHeaders(file io.ReaderAt, pageSize int) error {
	const summed = 56
	for page := range 2 {
		meta := make([]byte, summed+8)
		if _, err := file.ReadAt(meta, int64(page*pageSize+pageHeader)); err != nil {
			return err
		}
		sum := fnv.New64a()
		if sum.Write(meta[:summed]); sum.Sum64() != native.Uint64(meta[summed:]) {
			return errHeader
		}
	}
	return nil
}

// checkPages makes sure that each page is used once, or is free, or lists the free ones.
// It panics at an offset that leads out of its page.
func checkPages(file io.ReaderAt, tx *bolt.Tx) error {
	size := int64(tx.DB().Info().PageSize)
	w := pageWalk{file, size, make([]bool, tx.Size()/size)}
	if !w.visit(uint64(tx.Cursor().Bucket().Root()), true) {
		return errPages
	}
	for id, listed := 2, false; id < len(w.used); id++ {
		page, err := tx.Page(id)
		switch {
		case err != nil:
			return err
		case w.used[id] != (page.Type == "free"):
		case page.Type == "freelist" && !listed && id+page.OverflowCount < len(w.used):
			id, listed = id+page.OverflowCount, true
		default:
			return errPages
		}
	}
	return nil
}

type pageWalk struct {
	file io.ReaderAt
	size int64
	used []bool
}

// visit reports whether the tree below a page is sound. The values of the top tree are buckets.
func (w pageWalk) visit(id uint64, top bool) bool {
	page := make([]byte, pageHeader)
	if _, err := w.file.ReadAt(page, int64(id)*w.size); err != nil || id < 2 || native.Uint64(page) != id {
		return false
	}
	flags, count, span := native.Uint16(page[8:]), int(native.Uint16(page[10:])), 1+uint64(native.Uint32(page[12:]))
	for part := id; part < id+span; part++ {
		if part >= uint64(len(w.used)) || w.used[part] {
			return false
		}
		w.used[part] = true
	}
	if flags == leafPage && !top {
		return true
	}
	page = make([]byte, int64(span)*w.size)
	_, err := w.file.ReadAt(page, int64(id)*w.size)
	sound := err == nil && (flags == leafPage || flags == branchPage && count > 0)
	for i := 0; sound && i < count; i++ {
		element := page[pageHeader+i*elementSize:]
		if flags == branchPage {
			sound = w.visit(native.Uint64(element[8:]), top)
		} else if bucket := element[native.Uint32(element[4:])+native.Uint32(element[8:]):][:native.Uint32(element[12:])]; native.Uint64(bucket) != 0 {
			sound = w.visit(native.Uint64(bucket), false)
		} else {
			sound = native.Uint16(bucket[bucketHeader+8:]) == leafPage
		}
	}
	return sound
}
