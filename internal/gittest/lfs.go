package gittest

import (
	"crypto/sha256"
	"fmt"
)

// LFSPointer returns what Git LFS commits in place of some content, and the object's ID.
func LFSPointer(content string) (pointer, oid string) {
	oid = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(content)), oid
}
