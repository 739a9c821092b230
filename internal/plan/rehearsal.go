package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// Rehearsal is what came of applying one revision over another.
type Rehearsal struct {
	// Base is nil if none was given, or it lacks the path. If it was refused, Before is empty.
	Base          *api.SourceStatus
	Head          api.SourceStatus
	Before, After reconcile.View
	// BaseApps and HeadApps are the apps of each side. HasApps is false for a source that is one app.
	BaseApps, HeadApps []api.AppStatus
	HasApps            bool
	Changes            []Change
	// Held has the apps for which a daemon would wait for confirmation. After is the state once it has that.
	Held []api.AppStatus
	// Empty is set if the head declares no objects.
	Empty *api.Notice
	// Gone is set if the head lacks the path that the base has. The rest is then as if that folder were empty.
	Gone *source.PathError
	// Encrypted lists the files whose values were not decrypted, and Reencrypted those of them that are new or changed.
	Encrypted, Reencrypted []string
}

// Target is an empty store that can say what its runtime would not do.
type Target interface {
	sync.Target
	Warnings(*state.ReadTxn) map[object.Key]object.Problems
}

// Setup is where revisions are rehearsed.
type Setup struct {
	Settings config.Config
	Target   Target
	// Terminal, if set, shows the progress of a long rehearsal.
	Terminal io.Writer
}

// rehearser applies revisions of one source, one after the other.
type rehearser struct {
	engine       *sync.Engine
	reporter     *report.Reporter
	stopProgress func()
}

func newRehearser(setup Setup, concealer *sops.Concealer) rehearser {
	setup.Settings.Sources = nil
	engine := sync.New(&setup.Settings, setup.Target, zap.NewNop(), sync.Options{Open: concealer, Preview: true})
	reporter := report.New(engine)
	reporter.RuntimeWarnings = setup.Target.Warnings
	return rehearser{engine, reporter, showProgress(setup.Terminal, engine.Activity)}
}

func (r rehearser) close() {
	r.stopProgress()
	_ = r.engine.Close() // nothing of it is kept
}

// Rehearse applies base, which may be nil, and then head, as two revisions of
// one source, to a target that is then thrown away. It decrypts nothing.
func Rehearse(ctx context.Context, setup Setup, base *config.Source, head config.Source) (*Rehearsal, error) {
	r, concealer := &Rehearsal{}, sops.NewConcealer()
	run := newRehearser(setup, concealer)
	engine := run.engine
	defer run.close()
	if base != nil {
		status, _, err := run.land(ctx, *base)
		if err == nil {
			r.Base, r.BaseApps, r.HasApps = &status, run.apps(""), status.HasApps()
		} else if !errors.As(err, new(*source.PathError)) {
			return nil, fmt.Errorf("the base: %w", err)
		}
	}
	err := engine.Update(forgetOrigins)
	if err != nil {
		return nil, err
	}
	ofBase := concealer.Opened()
	r.Before = reconcile.View{Store: setup.Target.Read(), Sources: map[string]bool{head.Name: true}}
	r.Head, r.Held, err = run.land(ctx, head)
	r.HasApps = r.HasApps || len(head.Apps) > 0 || r.Head.HasApps()
	if r.Base != nil && ctx.Err() == nil && errors.As(err, &r.Gone) {
		head = config.Source{Name: head.Name}
		if head.URL, err = os.MkdirTemp("", "syncd-empty-"); err != nil {
			return nil, err
		}
		defer os.Remove(head.URL)
		r.Head, r.Held, err = run.land(ctx, head)
	}
	r.HeadApps = run.apps("")
	r.After, r.Encrypted = engine.View(), slices.Sorted(maps.Keys(concealer.Opened()))
	// An encrypted file that could not be read has a warning, and may hold objects.
	unread := slices.ContainsFunc(r.Head.Warnings, func(warning api.Notice) bool { return slices.Contains(r.Encrypted, warning.File) })
	if r.Gone == nil && r.Head.Objects == 0 && len(r.Head.Errors) == 0 && !unread {
		r.Empty = new(run.reporter.NoObjects(r.Head))
	}
	for name, hash := range concealer.Opened() {
		if ofBase[name] != hash {
			r.Reencrypted = append(r.Reencrypted, name)
		}
	}
	slices.Sort(r.Reencrypted)
	r.Changes = changesBetween(r.Before.Store, r.After.Store)
	return r, err
}

// land applies a revision, and confirms it in each app that holds it. It returns those apps as they stood while held.
func (r rehearser) land(ctx context.Context, settings config.Source) (status api.SourceStatus, confirmed []api.AppStatus, err error) {
	status, err = r.apply(ctx, settings, false)
	// Confirming one app may let another get as far as a hold of its own.
	for err == nil && status.Has(api.Held) {
		held := slices.DeleteFunc(r.apps(api.Held), func(a api.AppStatus) bool { return named(confirmed, a.Name) != nil })
		if len(held) == 0 {
			break
		}
		confirmed = append(confirmed, held...)
		status, err = r.apply(ctx, settings, true)
	}
	return status, confirmed, err
}

func (r rehearser) apply(ctx context.Context, settings config.Source, confirm bool) (api.SourceStatus, error) {
	r.engine.Reload([]config.Source{settings})
	_, err := r.engine.Sync(ctx, api.SyncRequest{Confirm: confirm})
	return r.reporter.Status().Sources[0], errors.Join(err, r.engine.SourceFault(settings.Name))
}

// apps returns the apps in a state, or all for the empty one.
func (r rehearser) apps(state api.State) []api.AppStatus {
	list, _ := r.reporter.Apps(report.AppQuery{State: state, Limit: api.MaxLimit}) // the query is valid, and no source has more
	return list.Items
}

// named returns nil if there is no such app.
func named(apps []api.AppStatus, name string) *api.AppStatus {
	if i := slices.IndexFunc(apps, func(a api.AppStatus) bool { return a.Name == name }); i >= 0 {
		return &apps[i]
	}
	return nil
}

// forgetOrigins lets the base and the head be different folders, which is not the source having moved.
// It also makes the base's refusals old, since only an app that has just broken delays the prunes of others.
func forgetOrigins(txn *sync.Txn) error {
	for id := range state.Apps.Keys(txn.Before, "") {
		txn.UpdateApp(app.ID(id), func(stored *state.App) {
			if stored.URL, stored.Warnings = "", nil; stored.Rejected != nil {
				stored.Rejected.Since = time.Time{}
			}
		})
	}
	return nil
}

func changesBetween(before, after *state.ReadTxn) []Change {
	changes := []Change{}
	for key, entry := range state.Journal.All(after, "") {
		if entry.ChangedRecords() && !state.Journal.Has(before, key) {
			details, _ := state.Details.Get(after, key)
			for _, change := range report.Described(after, details) {
				changes = append(changes, Change{ObjectChange: change, App: entry.App.Name()})
			}
		}
	}
	return changes
}
