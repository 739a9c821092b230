package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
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
	errDigest = errors.New("rows are missing or out of place")
	errHeader = errors.New("a header is unreadable, so its last commit may be lost")
)

// checkHeaders verifies the FNV-1a sum that ends each of bbolt's two meta pages. bbolt has no call
// for this: it is content if either is sound. A header fits in a sector, so no crash can tear it.
func checkHeaders(file io.ReaderAt, pageSize int) error {
	const offset, summed = 16, 56
	for page := range 2 {
		meta := make([]byte, summed+8)
		if _, err := file.ReadAt(meta, int64(page*pageSize+offset)); err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(meta[:summed])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[summed:]) {
			return errHeader
		}
	}
	return nil
}

// share is what one row adds to the digest: the sum over all rows, which shows that none is missing.
func share(table string, sealed []byte) uint64 {
	if table == metaBucket || len(sealed) < crc32.Size {
		return 0
	}
	return uint64(crc32.Update(binary.BigEndian.Uint32(sealed[len(sealed)-crc32.Size:]), castagnoli, []byte(table)))
}
