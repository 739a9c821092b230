package source

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// watcher turns file events into hints. Each scan tells it which folders to
// watch, before reading them, so no change falls between a scan and its watch.
// A folder that can't be watched is tried again by the next scan.
type watcher struct {
	changed chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	events  *fsnotify.Watcher
	folders map[string]stamp
	paths   map[uint64]string // of watched folders, by inode
	seen    map[string]bool   // folders that the current scan asked for
	heeded  map[string]bool   // paths that matter whatever their names
	root    string
	skip    []string
}

func newWatcher() *watcher {
	return &watcher{changed: make(chan struct{}, 1), folders: map[string]stamp{}, paths: map[uint64]string{}}
}

// begin starts a scan of a source, given its path as named and with links resolved.
func (w *watcher) begin(given, actual string, skip []string) {
	// The root's own watch can't tell that it appeared or was swapped.
	for !exists(filepath.Dir(given)) && given != filepath.Dir(given) {
		given = filepath.Dir(given)
	}
	parent, err := filepath.EvalSymlinks(filepath.Dir(given))

	w.mu.Lock()
	w.root, w.skip = actual, skip
	w.seen, w.heeded = make(map[string]bool, len(w.folders)), map[string]bool{}
	if w.events == nil && !w.closed {
		if events, err := fsnotify.NewWatcher(); err == nil {
			w.events = events
			w.running.Go(func() { w.debounce(events) })
		}
	}
	w.mu.Unlock()

	if err == nil {
		w.heed(filepath.Join(parent, filepath.Base(given)))
		w.heed(filepath.Join(parent, "..data")) // a single file in a ConfigMap volume
		w.watch(parent)
	}
}

func (w *watcher) heed(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heeded[path] = true
}

func (w *watcher) watch(folder string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events == nil || w.seen[folder] {
		return
	}
	w.seen[folder] = true
	now, err := stampOf(folder)
	before, watched := w.folders[folder]
	if err != nil || watched && before == now {
		return
	}
	if watched && before.inode != now.inode {
		w.forget(folder)
	}
	// A renamed folder keeps reporting its old path until that is removed.
	if old, ok := w.paths[now.inode]; ok && old != folder && !w.seen[old] {
		w.forget(old)
	}
	// Add is repeated for a touched folder: it may be a new one on a reused inode.
	if w.events.Add(folder) == nil {
		w.folders[folder], w.paths[now.inode] = now, folder
	}
}

func (w *watcher) dropUnseen() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for folder := range w.folders {
		if !w.seen[folder] {
			w.forget(folder)
		}
	}
}

func (w *watcher) forget(folder string) {
	_ = w.events.Remove(folder) // the kernel has already dropped a deleted folder's watch
	delete(w.paths, w.folders[folder].inode)
	delete(w.folders, folder)
}

func (w *watcher) matters(event fsnotify.Event) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.heeded[event.Name]:
		return true
	case !within(event.Name, w.root) || slices.Contains(w.skip, event.Name):
		return false
	default:
		// A log file in the source must not cause a scan for each line.
		return event.Op != fsnotify.Write || isManifest(event.Name)
	}
}

func (w *watcher) debounce(events *fsnotify.Watcher) {
	var quiet, limit <-chan time.Time
	for {
		settled := false
		select {
		case event, open := <-events.Events:
			if !open {
				return
			}
			if !w.matters(event) {
				continue
			}
		case _, open := <-events.Errors: // events were lost, so anything may have changed
			if !open {
				return
			}
		case <-quiet:
			settled = true
		case <-limit:
			settled = true
		}
		if settled {
			quiet, limit = nil, nil
			select {
			case w.changed <- struct{}{}:
			default:
			}
		} else if quiet = time.After(quietPeriod); limit == nil {
			limit = time.After(settleLimit)
		}
	}
}

func (w *watcher) close() error {
	w.mu.Lock()
	events := w.events
	w.closed = true
	w.mu.Unlock()
	if events == nil {
		return nil
	}
	defer w.running.Wait()
	return events.Close()
}
