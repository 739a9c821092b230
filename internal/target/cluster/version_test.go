package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"syncd/internal/config"
	"syncd/internal/state"
)

// connectedTo returns a target whose server has a kube-system Namespace, and leaves other requests to a handler.
func connectedTo(t *testing.T, handler http.HandlerFunc) *Target {
	routes := http.NewServeMux()
	routes.Handle("/", handler)
	routes.HandleFunc("/api/v1/namespaces/kube-system", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"kube-system","uid":"1"}}`)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	err := os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	target, err := New(config.Target{Kubeconfig: kubeconfig}, state.InMemory())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(target.Close)
	return target
}

func TestVersion(t *testing.T) {
	for reply, want := range map[string]string{
		`{"major":"1","minor":"34","gitVersion":"v1.34.3"}`:                     "1.34",
		`{"major":"1","minor":"35+"}`:                                           "1.35",
		`{"major":"","minor":"","gitVersion":"v1.36.1-eks-4f4795d"}`:            "1.36",
		`{"major":"1","minor":"36","emulationMajor":"1","emulationMinor":"35"}`: "1.35",
		`<html>`: "",
		``:       "",
	} {
		target := connectedTo(t, func(w http.ResponseWriter, r *http.Request) {
			if reply == "" {
				http.NotFound(w, r)
			}
			fmt.Fprint(w, reply)
		})
		if got, err := target.Version(t.Context()); got != want || err != nil {
			t.Errorf("%s gave %q, %v", reply, got, err)
		}
	}
}

func TestTheVersionIsKeptUntilAReconnect(t *testing.T) {
	var minor atomic.Int32
	target := connectedTo(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"major":"1","minor":"%d"}`, 33+minor.Add(1))
	})
	expect := func(want string) {
		t.Helper()
		if got, err := target.Version(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v, want %s", got, err, want)
		}
	}
	expect("1.34")
	expect("1.34")
	target.resetClient(target.client, io.ErrUnexpectedEOF)
	expect("1.35")
}
