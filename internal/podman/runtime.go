// Package podman runs the embedded store's Pods as containers.
//
// It follows the store and never stands in a sync's way. Podman creates each
// Pod from a spec in which nothing is left to resolve; starting, probing and
// restarting are done here, since Podman 4.3 restarts finished init containers
// and never backs off. All that the runtime must remember is in the store or in
// labels, so it can be killed at any moment.
package podman

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
)

const (
	// Podman's events say when to look. These looks are for when they don't.
	lookEvery  = 30 * time.Second
	retryEvery = 2 * time.Second
)

// Reporter stores the status of each object, if it still has the same UID, and runs the controllers.
type Reporter func(ctx context.Context, observed ...object.Typed) error

// Runtime runs the Pods of one store.
type Runtime struct {
	settings    config.Podman
	owner       string // marks what is this daemon's
	stateFolder string
	pathHash    string // of the state folder; it is the owner unless the folder has moved
	folder      string // holds the Pods' volumes
	store       *state.Store
	report      Reporter
	log         *zap.Logger

	look      chan struct{}
	creating  sync.Mutex // Podman builds its pause image with the first Pod, and can't do that twice at once
	binding   sync.Mutex // two Pods may share a claim that has no volume yet
	addresses *addresses
	proxy     *proxy
	touched   sync.Map // the names of the containers that had an event since the last look
	fault     atomic.Pointer[error]
	warnings  atomic.Pointer[map[object.Key]object.Problems]

	// These are Run's own.
	network   *network
	inventory map[string]sandbox
	workers   map[string]*worker
	checked   map[*state.Entry]object.Problems // what Unhonoured said of each
	stuck     map[string]bool                  // the folders that sweep could not remove
	heard     uint64                           // the last change that the workers were woken for
	running   sync.WaitGroup
}

// New returns a runtime for the store in a state folder, which must exist.
func New(settings config.Podman, folder string, store *state.Store, report Reporter, log *zap.Logger) *Runtime {
	r := &Runtime{
		settings: settings, owner: ownerOf(store.Read(), folder).Name, stateFolder: folder, pathHash: hashOfPath(folder), folder: filepath.Join(folder, "pods"),
		store: store, report: report, log: log, look: make(chan struct{}, 1), addresses: newAddresses(), workers: map[string]*worker{},
	}
	r.proxy = newProxy(store, r.addresses, r.owner)
	return r
}

// Fault says why Podman can't be used, or is nil.
func (r *Runtime) Fault() error {
	if err := r.fault.Load(); err != nil {
		return *err
	}
	return nil
}

// Run keeps the containers equal to the store until the context ends, and leaves them running.
func (r *Runtime) Run(ctx context.Context) {
	defer r.proxy.close()
	defer r.running.Wait()
	r.log.Info("running Pods on Podman, with the label " + ownerLabel + "=" + r.owner)
	r.running.Go(func() { r.followEvents(ctx) })
	looks, retries := time.NewTicker(lookEvery), time.NewTicker(retryEvery)
	defer looks.Stop()
	defer retries.Stop()
	for look := true; ctx.Err() == nil; {
		committed := r.store.NextCommit()
		retry := retries.C
		if r.pass(ctx, look) {
			retry = nil
		}
		select {
		case <-ctx.Done():
		case <-committed:
			look = false
		case <-retry:
			look = r.Fault() != nil
		case <-r.look:
			look = true
		case <-looks.C:
			look = true
		}
	}
}

// pass makes one round, and reports whether nothing is left to try again.
func (r *Runtime) pass(ctx context.Context, look bool) bool {
	books := r.store.Read()
	services := servicesOf(books)
	r.wakeWorkers(look)
	var err error
	if look {
		err = r.survey(ctx, books)
	}
	obstacles := map[object.Key]object.Problems{}
	if r.inventory != nil { // before the first look there is no Pod to lead a connection to
		obstacles = r.proxy.listen(onHost, r.hostDoors(services))
	}
	defer func() { r.warn(books, obstacles) }()
	if !look && r.Fault() != nil {
		return false
	}
	if err == nil {
		var doors []door
		if doors, err = r.placeServices(ctx, services, obstacles); err == nil {
			for key, problems := range r.proxy.listen(inSandbox, doors) {
				obstacles[key] = append(obstacles[key], problems...)
			}
			if observed := slices.Concat(bindClaims(books), r.serviceStatus(services, obstacles), r.admit(books)); len(observed) > 0 {
				err = r.report(ctx, observed...)
			}
			r.assignWorkers(ctx, books)
		}
	}
	if r.setFault(ctx, err); err == nil {
		served := make([]object.Typed, len(services))
		for i, service := range services {
			served[i] = service
		}
		err = r.confirm(served...)
	}
	return err == nil && len(obstacles) == 0
}

// survey takes a fresh look at Podman.
func (r *Runtime) survey(ctx context.Context, books *state.ReadTxn) error {
	touched := map[string]bool{} // a container that was restarted is listed just as before
	for name := range r.touched.Range {
		r.touched.Delete(name)
		sandbox, _, _ := strings.Cut(name.(string), r.owner)
		touched[sandbox+r.owner] = true
	}
	began := time.Now()
	inventory, err := r.sandboxes(ctx)
	if err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return errors.New("syncd must run as root to reach its Pods' addresses; rootless Podman is not supported")
	}
	if r.inventory == nil {
		if err := r.takeOwnership(ctx); err != nil {
			return err
		}
	}
	if r.network, err = r.ensureNetwork(ctx, r.network); err != nil {
		return err
	}
	r.addresses.setAll(inventory, r.network.Gateway, began)
	for name, w := range r.workers {
		if touched[name] || r.inventory[name].fingerprint() != inventory[name].fingerprint() || r.Fault() != nil {
			w.outdated.Store(true)
			w.wake()
		}
	}
	r.inventory = inventory
	r.sweep(books)
	return nil
}

func (r *Runtime) setFault(ctx context.Context, err error) {
	switch was := r.Fault(); {
	case ctx.Err() != nil:
	case err == nil && was != nil:
		r.recordFault("")
		r.fault.Store(nil)
		for _, w := range r.workers {
			w.wake()
		}
		r.log.Info("Podman works again")
	case err != nil:
		if r.fault.Store(&err); was == nil || was.Error() != err.Error() {
			r.recordFault(err.Error())
			r.log.Error("Podman can't be used; keeping the desired state and trying again", zap.Error(err))
		}
	}
}
