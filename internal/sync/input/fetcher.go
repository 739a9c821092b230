package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"syncd/internal/config"
)

const (
	// MinAge is the least time between two resolutions of one Ref, unless Refresh is called.
	MinAge = time.Minute
	// A failure is remembered for firstRetry, and twice as long each time that it repeats, up to MinAge.
	firstRetry = 2 * time.Second
	// fetchTimeout bounds one resolution with its downloads.
	fetchTimeout = 5 * time.Minute
)

var errTimeout = fmt.Errorf("it was not fetched within %s; check the network, or add a [[mirror]] that is nearer", fetchTimeout)

// Fetcher resolves Refs and keeps their content. Its methods are safe for concurrent use.
type Fetcher struct {
	*shared
	login    *credential // nil but while a Ref with a login is resolved
	loginSum string
}

// shared is the state of a fetcher.
type shared struct {
	cache      *cache
	readGit    GitReader
	rules      atomic.Pointer[rules]
	now        func() time.Time
	forCommand bool
	proxyFor   func(*http.Request) (*url.URL, error)
	lookUp     lookUp
	hosts      hostSlots
	trees      sync.Map // functions that return what Files has opened

	begun, ended atomic.Int64 // how many fetches have

	flights  singleflight.Group
	lifetime context.Context // ends at Close
	end      context.CancelFunc
	working  sync.RWMutex // held for reading by each fetch, so that Close can wait for them

	mu          sync.Mutex
	settings    config.Config // what the rules were made from
	refreshed   time.Time     // what was asked before this is asked again
	resolutions map[string]resolution
	indexes     map[string]index
}

// attempt is the latest time that a server was asked for something, and how that ended.
type attempt struct {
	At       time.Time `json:"at"` // when it began
	ended    time.Time
	err      error
	failures int // in a row
}

func (a attempt) next(began, ended time.Time, err error) attempt {
	if err == nil {
		return attempt{At: began, ended: ended}
	}
	return attempt{At: began, ended: ended, err: err, failures: a.failures + 1}
}

// resolution is what a Ref last resolved to. It is stored whenever that changes.
type resolution struct {
	attempt
	Pin        Pin        `json:"pin"`
	Exact      bool       `json:"exact,omitempty"` // the Ref can't come to mean anything else
	Validators validators `json:"validators,omitzero"`
}

// New returns a fetcher that keeps inputs in a folder, which is made when it is first needed.
// With no folder, it takes a temporary one.
func New(folder string, readGit GitReader) *Fetcher {
	return newFetcher(newCache(func(*cache) string { return folder }), readGit)
}

// NewForCommand returns the fetcher of a plan or a rendering, which keeps inputs in the user's cache folder.
// It resolves each Ref afresh and only once, so that both sides of a plan get the same version of a range.
func NewForCommand(readGit GitReader) *Fetcher {
	f := newFetcher(newCache(userFolder), readGit)
	f.forCommand, f.refreshed = true, f.now()
	return f
}

func newFetcher(cache *cache, readGit GitReader) *Fetcher {
	f := &Fetcher{shared: &shared{cache: cache, readGit: readGit, now: time.Now, resolutions: map[string]resolution{}, indexes: map[string]index{}}}
	f.proxyFor, f.lookUp = http.ProxyFromEnvironment, net.DefaultResolver.LookupNetIP
	f.lifetime, f.end = context.WithCancel(context.Background())
	f.rules.Store(newRules(&f.settings))
	return f
}

// Configure takes mirrors and credentials, in place of the earlier ones.
func (f *Fetcher) Configure(mirrors []config.Mirror, credentials []config.Credential) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settings.Mirrors, f.settings.Credentials = mirrors, credentials
	f.applySettings()
}

// SetSources takes the configured sources, in place of the earlier ones. Their addresses may be
// reached, and a source's own login counts as a credential for its URL.
func (f *Fetcher) SetSources(sources []config.Source) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settings.Sources = sources
	f.applySettings()
}

func (f *Fetcher) applySettings() {
	f.rules.Swap(newRules(&f.settings)).closeConnections()
	// The new settings may be the remedy for a failure.
	for key, known := range f.resolutions {
		if known.err != nil {
			delete(f.resolutions, key)
		}
	}
	for key, known := range f.indexes {
		if known.err != nil {
			delete(f.indexes, key)
		}
	}
}

// Refresh has every range, moving tag and failure resolved again when it is next asked for.
func (f *Fetcher) Refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.forCommand {
		f.refreshed = f.now()
	}
}

// Close ends the fetches that are under way, and waits for them.
func (f *Fetcher) Close() error {
	f.end()
	f.working.Lock()
	defer f.working.Unlock()
	f.rules.Load().closeConnections()
	switch {
	case f.cache.temporary:
		return os.RemoveAll(f.cache.dir())
	case f.cache.shared:
		return f.collect(nil, f.now().Add(-keepForUser))
	}
	return nil
}

