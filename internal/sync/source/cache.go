package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// maxPacks bounds the cache. Each fetch adds a pack; at this many it starts over.
const maxPacks = 64

// packCache holds a remote's objects: one commit without its history, then a
// pack for each move of the ref. It has no refs and takes no locks, so a crash
// can leave none behind. Nothing is synced to disk: every object is checked
// when it is read, and any damage makes the cache start over.
type packCache struct {
	dir       string
	temporary bool
	objects   *objects
	state     cacheState
}

// cacheState is what a server is told, so that it sends only what is new.
type cacheState struct {
	Tip     plumbing.Hash // the commit last fetched; zero if nothing is to be trusted
	Shallow plumbing.Hash // the commit whose parents were left out, if any
}

func (c *packCache) statePath() string { return filepath.Join(c.dir, "tip") }

func (c *packCache) open() error {
	if c.objects.dir != "" {
		return nil
	}
	if c.dir == "" {
		dir, err := os.MkdirTemp("", "syncd-git-")
		if err != nil {
			return fmt.Errorf("making the git cache: %w", err)
		}
		c.dir, c.temporary = dir, true
	}
	c.objects.dir = c.dir
	saved, _ := os.ReadFile(c.statePath()) // without it, the cache starts over
	if tip, shallow, _ := strings.Cut(strings.TrimSpace(string(saved)), " "); isFullHash(tip) && isFullHash(shallow) {
		c.state = cacheState{Tip: plumbing.NewHash(tip), Shallow: plumbing.NewHash(shallow)}
	}
	return nil
}

func (c *packCache) close() error {
	if c.temporary {
		return os.RemoveAll(c.dir)
	}
	return nil
}

func (c *packCache) holds(id plumbing.Hash) bool { return !id.IsZero() && c.state.Tip == id }

func (c *packCache) distrust() { c.state = cacheState{} }

// canGrow reports whether the cache is sound and small enough to take another pack.
func (c *packCache) canGrow() bool {
	packFiles, _ := os.ReadDir(filepath.Join(c.dir, "objects", "pack")) // a pack and an index each
	if c.state.Tip.IsZero() || len(packFiles) == 0 || len(packFiles) >= 2*maxPacks {
		return false
	}
	_, _, err := c.objects.read(c.state.Tip)
	return err == nil
}

// advance fetches the commit id, which the server lists as want.
func (c *packCache) advance(ctx context.Context, s *session, want, id plumbing.Hash) error {
	request, next := s.request(want), cacheState{Tip: id}
	canBeShallow := s.refs.Capabilities.Supports(capability.Shallow)
	if s.multiACK || !c.canGrow() || !canBeShallow && !c.state.Shallow.IsZero() {
		if err := c.empty(); err != nil {
			return err
		}
		if canBeShallow {
			request.Depth, next.Shallow = packp.DepthCommits(1), id
		}
	} else {
		// Asking for a depth again would bring the whole tree again. Without one, the
		// server must be told where history ends, or it leaves out older commits.
		request.Haves, next.Shallow = []plumbing.Hash{c.state.Tip}, c.state.Shallow
		if !next.Shallow.IsZero() {
			request.Shallows = []plumbing.Hash{next.Shallow}
		}
	}
	if !next.Shallow.IsZero() {
		if err := request.Capabilities.Set(capability.Shallow); err != nil {
			return err
		}
	}
	if err := c.download(ctx, s, request); err != nil {
		return err
	}
	return c.record(next)
}

// search fetches the history of every branch and tag, and finds a commit in it.
func (c *packCache) search(ctx context.Context, s *session, abbreviation string) (id plumbing.Hash, err error) {
	if err := c.empty(); err != nil {
		return id, err
	}
	if err := c.download(ctx, s, s.request(listedTips(s.refs)...)); err != nil {
		return id, err
	}
	if id, err = c.objects.commitNamed(abbreviation); err != nil {
		return id, err
	}
	return id, c.record(cacheState{Tip: id})
}

func (c *packCache) download(ctx context.Context, s *session, request *packp.UploadPackRequest) error {
	pack, err := s.fetch(ctx, request)
	if err == nil {
		defer pack.Close()
		err = packfile.WritePackfileToObjectStorage(c.objects.open()[0], pack)
	}
	if err != nil {
		c.distrust() // the cause may be a damaged index, or a server that dislikes the request
		return fmt.Errorf("fetching: %w", err)
	}
	return nil
}

func (c *packCache) record(state cacheState) error {
	if err := os.WriteFile(c.statePath(), fmt.Appendf(nil, "%s %s\n", state.Tip, state.Shallow), 0o600); err != nil {
		return fmt.Errorf("writing the git cache: %w", err)
	}
	c.state = state
	return nil
}

func (c *packCache) empty() error {
	c.distrust()
	c.objects.close()
	for _, path := range []string{c.statePath(), filepath.Join(c.dir, "objects")} {
		if err := os.RemoveAll(path); err != nil {
			return fmt.Errorf("emptying the git cache: %w", err)
		}
	}
	return os.MkdirAll(c.dir, 0o700)
}
