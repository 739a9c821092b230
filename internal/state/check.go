package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"

	bolt "go.etcd.io/bbolt"
)

// bbolt keeps no checksum of data, and takes a damaged header for a commit that
// never finished. These checks make any damage a refusal rather than a quiet loss.

// DamageError is a store that can't be trusted.
type DamageError struct {
	Path  string
	Cause any
}

func (e *DamageError) Error() string {
	remedy := "run `syncd restore BACKUP`, or move it away to start again from the sources"
	if e.Cause == errHeader { //nolint:errorlint // it is never wrapped
		remedy = fmt.Sprintf("run `syncd restore %s` to go on without it, or restore a backup", e.Path)
	}
	return fmt.Sprintf("the store %s is damaged (%v): %s", e.Path, e.Cause, remedy)
}

var (
	errHeader = errors.New("a header is unreadable, so its last commit may be lost")
	errPages  = errors.New("its pages don't fit together")
	errDigest = errors.New("rows are missing or out of place")
)

// share is what one row adds to the digest: the sum over all rows, which shows that none is missing.
func share(table string, sealed []byte) uint64 {
	if table == metaBucket || len(sealed) < crc32.Size {
		return 0
	}
	return uint64(crc32.Update(binary.BigEndian.Uint32(sealed[len(sealed)-crc32.Size:]), castagnoli, []byte(table)))
}

// checkHeaders reads bbolt's two meta pages, each of which ends in an FNV-1a sum. One fits in a
// sector, so no crash tears it.
func checkHeaders(file io.ReaderAt, pageSize int) error {
	const pageHeader, summed = 16, 56
	for page := range 2 {
		meta := make([]byte, summed+8)
		if _, err := file.ReadAt(meta, int64(page*pageSize+pageHeader)); err != nil {
			return err
		}
		sum := fnv.New64a()
		if sum.Write(meta[:summed]); sum.Sum64() != binary.NativeEndian.Uint64(meta[summed:]) {
			return errHeader
		}
	}
	return nil
}

// checkPages finds damage to the list of free pages, which would have a later write land on live data. bbolt
// checks in a goroutine where a fault can't be recovered from, so every key must have been looked up before.
func checkPages(tx *bolt.Tx) (err error) {
	// bbolt's own check would walk for hours through a page that claims to be huge.
	for id, pages := 2, int(tx.Size())/tx.DB().Info().PageSize; id < pages; id++ {
		page, err := tx.Page(id)
		if err == nil && page.Type != "free" {
			id += page.OverflowCount
		}
		if err != nil || id >= pages {
			return errPages
		}
	}
	for fault := range tx.Check(bolt.WithKVStringer(unread{})) { // to its end, since it reads the transaction
		err = cmp.Or(err, fault)
	}
	if err != nil {
		return errPages
	}
	return nil
}

// unread keeps bbolt from reading a damaged key or value in order to quote it.
type unread struct{}

func (unread) KeyToString([]byte) string   { return "" }
func (unread) ValueToString([]byte) string { return "" }
