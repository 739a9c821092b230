package main

import (
	"context"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/ingress"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/podman"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/cluster"
	"syncd/internal/target/embedded"
)

// daemon is the parts of syncd, wired together.
type daemon struct {
	store     *state.Store
	engine    *sync.Engine
	reporter  *report.Reporter
	overrides *override.Service
	embedded  *embedded.Target // nil on a cluster
}

// assemble chooses the target, and builds the rest on it.
func assemble(settings *config.Config, store *state.Store, log *zap.Logger) (*daemon, error) {
	d := &daemon{store: store}
	var target sync.Target
	var err error
	if settings.Target.Kind == config.Kubernetes {
		target, err = cluster.New(settings.Target, store)
	} else if d.embedded, err = simulator(settings, store); err == nil {
		target = d.embedded
		if settings.Target.Runtime == config.PodmanRuntime {
			if err = podman.StoreOwner(settings.Podman, settings.State, store); err == nil {
				err = d.embedded.HandToRuntime()
			}
		}
	}
	if err != nil {
		return nil, err
	}
	d.engine = sync.New(settings, target, log, sync.Options{})
	d.reporter = report.New(d.engine)
	if d.embedded != nil {
		d.reporter.RuntimeWarnings = d.embedded.Warnings
	}
	d.overrides = override.New(d.engine, d.reporter)
	return d, nil
}

// simulator returns an embedded target that runs no Pod, but refuses and warns as the configured runtime would.
func simulator(settings *config.Config, store *state.Store) (*embedded.Target, error) {
	target, err := embedded.New(store)
	if settings.Target.Runtime == config.PodmanRuntime {
		target.Refusals = func(t object.Typed) object.Problems { return podman.Refusals(settings.Podman, t) }
		target.Unhonoured = podman.Unhonoured
		target.Conflicts = func(live *state.ReadTxn, changed map[object.Key]bool) []*object.Refusal {
			return ingress.Refusals(live, changed, settings.Podman.ACMEEmail != "", target.Preview)
		}
	}
	return target, err
}

// startRuntime returns what runs the Pods, or nil if syncd runs none.
func (d *daemon) startRuntime(settings *config.Config, log *zap.Logger) *podman.Runtime {
	if d.embedded == nil || settings.Target.Runtime != config.PodmanRuntime {
		if d.store.Read().HasRuntime() {
			log.Warn("the Pods are simulated from now on, and the containers that Podman runs for them are left as they are; to remove them: " + podman.Removal(d.store.Read(), settings.State))
		}
		return nil
	}
	runtime := podman.New(settings.Podman, settings.State, d.store, func(ctx context.Context, observed ...object.Typed) error {
		return d.embedded.Report(ctx, d.engine.Record, observed)
	}, log)
	d.reporter.Runtime = runtime
	return runtime
}

// backup copies the store to a new file in the state folder, and returns its name.
func (d *daemon) backup() (string, error) {
	name := "backup-" + time.Now().UTC().Format("20060102T150405.000000") + ".db"
	return name, d.store.Backup(filepath.Join(d.engine.Config().State, name))
}
