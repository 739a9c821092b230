package input

import (
	"context"
	"errors"
	"io"
	"regexp"
)

// GitReader returns the commit that a Ref of the kind Git names, and unless that is the known one, calls add for
// each of its files, in an order that depends on the commit alone. It goes where f.Route leads, by f.Client and f.Dial.
// Package source has the git client, and imports this one.
type GitReader func(ctx context.Context, f *Fetcher, ref Ref, known string, add func(Entry) error) (commit string, err error)

var (
	fullCommit   = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	errSameFiles = errors.New("the commit is the known one")
)

func (f *Fetcher) fetchGit(ctx context.Context, r request) (resolution, error) {
	if f.readGit == nil {
		return resolution{}, errors.New("git repositories can't be fetched here")
	}
	if r.route.at.scheme == "ssh" { // over HTTP, each request takes a slot
		release, err := f.hosts.take(ctx, r.route.at.address())
		if err != nil {
			return resolution{}, err
		}
		defer release()
	}
	next := resolution{Exact: fullCommit.MatchString(r.Version)}
	var err error
	next.Pin.Digest, err = f.cache.add("", func(w io.Writer) error {
		return writeTree(w, func(add func(Entry) error) (err error) {
			next.Pin.Resolved, err = f.readGit(ctx, f, r.Ref, r.last.Pin.Resolved, add)
			if err == nil && next.Pin.Resolved == r.last.Pin.Resolved {
				return errSameFiles
			}
			return err
		})
	})
	if errors.Is(err, errSameFiles) {
		return resolution{Pin: r.last.Pin, Exact: next.Exact}, nil
	}
	return next, err
}
