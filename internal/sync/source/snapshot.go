// Package source turns a git repository or a directory into immutable
// snapshots of files with content hashes.
package source

import "time"

// Revision identifies a snapshot. Only git gives an author, a message and a time.
type Revision struct {
	ID      string // the full commit hash, or a hash of a directory's content
	Author  string
	Message string
	Time    time.Time
}

// File is one file of a snapshot.
type File struct {
	Path string // slash-separated, from the root of the repository or directory
	Hash string // printable; equal hashes mean equal content
}

// Snapshot is a source at one revision.
type Snapshot struct {
	Revision Revision
}

// Changes lists, in path order, the files that are new or changed since an
// earlier snapshot of the same source, and those that are gone. With a nil
// snapshot it lists every file.
func (s *Snapshot) Changes(since *Snapshot) (changed []File, removed []string) { return nil, nil }

// Read returns a file's content. It is safe for concurrent use.
func (s *Snapshot) Read(file File) ([]byte, error) { return nil, nil }
