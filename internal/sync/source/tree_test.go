package source

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"syncd/internal/gittest"
)

func treeOf(t *testing.T, s anySource) *Tree {
	t.Helper()
	tree, err := s.(interface {
		Tree(*Snapshot) (*Tree, error)
	}).Tree(look(t, s))
	must(t, err)
	return tree
}

func TestGitFolderIsNeverRead(t *testing.T) {
	repo := gittest.New(t)
	repo.Symlink("login", ".git/config")
	repo.Symlink(".folder", repo.Dir+"/.git")
	s := open(t, Options{URL: repo.Dir})
	for _, path := range []string{".git/config", "login", ".folder/config"} {
		if content, err := treeOf(t, s).Read(path); err == nil || !strings.Contains(err.Error(), "leads into .git") {
			t.Errorf("%s: got %q, %v", path, content, err)
		}
	}
	repo.Symlink("login.yaml", ".git/config")
	wantError(t, s, "login.yaml: the path leads into .git")
}

func TestMissingFolderIsNoListing(t *testing.T) {
	eachKind(t, Options{}, func(t *testing.T, repo *gittest.Repo, publish func() anySource) {
		repo.Write("a.yaml", "1")
		before := treeOf(t, publish())
		if _, err := before.List("files"); !errors.Is(err, os.ErrNotExist) {
			t.Fatal(err)
		}
		repo.Write("files/absent", "1")
		if treeOf(t, publish()).Holds(before.Inputs()) {
			t.Error("a new folder went unnoticed")
		}
	})
}

// damaged returns a source whose cache is gone since its look, and whose server now answers with down.
func damaged(ctx context.Context, t *testing.T, down http.HandlerFunc) (*Git, *Snapshot, *Tree) {
	repo := gittest.New(t)
	commitVersion(repo, "1")
	server := repo.Serve()
	var broken atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() {
			down(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	o := Options{URL: front.URL + server.URL[strings.LastIndex(server.URL, "/"):], CacheDir: t.TempDir()}
	g := open(t, o).(*Git)
	snapshot, err := g.Snapshot(ctx)
	must(t, err)
	tree, err := g.Tree(snapshot)
	must(t, err)
	g.objects.close()
	must(t, os.RemoveAll(o.CacheDir))
	broken.Store(true)
	return g, snapshot, tree
}

func TestOneRepairForEachLook(t *testing.T) {
	var asked atomic.Int32
	_, _, tree := damaged(t.Context(), t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	for range 3 {
		if _, err := tree.Read("a.yaml"); err == nil || !strings.Contains(err.Error(), "503") {
			t.Errorf("got %v", err)
		}
	}
	if asked.Load() != 1 {
		t.Errorf("the server was asked %d times", asked.Load())
	}
}

func TestRepairCanBeEnded(t *testing.T) {
	for _, by := range []string{"Close", "the look's context"} {
		ctx, cancel := context.WithCancel(t.Context())
		asked, result := make(chan struct{}), make(chan error)
		g, snapshot, _ := damaged(ctx, t, func(_ http.ResponseWriter, r *http.Request) {
			close(asked)
			<-r.Context().Done()
		})
		listed, _ := snapshot.Changes(nil)
		go func() { _, err := snapshot.Read(listed[0]); result <- err }()
		if <-asked; by == "Close" {
			must(t, g.Close())
		} else {
			cancel()
		}
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", by, err)
		}
		cancel()
	}
}
