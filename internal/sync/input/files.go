package input

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxLinks is how many links one path may pass.
	maxLinks = 40
	// shareTreeFor is how long Files hands out a tree before it checks the digest again.
	shareTreeFor = time.Minute
)

// Entry is a file of a commit or an archive, or a symbolic link.
type Entry struct {
	Path    string // clean and slash-separated, from the root
	Size    int64
	Content io.Reader
	Link    string // a link's target
	// Unreadable, if set, is why there is no content. It is the error of whoever opens the path, or anything below it.
	Unreadable string
}

// Files returns the files of an artifact, a commit or a chart, whose archive has one folder at its root.
// Links are followed, and can't lead out; a folder's listing shows them as links. It needs no network, holds no content in memory, and is safe for concurrent use.
func (f *Fetcher) Files(pin Pin) (fs.FS, error) {
	key := string(pin.Kind) + pin.Digest + pin.MediaType
	stored, isOpen := f.trees.LoadOrStore(key, sync.OnceValues(func() (*tree, error) { return f.openTree(pin) }))
	files, err := stored.(func() (*tree, error))()
	if err != nil {
		f.trees.Delete(key)
		return nil, &Error{Ref: pin.Ref, Cause: err}
	}
	if !isOpen { // the garbage collector closes its file once no caller holds it either
		time.AfterFunc(shareTreeFor, func() { f.trees.Delete(key) })
	}
	return files, nil
}

func (f *Fetcher) openTree(pin Pin) (*tree, error) {
	digest, err := f.contentDigest(pin)
	if err != nil {
		return nil, err
	}
	content, file, err := f.cache.open(digest)
	if err != nil {
		return nil, err
	}
	if pin.Kind == Git {
		return newTree(content, content.Size())
	}
	defer file.Close()
	unpacked, err := f.cache.createPartial()
	if err != nil {
		return nil, err
	}
	defer os.Remove(unpacked.Name()) // it stays readable while it is open
	err = writeTree(unpacked, func(add func(Entry) error) error { return walkArchive(content, add) })
	if err != nil {
		return nil, err
	}
	size, err := unpacked.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return newTree(unpacked, size)
}

// writeTree writes files as a zip archive, which can be read a file at a time. It has no times and no
// compression, so that the same files have the same digest. A link's target, or why a file can't be read, is its comment.
func writeTree(w io.Writer, walk func(add func(Entry) error) error) error {
	archive := zip.NewWriter(w)
	var count, size int64
	err := walk(func(entry Entry) error {
		header := &zip.FileHeader{Name: zipName(entry.Path)}
		switch {
		case entry.Link != "":
			header.Comment = entry.Link
			header.SetMode(fs.ModeSymlink)
		case entry.Unreadable != "":
			header.Comment = entry.Unreadable
		default:
			size += entry.Size
		}
		count++
		if count > maxFiles {
			return errTooManyFiles
		} else if size > maxUnpackedSize {
			return tooLarge(maxUnpackedSize)
		}
		file, err := archive.CreateHeader(header)
		if err == nil && header.Comment == "" && entry.Content != nil {
			_, err = io.Copy(file, entry.Content)
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// zipName escapes each backslash, which package zip would take for a slash.
func zipName(name string) string { return strings.ReplaceAll(name, `\`, "%5C") }

// tree is the file system of what writeTree wrote.
type tree struct {
	archive *zip.Reader
	special map[string]*zip.File // links, and files that can't be read
}

func newTree(content io.ReaderAt, size int64) (*tree, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, err
	}
	t := &tree{archive: archive, special: map[string]*zip.File{}}
	last := map[string]*zip.File{} // an archive may have a name twice, and tar keeps the last
	for _, file := range archive.File {
		last[file.Name] = file
	}
	archive.File = slices.DeleteFunc(archive.File, func(file *zip.File) bool { return last[file.Name] != file })
	for _, file := range archive.File {
		for folder := path.Dir(file.Name); folder != "."; folder = path.Dir(folder) {
			if last[folder] != nil {
				return nil, fmt.Errorf("it has %q as a file and as a folder; publish it again", folder)
			}
		}
		if file.Comment != "" {
			t.special[file.Name] = file
		}
	}
	return t, nil
}

func (t *tree) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.follow(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return t.archive.Open(target)
}

// follow returns the path without links that a name leads to.
func (t *tree) follow(name string) (string, error) {
	at, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, zipName(rest[0]))
		rest = rest[1:]
		file := t.special[next]
		switch {
		case next == ".." || file != nil && file.Mode()&fs.ModeSymlink != 0 && path.IsAbs(file.Comment):
			return "", errors.New("a symbolic link leads out of what was fetched")
		case file == nil:
			at = next
		case file.Mode()&fs.ModeSymlink == 0:
			return "", errors.New(file.Comment)
		case links == maxLinks:
			return "", fmt.Errorf("the symbolic link %s forms a loop", next)
		default:
			links++
			rest = append(strings.Split(file.Comment, "/"), rest...)
		}
	}
	return at, nil
}
