package source

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"
)

// attempt is one call of Snapshot, and the reads that follow it.
type attempt struct {
	ctx      context.Context // kept because reads come later, and take none
	repaired bool
	failure  error // of the repair
}

// attemptContext returns the context of a fetch that a read needs. It ends with the attempt's, or at Close.
func (g *Git) attemptContext() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(g.attempt.ctx)
	stop := context.AfterFunc(g.lifetime, cancel)
	return ctx, func() { stop(); cancel() }
}

// repairing runs an access to a commit's objects, and again after a repair if it finds damage.
// An attempt gets one repair, or a remote that is down would be tried for every file. g.mu must be held.
func (g *Git) repairing(commit plumbing.Hash, access func() error) error {
	err := access()
	if !isDamage(err) {
		return err
	}
	if !g.attempt.repaired {
		ctx, cancel := g.attemptContext()
		defer cancel()
		g.attempt.repaired, g.attempt.failure = true, g.repository.repair(ctx, commit, err)
		if g.attempt.failure == nil {
			return access()
		}
	}
	if g.attempt.failure != nil {
		return g.attempt.failure
	}
	return err
}
