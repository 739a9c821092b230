package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/apimachinery/pkg/util/cache"
)

var sleepEnv = []string{"PATH=/bin", "TIME=60"}

// site is a registry that holds sleep:v1, and a user with no Docker credentials.
type site struct {
	*httptest.Server
	host, image, home string
	private, stalled  atomic.Bool
	lookups           atomic.Int32
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{home: t.TempDir()}
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, s.home)
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	backend := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") {
			s.lookups.Add(1)
		}
		switch _, password, _ := r.BasicAuth(); {
		case s.stalled.Load():
			<-r.Context().Done()
		case s.private.Load() && password != "hunter2":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	s.image = s.host + "/sleep:v1"
	image, err := mutate.Config(empty.Image, v1.Config{Env: sleepEnv})
	ref, refErr := name.ParseReference(s.image)
	if err := errors.Join(err, refErr); err != nil {
		t.Fatal(err)
	}
	if err := remote.Write(ref, image); err != nil {
		t.Fatal(err)
	}
	s.lookups.Store(0)
	return s
}

func (s *site) login(t *testing.T, password string) {
	t.Helper()
	content := fmt.Sprintf(`{"auths": {%q: {"username": "ci", "password": "%s"}}}`, s.host, password)
	if err := os.WriteFile(filepath.Join(s.home, "config.json"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantEnv(t *testing.T, r *Resolver, image string, want []string) {
	t.Helper()
	if got, err := r.Env(t.Context(), image); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %q, %v; want %q", image, got, err, want)
	}
}

func wantUnknown(t *testing.T, r *Resolver, image, why string) {
	t.Helper()
	if _, err := r.Env(t.Context(), image); err == nil || !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("%s: got %v; want %q", image, err, why)
	}
}

func TestConfigurationComesFirst(t *testing.T) {
	s := newSite(t)
	configured := map[string]map[string]string{s.image: {"B": "2", "A": "1"}, "nginx": {"C": "3"}, "localhost/a:v1": {"D": "4"}}
	wantEnv(t, NewResolver(configured, true), s.image, []string{"A=1", "B=2"})
	offline := NewResolver(configured, false)
	wantEnv(t, offline, "docker.io/library/nginx:latest", []string{"C=3"})
	wantEnv(t, offline, "localhost/a:v1", []string{"D=4"})
	wantUnknown(t, offline, "localhost/a:v2", "a local image has no registry")
	wantUnknown(t, offline, s.host+"/other", "look-ups are off")
	if n := s.lookups.Load(); n != 0 {
		t.Errorf("%d look-ups", n)
	}
}

func TestLookupsAreShared(t *testing.T) {
	s, r := newSite(t), NewResolver(nil, true)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { wantEnv(t, r, s.image, sleepEnv) })
	}
	callers.Wait()
	wantEnv(t, r, s.image, sleepEnv)
	if n := s.lookups.Load(); n != 1 {
		t.Errorf("%d look-ups", n)
	}
}

type manualClock struct{ now time.Time }

func (c *manualClock) Now() time.Time { return c.now }

func TestCredentialsAreTriedAgainSoon(t *testing.T) {
	s, r, clock := newSite(t), NewResolver(nil, true), &manualClock{}
	r.answers = cache.NewLRUExpireCacheWithClock(cacheSize, clock)
	s.private.Store(true)
	wantUnknown(t, r, s.image, "docker login "+s.host)
	s.login(t, "hunter1")
	wantUnknown(t, NewResolver(nil, true), s.image, "refused access")
	s.login(t, `hunter"`)
	wantUnknown(t, NewResolver(nil, true), s.image, "credentials can't be read")
	s.login(t, "hunter2")
	wantUnknown(t, r, s.image, "refused access")
	clock.now = clock.now.Add(keepError + time.Second)
	wantEnv(t, r, s.image, sleepEnv)
}

func TestUnknownSaysWhy(t *testing.T) {
	s, r := newSite(t), NewResolver(nil, true)
	wantUnknown(t, r, s.host+"/sleep:v2", "has no such image")
	wantUnknown(t, r, s.host+"/Not Valid", "is not of the form")
	s.stalled.Store(true)
	hasty := NewResolver(nil, true)
	hasty.deadline = 50 * time.Millisecond
	left, leave := context.WithCancel(t.Context())
	leave()
	if _, err := hasty.Env(left, s.image); !errors.Is(err, context.Canceled) {
		t.Errorf("a caller that left got %v", err)
	}
	wantUnknown(t, hasty, s.image, "did not answer within 50ms")
	s.Close()
	wantUnknown(t, r, s.image, "can't be reached")
}
