package source

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sys/unix"
)

// Directory is a source that reads a folder, or a single file, as it is on disk.
type Directory struct {
	options Options
	watcher *watcher
	quiet   time.Duration // how long nothing must change before a scan is believed
	limit   time.Duration // how long Snapshot waits for that

	last      *Snapshot
	lastScan  scan
	listings  map[string]listing
	changedAt time.Time // by this machine's clock, which a file server's may differ from
}

// NewDirectory returns a directory source. It touches nothing until the first Snapshot.
func NewDirectory(o Options) *Directory {
	return &Directory{options: o, watcher: newWatcher(), quiet: quietPeriod, limit: settleLimit}
}

// Snapshot scans the directory, and waits for an edit in progress to end. It
// returns the same pointer as before if no listed file changed. It must not be
// called concurrently with itself.
func (d *Directory) Snapshot(ctx context.Context) (*Snapshot, error) {
	result, err := d.settledScan(ctx)
	if err != nil {
		return nil, err
	}
	if !result.sameAs(d.lastScan) || !result.newest.Equal(d.lastScan.newest) {
		d.changedAt = time.Now()
	}
	d.lastScan = result
	if result.err != nil {
		// A revision that can't be read whole has no content hash; its fault names it instead.
		return nil, in(Revision{ID: plumbing.Hash(sha1.Sum([]byte(result.err.Error()))).String()}, result.err)
	}
	revision := Revision{ID: result.hash().String()}
	if d.last == nil || d.last.Revision.ID != revision.ID {
		d.last = &Snapshot{Revision: revision, root: result.root, selection: newSelection(d.options), ofDirectory: true, read: func(file File) ([]byte, error) {
			return readListed(result.base, file, revision)
		}}
	}
	return d.last, nil
}

// Tree returns the directory as it is now. What is asked of it is watched until the next Snapshot.
func (d *Directory) Tree(*Snapshot) (*Tree, error) {
	actual, _, err := inspect(d.lastScan.base)
	v := &disk{dir: actual, alias: d.lastScan.base, skip: d.skipped(), watcher: d.watcher, listings: map[string]listing{}}
	return &Tree{volume: v, inputs: Inputs{}, read: v.read, guard: func(access func() error) error { return access() }}, err
}

// Changed delivers a hint once a burst of file events has settled, from the
// first Snapshot on. Some file systems send no events, so rescan now and then.
func (d *Directory) Changed() <-chan struct{} { return d.watcher.changed }

// Close stops watching.
func (d *Directory) Close() error { return d.watcher.close() }

// scan reads the directory once, settled or not.
func (d *Directory) scan(ctx context.Context, previous *node) (result scan) {
	result.started = time.Now()
	selected := newSelection(d.options)
	if err := checkTransport(d.options.Remote, "file"); err != nil {
		return scan{err: err}
	}
	given, err := filepath.Abs(d.options.URL)
	if err != nil {
		return scan{err: err}
	}
	actual, info, err := inspect(given)
	v := &disk{dir: actual, alias: given, skip: d.skipped(), watcher: d.watcher, started: result.started}
	v.earlier, v.listings = d.listings, make(map[string]listing, len(d.listings))
	d.listings = v.listings
	d.watcher.begin(given, actual, v.skip)
	switch {
	case err != nil:
		result.err = err
	case info.IsDir():
		result.base = given
		result.root, result.err = buildTree(ctx, v, selected, previous)
	case selected.path != "":
		result.err = fmt.Errorf("%s is a file, so it has no path %q; leave the path out", given, selected.path)
	case len(selected.apps) > 0:
		result.err = fmt.Errorf("%s is a file, so it has no apps; give their folder as the source", given)
	default:
		result.base, v.dir = filepath.Dir(given), filepath.Dir(actual)
		d.watcher.watch(v.dir)
		d.watcher.heed(actual)
		result.root, err = v.file(entry{name: filepath.Base(actual)}, filepath.Base(given), nil)
		result.err = at(filepath.Base(given), err)
	}
	if result.err == nil {
		d.watcher.dropUnseen()
	}
	result.newest = time.Unix(0, v.newest)
	return result
}

// skipped returns the folders to leave out, with their links resolved.
func (d *Directory) skipped() (folders []string) {
	for _, folder := range d.options.Skip {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			folder = resolved
		}
		folders = append(folders, filepath.Clean(folder))
	}
	return folders
}

func inspect(given string) (actual string, info fs.FileInfo, err error) {
	if actual, err = filepath.EvalSymlinks(given); err == nil {
		info, err = os.Stat(actual)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist; restore it or correct the source's url", given)
	}
	if err != nil {
		return given, nil, err
	}
	return actual, info, nil
}

// readListed lets the kernel follow links: wherever they lead by now, only the
// content that the scan found inside the source passes the check of the hash.
func readListed(base string, file File, revision Revision) ([]byte, error) {
	content, err := readRegular(filepath.Join(base, file.Path), 0)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, unix.EIO):
		return nil, in(revision, at(file.Path, unreadable(err)))
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE):
		return nil, err
	case err != nil || blobHash(content).String() != file.Hash:
		return nil, fmt.Errorf("%s: %w", file.Path, ErrChanged)
	}
	return content, nil
}
