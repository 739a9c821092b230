package source

import (
	"errors"
	"fmt"
	"strings"
)

// MaxFileSize is the size in bytes of the largest file that a source will read.
const MaxFileSize = 32 << 20

// ErrChanged means that a file no longer has the content that its snapshot
// recorded. The remedy is a new snapshot.
var ErrChanged = errors.New("the file changed while it was being read")

var errBadURL = errors.New("this is not a valid URL; check its host and port")

// PathError says that a revision lacks the folder that is to be read.
type PathError struct {
	Revision Revision
	Path     string
}

func (e *PathError) Error() string {
	return fmt.Sprintf("path %q does not exist in the source; restore it or correct the path", e.Path)
}

// ContentError is a fault in what a revision holds, as opposed to a failure to reach it.
type ContentError struct {
	Revision Revision
	Path     string
	Line     int // zero if unknown
	Reason   string
	// PointerField, if set, is the field of the app's pointer that is at fault. Path is then empty.
	PointerField string
	// Provisional says that it may pass while the revision stays, as when a server comes back.
	Provisional bool
}

func (e *ContentError) Error() string { return strings.TrimPrefix(e.Path+": "+e.Reason, ": ") }

// of returns a copy that names a revision, or nil for nil.
func (e *ContentError) of(revision Revision) *ContentError {
	if e == nil {
		return nil
	}
	named := *e
	named.Revision = revision
	return &named
}

// fault is what a volume finds wrong with an entry. It becomes a ContentError
// once the entry's path in the snapshot is known.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errLinkLoop      fault = "the symbolic link forms a loop; remove it or exclude it"
	errLinkOutside   fault = "the symbolic link leads out of the source; move its target in, or exclude it"
	errLinkDangling  fault = "the symbolic link leads nowhere; restore its target, remove it or exclude it"
	errLinkFanOut    fault = "symbolic links lead to the same folders too many times; remove or exclude some"
	errGitFolder     fault = "the path leads into .git, which may hold credentials and is never read; remove it or exclude it"
	errUndeclared    fault = "this submodule has no url in .gitmodules; add it with `git submodule add`, remove it or exclude it"
	errNotCheckedOut fault = "this submodule is not checked out; run `git submodule update --init --recursive`, or exclude it"
	errSpecial       fault = "not a regular file; remove it or exclude it"
	errBadName       fault = "the folder holds a name that git does not allow; run git fsck"
)

var errTooLarge = fault(fmt.Sprintf("the file is larger than %d MiB; split it or exclude it", MaxFileSize>>20))

// at places a fault at a path, and passes any other error through.
func at(path string, err error) error {
	if f, ok := errors.AsType[fault](err); ok {
		if path == "" {
			path = "."
		}
		return &ContentError{Path: path, Reason: string(f)}
	}
	return err
}

// in names the revision of a ContentError or a PathError, and passes any other error through.
func in(revision Revision, err error) error {
	if content, ok := errors.AsType[*ContentError](err); ok {
		content.Revision = revision
	} else if missing, ok := errors.AsType[*PathError](err); ok {
		missing.Revision = revision
	}
	return err
}
