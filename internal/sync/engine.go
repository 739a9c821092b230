// Package sync keeps a target equal to its sources.
//
//   - The scheduler (scheduler.go) wakes each source, and runs a round.
//   - A round (round.go) fetches the source once, loads the apps that have changed, and tries each.
//   - A try (try.go) applies the next step of one app's revision, or records why it can't.
//   - The write path (write.go) is how steps, and all changes by hand, reach the target.
//
// docs/architecture.md has the glossary and the lock order.
package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/input"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// tickEvery is how late a deadline may be met, or someone else's change to a cluster noticed.
const tickEvery = 250 * time.Millisecond

// Engine syncs the configured sources. Its methods are safe for concurrent use.
type Engine struct {
	// OnAttempt, if set before Run, is told of each round that had work to do or failed. It must not block.
	OnAttempt func(Attempt)

	config  *config.Config
	options Options
	target  Target
	remote  Remote // the target, if it is one
	log     *zap.Logger
	inputs  *input.Fetcher
	apps    state.Cache[state.App]
	apis    servedAPIs
	sources atomic.Pointer[sourceSet]
	// reloading guards running, which is set while Run runs.
	reloading sync.Mutex
	running   context.Context
}

// Options is what varies between a daemon, whose options are the zero value, and a plan.
type Options struct {
	// Open decrypts files. Nil runs sops.
	Open sops.Opener
	// Preview says that nothing real is at stake, so that nothing is waited for.
	Preview bool
}

// New returns an engine.
func New(settings *config.Config, target Target, log *zap.Logger, options Options) *Engine {
	if options.Open == nil {
		options.Open = sops.Program{}
	}
	e := &Engine{config: settings, options: options, target: target, log: log, apps: state.Cache[state.App]{Table: state.Apps}}
	e.remote, _ = target.(Remote)
	switch {
	case options.Preview:
		e.inputs = input.NewForCommand(source.ReadPublished)
	case settings.State == "": // nothing is kept
		e.inputs = input.New("", source.ReadPublished)
	default:
		e.inputs = input.New(filepath.Join(settings.State, "inputs"), source.ReadPublished)
	}
	e.inputs.Configure(settings.Mirrors, settings.Credentials)
	e.sources.Store(newSourceSet())
	e.Reload(settings.Sources)
	return e
}

// Close releases the sources and the target. Run must have returned.
func (e *Engine) Close() (err error) {
	if e.remote != nil {
		e.remote.Close()
	}
	for _, s := range e.sources.Load().all {
		err = errors.Join(err, s.retire())
	}
	return errors.Join(err, e.inputs.Close())
}

// Inputs returns what fetches the URLs that sources name.
func (e *Engine) Inputs() *input.Fetcher { return e.inputs }

// Run syncs until the context ends, and returns once every source has stopped.
func (e *Engine) Run(ctx context.Context) {
	defer e.startSources(ctx)()
	var running sync.WaitGroup
	running.Go(func() { e.collectInputsDaily(ctx) })
	if e.remote != nil { // apart from the rest, which may wait for the cluster
		running.Go(func() { e.repeat(ctx, e.Observe) })
		e.repeat(ctx, func() error { return e.Tick(ctx, time.Now()) })
	} else {
		e.MeetDeadlines(ctx, e.Tick, e.nextDeadline)
	}
	running.Wait()
}

// repeat does timed work until the context ends, and logs when it starts to fail.
func (e *Engine) repeat(ctx context.Context, work func() error) {
	var failing bool
	for ticks := time.Tick(tickEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			err := work()
			if err != nil && !failing && ctx.Err() == nil {
				e.log.Error("timed work failed; trying again", zap.Error(err))
			}
			failing = err != nil
		}
	}
}

// Tick does what has fallen due by now: it ends pauses, lets the target do its timed work, and finishes deferred prunes.
func (e *Engine) Tick(ctx context.Context, now time.Time) error {
	return errors.Join(e.endPauses(now), e.tickTarget(ctx), e.finishDeferred(ctx))
}

// Sync runs a round of the requested sources, after any that is under way. It returns what it changed, by source.
func (e *Engine) Sync(ctx context.Context, request api.SyncRequest) (map[string][]api.Outcome, error) {
	sources := e.sources.Load().all
	if request.Source != "" || request.App != "" {
		a, err := e.findApp(request.Source, request.App)
		if errors.Is(err, api.ErrNotFound) && request.App != "" { // the commit that brings it may not have been read yet
			if _, err := e.Sync(ctx, api.SyncRequest{Source: request.Source, Actor: request.Actor}); err != nil {
				return nil, err
			}
			a, err = e.findApp(request.Source, request.App)
		}
		if err != nil {
			return nil, err
		}
		sources = []*sourceSyncer{a.source}
	}
	e.inputs.Refresh()
	outcomes := make([][]api.Outcome, len(sources))
	var running sync.WaitGroup
	for i, s := range sources {
		running.Go(func() { outcomes[i] = s.syncOnce(ctx, &request) })
	}
	running.Wait()
	bySource := map[string][]api.Outcome{}
	for i, s := range sources {
		bySource[s.settings.Name] = outcomes[i]
	}
	if err := ctx.Err(); err != nil {
		return bySource, err
	}
	return bySource, e.finishDeferred(ctx)
}

// View returns a snapshot of the live objects and of syncd's tables.
func (e *Engine) View() reconcile.View { return e.view(e.target.Read()) }

func (e *Engine) view(snapshot *state.ReadTxn) reconcile.View {
	return reconcile.View{Store: snapshot, Sources: e.sources.Load().names}
}

// Changed returns a channel that closes when View next gives another snapshot.
func (e *Engine) Changed() <-chan struct{} { return e.target.Changed() }

// Config returns the settings, which must not be changed. Its sources are those of the start: see Sources.
func (e *Engine) Config() *config.Config { return e.config }

// Activity says what a plan's engine is doing, as "Reading 70 apps: 9 done; fetching 8 inputs, 11 fetched".
func (e *Engine) Activity() (text string) {
	for _, s := range e.sources.Load().all {
		text = cmp.Or(text, s.progress.String())
	}
	if running, ended := e.inputs.Progress(); running > 0 {
		text = fmt.Sprintf("%s; fetching %s, %d fetched", cmp.Or(text, "Reading"), reconcile.Count(running, "input"), ended)
	}
	return text
}

// IsPreview reports whether the engine is a plan's.
func (e *Engine) IsPreview() bool { return e.options.Preview }

// Policy returns the settings that plans follow.
func (e *Engine) Policy() reconcile.Policy {
	policy := reconcile.Policy{MaxPrunes: e.config.Prune.MaxObjects, MaxPruneFraction: e.config.Prune.MaxFraction, Observe: e.config.Target.Observe}
	for _, rule := range e.config.Drift.Ignore {
		policy.Ignore = append(policy.Ignore, reconcile.Ignore(rule))
	}
	return policy
}

// stored returns what is stored of an app, without decoding it again. It must not be changed.
func (e *Engine) stored(snapshot *state.ReadTxn, id app.ID) *state.App {
	return e.apps.Get(snapshot, string(id))
}
