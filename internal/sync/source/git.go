package source

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/singleflight"
)

// repository is where a git source finds commits: on this machine, or on a remote.
type repository interface {
	// head returns the commit that the source's ref names now, and makes it readable.
	head(ctx context.Context) (plumbing.Hash, error)
	// repair makes a commit readable again after damage was found, or says why it can't.
	repair(ctx context.Context, id plumbing.Hash, damage error) error
	close() error
}

// Git is a source that reads the commits of a local or remote repository.
type Git struct {
	options  Options
	lifetime context.Context // ends at Close
	end      context.CancelFunc

	mu         sync.Mutex // go-git's storage is not safe even for concurrent reads
	objects    *objects
	repository repository // nil until the first Snapshot
	routed     Options    // the repository's, after mirrors and credentials
	last       *Snapshot
	opened     *commit
	attempt    attempt // the latest

	modules   map[string]*module // by path
	depth     int                // of a submodule: how many repositories hold it
	localCopy string             // of a submodule: where the work tree's repository has it
	downloads singleflight.Group // of LFS objects
}

// NewGit returns a git source. It reads nothing until the first Snapshot.
func NewGit(o Options) *Git {
	g := &Git{options: o, objects: &objects{}, modules: map[string]*module{}}
	g.lifetime, g.end = context.WithCancel(context.Background())
	return g
}

// route opens the repository that the URL leads to, unless it is open. A reload may change that.
func (g *Git) route() (err error) {
	next := g.options
	if g.localCopy != "" {
		next.URL = g.localCopy
	} else {
		next, err = next.routed()
	}
	if err != nil {
		return err
	}
	if g.repository != nil && next.URL == g.routed.URL && next.Remote == g.routed.Remote && next.loginPrefix == g.routed.loginPrefix {
		return nil
	}
	if g.repository != nil {
		err = g.repository.close()
		g.objects.close()
		g.objects.dir = ""
	}
	g.routed, g.repository = next, &local{location: next.URL, ref: next.Ref, objects: g.objects}
	if isRemote(next.URL) {
		g.repository = newRemote(next, g.objects)
	}
	return err
}

func (g *Git) head(ctx context.Context) (plumbing.Hash, error) {
	err := g.route()
	if _, isLocal := g.repository.(*local); isLocal && err == nil {
		err = checkTransport(g.routed.Remote, "file")
	}
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return g.repository.head(ctx)
}

// Snapshot returns the commit that the ref names now, as the same pointer as
// before if that has not changed. ctx also bounds any repair that reading it needs.
func (g *Git) Snapshot(ctx context.Context) (*Snapshot, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.beginAttempt(ctx)
	id, err := g.head(ctx)
	if err != nil {
		return nil, err
	}
	var snapshot *Snapshot
	err = g.repairing(id, func() (err error) { snapshot, err = g.load(ctx, id); return err })
	if err != nil {
		return nil, err
	}
	g.last = snapshot
	return snapshot, nil
}

// Tree returns the whole of a snapshot's commit.
func (g *Git) Tree(snapshot *Snapshot) (*Tree, error) {
	id := plumbing.NewHash(snapshot.Revision.ID)
	t := &Tree{inputs: Inputs{}, read: func(file entry) ([]byte, error) {
		return g.readBlob(snapshot.Revision, &file, false)
	}}
	t.readLFS = func(file entry, pointer []byte) ([]byte, error) {
		return g.followPointer(snapshot.Revision, file, pointer)
	}
	t.diffFrom = func(earlier *Snapshot) *Diff { return g.Diff(earlier, snapshot) }
	t.guard = func(access func() error) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.repairing(id, access)
	}
	return t, t.guard(func() (err error) { t.volume, err = g.commit(id); return err })
}

// Changed returns nil: a git source must be polled.
func (g *Git) Changed() <-chan struct{} { return nil }

// Close ends any repair, and releases the repository's open files.
func (g *Git) Close() (err error) {
	g.end()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.objects.close()
	for _, m := range g.modules {
		err = errors.Join(err, m.git.Close())
	}
	if g.repository == nil {
		return err
	}
	return errors.Join(err, g.repository.close())
}

func (g *Git) load(ctx context.Context, id plumbing.Hash) (*Snapshot, error) {
	// Also for a commit that passed before: its key may have left the list since.
	if len(g.options.SignedBy) > 0 {
		if err := requireSignature(g.objects, id, g.options.SignedBy); err != nil {
			return nil, err
		}
	}
	sameCommit := g.last != nil && g.last.Revision.ID == id.String()
	if sameCommit && g.last.root.unfetched == nil {
		return g.last, nil
	}
	c, err := g.commit(id)
	if err != nil {
		return nil, err
	}
	revision := c.revision
	root, err := buildTree(ctx, c, newSelection(g.options), g.last.tree())
	bad, refused := errors.AsType[*ContentError](err)
	switch {
	case refused && bad.Provisional: // the source's path itself leads into the submodule
		return nil, errors.New(bad.Error())
	case err != nil:
		return nil, in(revision, err)
	case sameCommit && root.hash == g.last.root.hash:
		return g.last, nil
	}
	return &Snapshot{Revision: revision, root: root, selection: newSelection(g.options), read: func(file File) ([]byte, error) {
		return g.read(revision, file)
	}}, nil
}

// commit keeps the last commit open, so that the renderings of many apps share the folders that it has indexed.
func (g *Git) commit(id plumbing.Hash) (*commit, error) {
	if g.opened == nil || g.opened.revision.ID != id.String() {
		c, err := openCommit(g.objects, id)
		if err != nil {
			return nil, err
		}
		g.opened, c.git = c, g
	}
	return g.opened, nil
}

// read returns a listed file's content, which for a Git LFS pointer is what that stands for.
func (g *Git) read(revision Revision, file File) ([]byte, error) {
	e := entry{name: file.Path, id: plumbing.NewHash(file.Hash)}
	content, err := g.readBlob(revision, &e, true)
	if err == nil && IsLFSPointer(content) {
		return g.followPointer(revision, e, content)
	}
	return content, err
}

// readBlob with locate first finds out which submodule has the file, if any.
func (g *Git) readBlob(revision Revision, file *entry, locate bool) (content []byte, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	id, path := plumbing.NewHash(revision.ID), file.path()
	err = g.repairing(id, func() error {
		c, err := g.commit(id)
		if err == nil && locate && len(g.modules) > 0 {
			var found entry
			found, err = resolve(c, path)
			file.in = found.in
		}
		if err == nil {
			content, err = c.blob(*file)
		}
		return err
	})
	if err != nil {
		return nil, in(revision, at(path, fmt.Errorf("%s: %w", path, err)))
	}
	return content, nil
}

func (g *Git) followPointer(revision Revision, file entry, pointer []byte) ([]byte, error) {
	g.mu.Lock()
	c, err := g.commit(plumbing.NewHash(revision.ID))
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	content, err := g.readLFS(c.holding(file), file.path(), pointer)
	return content, in(revision, err)
}
