//go:build e2e

package sync_test

import (
	"testing"
	"time"

	"syncd/internal/api"
)

func (p *controlPlane) expectField(w *world, what, path, want string) {
	w.Helper()
	if got := p.kubectl(w, "", "get", what, "-o", "jsonpath={"+path+"}"); got != want {
		w.Errorf("%s %s is %q, want %q", what, path, got, want)
	}
}

// Both daemons have a source of the default name.
func (p *controlPlane) anotherDaemon(t *testing.T) {
	first, second := newWorld(t), newWorld(t)
	own := configMap("own", "")
	first.push(own, configMap("a", "k: first"), configMap("b", "k: first"))
	p.kubectl(t, "", "annotate", "cm", "--all", "syncd/instance-") // as an earlier release left them
	version := p.kubectl(t, "", "get", "cm/own", "-o", "jsonpath={.metadata.resourceVersion}")
	first.restart()
	first.sync(api.SyncRequest{}, api.Synced)
	p.expectField(first, "cm/own", ".metadata.resourceVersion", version)

	second.push(configMap("a", "k: second"), configMap("b", "k: second, extra: x"))
	const taken = `added metadata.annotations[syncd/source] "default" "default" another syncd`
	first.expectDrift(taken, taken)
	first.pass(2 * time.Hour)
	first.sync(api.SyncRequest{Revert: true}, api.Drifted)
	first.refuses([]string{own, configMap("a", "k: changed"), configMap("b", "k: first")}, "another syncd has taken it over")
	first.mentions(first.pushTo(api.Drifted, own, configMap("b", "k: first")).Warnings, "ConfigMap a", "another syncd")
	p.expectField(first, "cm/a", ".data.k", "second")
	p.expectField(first, "cm/b", ".data.k", "second")

	_, err := first.Revert(t.Context(), "ana", api.Reversion{Selection: api.Selection{Kind: "ConfigMap", Name: "b"}})
	first.must(err)
	p.expectField(first, "cm/b", ".data", `{"k":"first"}`)
	first.expectDrift()
	second.expectDrift(taken)
	first.push(configMap("b", "k: first"))
	first.expect("ConfigMap", names, "a b")
}

func (p *controlPlane) handOver(t *testing.T) {
	w := newWorld(t, twoSources)
	w.commit("a/x.yaml", configMap("x", ""), "a/a.yaml", configMap("a", ""), "b/b.yaml", configMap("b", ""))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit("a/x.yaml", "", "b/x.yaml", configMap("x", ""))
	w.sync(api.SyncRequest{Source: "b"}, api.Synced)
	p.expectField(w, "cm/x", ".metadata.annotations.syncd/source", "b")
	w.override(api.Edit{Action: api.Replace, Kind: "cm", Name: "x", Manifest: configMap("x", "k: v")})
	p.expectField(w, "cm/x", ".metadata.annotations.syncd/source", "b")
}
