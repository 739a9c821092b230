// Package cluster is the target that drives a Kubernetes cluster.
//
// Watches mirror the cluster's objects in memory, so plans, drift and the page read them exactly as
// they read the embedded store's. A cluster has no transactions: Apply dry-runs what it can, stores
// its intent, writes with no lock on the store, and then records what landed.
package cluster

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Target is one cluster. Its methods are safe for concurrent use.
type Target struct {
	settings config.Target
	mirror   *state.Mirror
	// ctx is the lifetime of the watches.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	atStart func() []schema.GroupVersionKind

	// observing is held from reading the inbox until what was read has left it.
	observing sync.Mutex

	// mu guards the rest. It may be taken within a transaction, and never the other way round.
	mu       sync.Mutex
	client   *client // nil until the cluster has been reached, and after a failure
	identity string
	watches  map[schema.GroupVersionKind]*watch
	awaiting int // how many calls of Watch are under way
	inbox    inbox
	// locked has the objects that a step is writing, each with what closes when that step ends.
	locked   map[object.Key]chan struct{}
	envDirty map[object.Key]bool           // the objects that have changed since the last Tick
	swept    bool                          // a Tick has looked at the Pods of before the start
	restarts map[object.Key]restartAttempt // by workload
}

// New returns a target that connects when it is first needed.
func New(settings config.Target, store *state.Store) (*Target, error) {
	if store.Read().Binding() == state.Embedded {
		return nil, state.CheckBinding(state.Embedded, "a cluster")
	}
	t := &Target{
		settings: settings, mirror: state.NewMirror(store, state.Traits{Shared: true, Partial: true, AllControlled: true}),
		watches: map[schema.GroupVersionKind]*watch{}, inbox: newInbox(), locked: map[object.Key]chan struct{}{},
		envDirty: map[object.Key]bool{}, restarts: map[object.Key]restartAttempt{},
	}
	t.atStart = sync.OnceValue(t.kindsAtStart)
	t.ctx, t.stop = context.WithCancel(context.Background())
	return t, nil
}

// Read returns a snapshot of the mirrored objects and the tables.
func (t *Target) Read() *state.ReadTxn { return t.mirror.Read() }

// Changed returns a channel that closes at the next commit.
func (t *Target) Changed() <-chan struct{} { return t.mirror.NextCommit() }

// Update changes tables.
func (t *Target) Update(change func(*state.WriteTxn) error) error { return t.mirror.Write(change) }

// Close ends the watches.
func (t *Target) Close() {
	t.stop()
	t.running.Wait()
}
