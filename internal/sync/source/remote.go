package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// remote follows a ref of a repository elsewhere. A poll lists the refs, and
// fetches over the same connection only if the ref has moved.
type remote struct {
	options Options
	cache   *packCache
	http    connections
	pinned  plumbing.Hash   // the commit that the ref abbreviates, once found
	scoured []plumbing.Hash // the tips whose history was found not to hold it

	defaultBranch string
}

func newRemote(o Options, objects *objects) *remote {
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	return &remote{options: o, cache: &packCache{dir: o.CacheDir, objects: objects}}
}

func (r *remote) head(ctx context.Context) (id plumbing.Hash, err error) {
	if err := r.cache.open(); err != nil {
		return id, err
	}
	ref := r.options.Ref
	if isFullHash(ref) && r.cache.holds(plumbing.NewHash(ref)) {
		return plumbing.NewHash(ref), nil // a commit can't move, so there is nothing to ask
	}
	err = r.exchange(ctx, func(ctx context.Context, s *session) error {
		r.defaultBranch = s.defaultBranch()
		var ok bool
		switch id, ok = listedCommit(s.refs, ref); {
		case ok:
		case !commitHash.MatchString(ref):
			return missingRef(ref)
		case r.pinned.IsZero():
			id, err = r.findPinned(ctx, s)
			return err
		default:
			id = r.pinned
		}
		return r.fetch(ctx, s, id)
	})
	return id, err
}

func (r *remote) repair(ctx context.Context, id plumbing.Hash, _ error) error {
	r.cache.distrust()
	return r.exchange(ctx, func(ctx context.Context, s *session) error { return r.fetch(ctx, s, id) })
}

func (r *remote) close() error {
	r.http.close()
	return r.cache.close()
}

// fetch brings one commit into the cache.
func (r *remote) fetch(ctx context.Context, s *session, id plumbing.Hash) error {
	if r.cache.holds(id) {
		return nil
	}
	if want, ok := listedAs(s.refs, id); ok {
		return r.cache.advance(ctx, s, want, id)
	}
	_, err := r.cache.search(ctx, s, id.String())
	return err
}

// findPinned looks for the commit that the ref spells out. Servers hand out
// only what they list, so an older commit takes the whole history.
func (r *remote) findPinned(ctx context.Context, s *session) (id plumbing.Hash, err error) {
	ref := r.options.Ref
	switch tip := r.cache.state.Tip; {
	case !tip.IsZero() && strings.HasPrefix(tip.String(), strings.ToLower(ref)):
		id = tip
	case slices.Equal(r.scoured, listedTips(s.refs)):
		err = missingRef(ref)
	case isFullHash(ref):
		id = plumbing.NewHash(ref)
		err = r.fetch(ctx, s, id)
	default:
		id, err = r.cache.search(ctx, s, ref)
	}
	if _, missing := errors.AsType[missingRef](err); missing {
		r.scoured = listedTips(s.refs)
	}
	if err == nil {
		r.pinned = id
	}
	return id, err
}

// listedCommit returns the commit of a branch, a tag or HEAD.
func listedCommit(refs *packp.AdvRefs, ref string) (plumbing.Hash, bool) {
	for _, name := range refNames(ref) {
		if name == "HEAD" && refs.Head != nil {
			return *refs.Head, true
		}
		if id, ok := refs.Peeled[name]; ok {
			return id, true
		}
		if id, ok := refs.References[name]; ok {
			return id, true
		}
	}
	return plumbing.ZeroHash, false
}

// listedAs returns what to ask a server for to get a commit: itself, or a tag on it.
func listedAs(refs *packp.AdvRefs, id plumbing.Hash) (plumbing.Hash, bool) {
	if refs.Head != nil && *refs.Head == id || slices.Contains(slices.Collect(maps.Values(refs.References)), id) {
		return id, true
	}
	for name, peeled := range refs.Peeled {
		if peeled == id {
			return refs.References[name], true
		}
	}
	return plumbing.ZeroHash, false
}

// listedTips returns the hashes of all branches and tags, sorted.
func listedTips(refs *packp.AdvRefs) []plumbing.Hash {
	var tips []plumbing.Hash
	for name, id := range refs.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			tips = append(tips, id)
		}
	}
	plumbing.HashesSort(tips)
	return slices.Compact(tips)
}
