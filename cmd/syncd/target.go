package main

import (
	"context"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/podman"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/cluster"
	"syncd/internal/target/embedded"
)

func targetOf(settings *config.Config, store *state.Store) (sync.Target, error) {
	if settings.Target.Kind == config.Kubernetes {
		return cluster.New(settings.Target, store)
	}
	target, err := simulator(settings, store)
	if err != nil || settings.Target.Runtime != config.PodmanRuntime {
		return target, err
	}
	if err := podman.StoreOwner(settings.Podman, settings.State, store); err != nil {
		return nil, err
	}
	return target.HandToRuntime(store)
}

// simulator returns an embedded target that runs no Pod, but refuses and warns as the configured runtime would.
func simulator(settings *config.Config, store *state.Store) (embedded.Target, error) {
	target, err := embedded.New(store)
	if settings.Target.Runtime == config.PodmanRuntime {
		target.Refusals = func(t object.Typed) object.Problems { return podman.Refusals(settings.Podman, t) }
		target.Unhonoured = podman.Unhonoured
	}
	return target, err
}

// runtimeOf returns what runs the Pods and makes it the engine's, or nil if syncd runs none.
func runtimeOf(settings *config.Config, store *state.Store, engine *sync.Engine, target sync.Target, log *zap.Logger) *podman.Runtime {
	local, ok := target.(embedded.Target)
	if !ok || !local.Runtime {
		if store.Read().HasRuntime() {
			log.Warn("the Pods are simulated from now on, and the containers that Podman runs for them are left as they are; to remove them: " + podman.Removal(store.Read(), settings.State))
		}
		return nil
	}
	runtime := podman.New(settings.Podman, settings.State, store, func(ctx context.Context, observed ...object.Typed) error {
		return engine.Control(ctx, func(txn *state.WriteTxn) error { return local.Report(ctx, txn, observed) })
	}, log)
	engine.Runtime = runtime
	return runtime
}