// Resolve returns what a Ref means, with its content in the cache. A Ref that can move is resolved again once
// its Pin is older than both maxAge and MinAge. Until then a call costs no more than a look at the cache's folder.
//
// If the Ref can't be resolved, the error is an *Error, or that of ctx. It comes with the last Pin if that is still
// in the cache, and otherwise with a Pin that has no Digest.
func (f *Fetcher) Resolve(ctx context.Context, ref Ref, maxAge time.Duration) (Pin, error) {
	f = f.withLogin(ref)
	route, err := f.Route(ref.address())
	if err != nil {
		return Pin{}, &Error{Ref: ref.public(), Cause: err}
	}
	// With the mirror in the key, what one configuration fetched never stands in for another's.
	key := f.keyFor(string(ref.Kind), ref.URL, route.URL, ref.Name, ref.Version)
	if options := [3]string{ref.VersionFilter, ref.VersionPrefix, ref.MediaType}; options != [3]string{} {
		key = keyOf(append(options[:], key)...)
	}
	known, current := f.recall(key, maxAge)
	if current {
		return known.Pin, known.err
	}
	resolved, err := share(ctx, f, f.sinceRefresh(key), func(ctx context.Context) resolution {
		known, current := f.recall(key, maxAge)
		if current {
			return known
		}
		return f.resolveAgain(ctx, key, request{Ref: ref, route: route, maxAge: maxAge, last: known})
	})
	if err != nil && f.forCommand { // the answer that is on its way would differ from an earlier run's Pin
		return Pin{}, err
	} else if err != nil {
		return known.Pin, err
	}
	return resolved.Pin, resolved.err
}

// request is a Ref that a server must be asked for.
type request struct {
	Ref
	route  Route
	maxAge time.Duration
	last   resolution // its Pin is in the cache, or has no Digest
}

// recall returns the last resolution, from memory or from the folder, and whether it still stands.
func (f *Fetcher) recall(key string, maxAge time.Duration) (_ resolution, current bool) {
	f.mu.Lock()
	known, ok := f.resolutions[key]
	if !ok && f.cache.load(resolutionsFolder, key, &known) {
		f.resolutions[key] = known
	}
	f.mu.Unlock()
	if !f.holds(known.Pin) {
		known = resolution{attempt: known.attempt}
		return known, known.err != nil && f.isRecent(known.attempt, maxAge)
	}
	return known, known.Exact || f.isRecent(known.attempt, maxAge)
}

// isRecent reports whether it is too early to ask a server again.
func (f *Fetcher) isRecent(last attempt, maxAge time.Duration) bool {
	from, wait := last.At, max(maxAge, MinAge)
	if last.err != nil {
		from, wait = last.ended, min(firstRetry<<min(last.failures-1, 10), MinAge)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	age := f.now().Sub(from)
	return age >= 0 && (age < wait || f.forCommand) && !last.At.Before(f.refreshed)
}

// sinceRefresh returns a key under which work is shared only if it began after the last Refresh.
func (f *Fetcher) sinceRefresh(key string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return key + f.refreshed.String()
}

// Progress returns how many fetches are under way, and how many have ended.
func (f *Fetcher) Progress() (running, ended int) {
	ended = int(f.ended.Load())
	return int(f.begun.Load()) - ended, ended
}

func (f *Fetcher) resolveAgain(ctx context.Context, key string, r request) resolution {
	f.begun.Add(1)
	defer f.ended.Add(1)
	began := f.now()
	next, err := f.fetch(ctx, r)
	next.Pin.Ref = r.public()
	next.attempt = attempt{At: cmp.Or(next.At, began)}
	if err == nil && (next.Pin != r.last.Pin || next.Validators != r.last.Validators) {
		err = f.cache.save(resolutionsFolder, key, next)
	}
	if err != nil {
		next = r.last
		next.attempt = r.last.next(began, f.now(), f.explain(r, cmp.Or(context.Cause(ctx), err)))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.resolutions[key] = next
	return next
}

// fetch sets the resolution's time only if that is not now.
func (f *Fetcher) fetch(ctx context.Context, r request) (resolution, error) {
	switch {
	case isOCI(r.URL) && (r.Kind == Chart || r.Kind == Artifact):
		return f.fetchOCI(ctx, r)
	case isOCI(r.URL):
		return resolution{}, errors.New("an oci:// URL names a chart or an artifact, and neither can be used here")
	case r.Kind == Chart:
		return f.fetchChart(ctx, r)
	case r.Kind == Git:
		return f.fetchGit(ctx, r)
	case r.Kind == File:
		return f.fetchFile(ctx, r)
	}
	return resolution{}, fmt.Errorf("the URL of an %s must start with oci://", r.Kind)
}

// share runs work once for all who ask for a key at the same time. It goes on if a caller gives up,
// so that a download which takes longer than one caller waits is there for the next.
func share[T any](ctx context.Context, f *Fetcher, key string, work func(context.Context) T) (result T, err error) {
	done := f.flights.DoChan(key, func() (any, error) {
		if !f.working.TryRLock() {
			return nil, context.Canceled
		}
		defer f.working.RUnlock()
		ctx, cancel := context.WithTimeoutCause(f.lifetime, fetchTimeout, errTimeout)
		defer cancel()
		return work(ctx), f.lifetime.Err()
	})
	select {
	case outcome := <-done:
		result, _ = outcome.Val.(T)
		return result, outcome.Err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}
