package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// disk is a directory as a volume, for the length of one scan.
type disk struct {
	dir     string // absolute and free of links
	alias   string // the same folder as the user named it
	skip    []string
	watcher *watcher
	started time.Time
	newest  int64 // the latest change time of anything read, in Unix nanoseconds

	earlier, listings map[string]listing // of the scan before and of this one, by folder
}

// listing is a folder's entries, good for as long as the folder keeps its stamp.
type listing struct {
	stamp   stamp
	entries []entry
}

func (d *disk) root() entry { return entry{kind: folderEntry} }

func (d *disk) locate(e entry) string { return filepath.Join(d.dir, e.path()) }

// stat also notes when the entry last changed.
func (d *disk) stat(path string) (stamp, error) {
	s, err := stampOf(path)
	d.newest = max(d.newest, s.changed)
	return s, err
}

func (d *disk) list(folder entry) ([]entry, error) {
	path := d.locate(folder)
	d.watcher.watch(path)
	if known, ok := d.earlier[folder.path()]; ok {
		if now, err := d.stat(path); err == nil && now == known.stamp {
			d.listings[folder.path()] = known
			return known.entries, nil
		}
	}
	items, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(err)
	}
	if len(items) == 0 && isAbsentSubmodule(path) { // to take it for empty would prune its objects
		return nil, errNotCheckedOut
	}
	// The folder is stamped after it is listed, so that a removal in between shows as recent.
	after, err := d.stat(path)
	if err != nil {
		return nil, unreadable(err)
	}
	entries, parent := make([]entry, 0, len(items)), folder.prefix()
	for _, item := range items {
		if item.Type().IsRegular() || !slices.Contains(d.skip, filepath.Join(path, item.Name())) {
			entries = append(entries, entry{parent: parent, name: item.Name(), kind: kindOf(item.Type())})
		}
	}
	if after.vouchesAt(d.started) {
		d.listings[folder.path()] = listing{after, entries}
	}
	return entries, nil
}

func (d *disk) find(folder entry, name string) (entry, error) {
	e := entry{parent: folder.prefix(), name: name}
	path := d.locate(e)
	if slices.Contains(d.skip, path) {
		return e, errLinkOutside
	}
	d.watcher.watch(d.locate(folder))
	d.watcher.heed(path)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	if err != nil {
		return e, unreadable(err)
	}
	e.kind = kindOf(info.Mode())
	return e, nil
}

func (d *disk) target(link entry) (string, error) {
	target, err := os.Readlink(d.locate(link))
	if err != nil {
		return "", unreadable(err)
	}
	if !filepath.IsAbs(target) {
		return target, nil
	}
	for _, root := range []string{d.dir, d.alias} {
		if within(target, root) {
			return "/" + target[len(root):], nil
		}
	}
	return "", errLinkOutside
}

// enter is never called: a submodule that is checked out is a folder like any other.
func (d *disk) enter(entry) (entry, error) { return entry{}, errSpecial }

func (d *disk) leadsToFile(link entry) bool {
	info, err := os.Stat(d.locate(link))
	return err == nil && !info.IsDir()
}

func (d *disk) file(file entry, name string, previous *node) (*node, error) {
	path := d.locate(file)
	before, err := d.stat(path)
	if err != nil {
		return nil, unreadable(err)
	}
	if previous != nil && previous.stamp != nil && *previous.stamp == before {
		return previous, nil
	}
	content, err := readRegular(path, unix.O_NOFOLLOW)
	if err != nil {
		return nil, unreadable(err)
	}
	after, err := d.stat(path)
	if err != nil {
		return nil, unreadable(err)
	}
	n := &node{name: name, hash: blobHash(content)}
	if after.vouchesAt(d.started) {
		n.stamp = &after
	}
	return n, nil
}

func (d *disk) read(file entry) ([]byte, error) {
	_, _ = d.stat(d.locate(file)) // for Tree.Unsettled; reading reports any fault
	content, err := readRegular(d.locate(file), 0)
	if err != nil {
		return nil, unreadable(err)
	}
	return content, nil
}

// readRegular opens without blocking, since a FIFO may have taken the file's place.
func readRegular(path string, flags int) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errSpecial
	case info.Size() > MaxFileSize:
		return nil, errTooLarge
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(f, content)
	return content, err
}

func unreadable(err error) error {
	if f, ok := errors.AsType[fault](err); ok {
		return f
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fault(fmt.Sprintf("cannot be read (%v); make it readable or exclude it", err))
}

func kindOf(mode fs.FileMode) entryKind {
	switch {
	case mode.IsRegular():
		return fileEntry
	case mode.IsDir():
		return folderEntry
	case mode&fs.ModeSymlink != 0:
		return linkEntry
	default:
		return specialEntry
	}
}

// within reports whether path is folder or lies below it.
func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
