// Package sync keeps a target equal to its sources. Each source has a loop that
// notices a revision, loads it, plans it, applies it and records it.
package sync

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/sops"
)

// Target is what holds the objects.
type Target interface {
	// Prepare makes the store hold the target's objects of some kinds, from the next Observe on.
	Prepare(ctx context.Context, kinds []schema.GroupVersionKind) error
	// Observe brings in what others did, and returns the kinds of which anything may have changed.
	Observe(txn *state.WriteTxn) []object.GroupKind
	// Fault says why the target can't be reached, and Blind why its objects of one kind aren't known.
	Fault() error
	Blind(kind object.GroupKind) error
	// Apply makes changes, and leaves their results in the transaction, which the
	// caller drops after a dry run. A *reconcile.Failure says what was not made.
	Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, run reconcile.Run) error
	Close()
	// Tick does the work that falls due as time passes.
	Tick(ctx context.Context, txn *state.WriteTxn) error
}

// tickEvery is how late a deadline may be met.
const tickEvery = 250 * time.Millisecond

// Engine syncs the configured sources. Its methods are safe for concurrent use.
type Engine struct {
	config *config.Config
	store  *state.Store
	target Target
	log    *zap.Logger
	open   sops.Opener
	roster atomic.Pointer[roster]
	// reloading guards running, which is set while Run runs.
	reloading sync.Mutex
	running   context.Context

	// Runtime, if set before Run, runs the Pods.
	Runtime Runtime
	// OnAttempt, if set before Run, is told of each look that had work to do or failed. It must not block.
	OnAttempt func(Attempt)

	recordedKinds func() []schema.GroupVersionKind
	lastReport    atomic.Pointer[report]
}

// New returns an engine.
func New(settings *config.Config, store *state.Store, target Target, log *zap.Logger) *Engine {
	e := &Engine{config: settings, store: store, target: target, log: log, open: sops.Program{}}
	e.recordedKinds = sync.OnceValue(e.kindsAtStart)
	e.roster.Store(new(roster))
	e.Reload(settings.Sources)
	return e
}

// Close releases the sources and the target. Run must have returned.
func (e *Engine) Close() (err error) {
	e.target.Close()
	for _, l := range e.loops() {
		err = errors.Join(err, l.retire())
	}
	return err
}

// Run syncs until the context ends, and returns once every loop has stopped.
func (e *Engine) Run(ctx context.Context) {
	defer e.startLoops(ctx)()
	clock := time.NewTicker(tickEvery)
	defer clock.Stop()
	var failing bool
	for {
		select {
		case <-ctx.Done():
			return
		case <-clock.C:
			err := e.Tick(ctx, time.Now())
			if err != nil && !failing && ctx.Err() == nil {
				e.log.Error("timed work failed; trying again", zap.Error(err))
			}
			failing = err != nil
		}
	}
}

// Attempt is a look at a source that had a revision to land, or failed.
type Attempt struct {
	Source  string
	Outcome string // applied, refused, held, partial or unreachable
	Took    time.Duration
}

// Request asks for a sync.
type Request struct {
	Source string // empty is every source
	Actor  string
	// Confirm lets through a revision that was already reported as held, and
	// with Revision set only that one.
	Confirm  bool
	Revision string
	// Revert also ends overrides, and restores declared fields and missing objects.
	Revert bool

	confirmed bool // in a preview, which showed all that would hold the revision
}

// Result is how one source stands after a sync, and what that sync changed.
type Result struct {
	SourceStatus
	Changes []Outcome `json:"changes"`
}

// Sync takes a fresh look at the sources, after any look that is under way.
func (e *Engine) Sync(ctx context.Context, request Request) ([]Result, error) {
	loops := e.loops()
	if request.Source != "" {
		l, err := e.loop(request.Source)
		if err != nil {
			return nil, err
		}
		loops = []*loop{l}
	}
	results := make([]Result, len(loops))
	var running sync.WaitGroup
	for i, l := range loops {
		results[i].Name = l.settings.Name
		running.Go(func() { results[i].Changes = l.look(ctx, &request) })
	}
	running.Wait()
	err := ctx.Err()
	if err == nil {
		err = e.finishDeferred(ctx)
	}
	if err == nil && request.Revert {
		err = e.revertAsApplyWould(ctx, request, results)
	}
	for i, l := range loops {
		results[i].SourceStatus = l.status(e.View())
	}
	return results, err
}

// Backup copies the store to a new file in the state folder, and returns its name.
func (e *Engine) Backup() (string, error) {
	name := "backup-" + time.Now().UTC().Format("20060102T150405.000000") + ".db"
	return name, e.store.Backup(filepath.Join(e.config.State, name))
}

// View returns a snapshot of the live objects and of syncd's books.
func (e *Engine) View() reconcile.View { return e.view(e.store.Read()) }

func (e *Engine) view(books *state.ReadTxn) reconcile.View {
	return reconcile.View{Store: books, Sources: e.roster.Load().names}
}

func (e *Engine) policy() reconcile.Policy {
	policy := reconcile.Policy{MaxPrunes: e.config.Prune.MaxObjects, MaxPruneFraction: e.config.Prune.MaxFraction, Observe: e.config.Target.Observe}
	for _, rule := range e.config.Drift.Ignore {
		policy.Ignore = append(policy.Ignore, reconcile.Ignore(rule))
	}
	return policy
}
