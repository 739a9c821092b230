package source

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	quietPeriod = 100 * time.Millisecond
	settleLimit = 5 * time.Second
	// An index.lock older than this was left by a crash or an open commit editor.
	checkoutLimit = 30 * time.Second
)

// scan is the outcome of reading a directory once.
type scan struct {
	root    *node
	base    string // the folder that paths start from
	err     error
	started time.Time
	newest  time.Time // the latest change to anything that was read
}

func (s scan) hash() plumbing.Hash { return (&node{children: []*node{s.root}}).sum() }

func (s scan) sameAs(other scan) bool {
	if s.err != nil || other.err != nil {
		return s.err != nil && other.err != nil && s.err.Error() == other.err.Error()
	}
	return other.root != nil && s.hash() == other.hash()
}

// settledScan scans until the result can't be the middle of an edit, or time is
// up. It goes by change times rather than events, which may be late or absent.
func (d *Directory) settledScan(ctx context.Context) (scan, error) {
	deadline := time.Now().Add(d.limit)
	previous := d.lastScan.root
	if previous == nil {
		previous = d.last.tree()
	}
	for before := (scan{}); ; {
		now := d.scan(ctx, previous)
		if err := ctx.Err(); err != nil {
			return scan{}, err
		}
		if now.sameAs(d.lastScan) || now.started.After(deadline) {
			return now, nil
		}
		// A failed scan saw only some of the change times, and a file server's clock
		// may run ahead. Two equal scans with a pause between them cover both.
		aged := now.err == nil && now.started.Sub(now.newest) >= d.quiet
		steady := now.sameAs(before) && now.newest.Equal(before.newest)
		if (aged || steady) && !checkingOut(d.options.URL) {
			return now, nil
		}
		before = now
		if now.root != nil {
			previous = now.root
		}
		select {
		case <-ctx.Done():
			return scan{}, ctx.Err()
		case <-time.After(d.quiet):
		}
	}
}
