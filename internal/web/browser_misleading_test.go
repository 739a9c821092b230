//go:build e2e

package web_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// reader is someone signed in to a site, in a browser.
type reader struct {
	*site
	run  func(...step)
	read func(chromedp.Action[string]) string
}

func (r reader) open(path string, then ...step) {
	r.Helper()
	r.run(append([]step{chromedp.Navigate(r.url + path)}, then...)...)
}

func (r reader) text() string {
	return r.read(chromedp.Evaluate[string](`document.querySelector("main").innerText`))
}

func (r reader) lacks(parts ...string) {
	r.Helper()
	text := r.text()
	for _, part := range parts {
		if strings.Contains(text, part) {
			r.Errorf("%q is in %s", part, text)
		}
	}
}

func (r reader) fill(name, value string) {
	r.read(chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector("main [name=%s]").value = %q`, name, value)))
}

// patchByHand changes an object as kubectl would.
func (r reader) patchByHand(key object.Key, patch string) {
	r.Helper()
	_, err := override.New(r.engine, r.reporter).Write(r.Context(), override.Write{Key: key, Actor: "bo", Mutate: func(live *state.Entry) (object.Typed, error) {
		tree, err := object.Patched(live.Decode(), "application/merge-patch+json", []byte(patch))
		typed, _ := object.AnyRelease.FromTree(tree)
		return typed, err
	}})
	r.must(err)
}

func (r reader) revertAll() { r.send(200, "POST", "/v1/revert", "{}") }

const settingsMap = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {MODE: %s}}\n"

func settingsMaps(n int, mode string) (yaml string) {
	for i := range n {
		yaml += fmt.Sprintf(settingsMap, fmt.Sprint("c", i), mode)
	}
	return yaml
}

func TestThePageSaysWhatHappens(t *testing.T) {
	s := newSite(t)
	run, read := s.browser()
	r := reader{s, run, read}
	r.open("/signin?token="+token, see("In sync with"))
	for _, check := range []func(reader){
		formsNameTheirInputs, previewsNameNoMadeUpPods, changesThatReachNoPod, aNarrowedOverride, driftDuringAPause,
		aHandAddedField, revertAllLeavesOut, kindsOfOneName, aHeldRevision, aLargeRollback,
	} {
		check(r)
	}
}

func formsNameTheirInputs(r reader) {
	r.open("/change?action=scale&" + webQuery)
	r.fill("replicas", "2")
	r.fill("reason", "  ")
	r.run(press("Preview"), see("Reason: is only spaces"))
	r.fill("reason", "the sale")
	r.fill("ttl", "soon")
	r.run(press("Preview"), see("Undo it after: "))
	r.fill("ttl", "1d")
	r.run(press("Preview"), see("What it will do"))
	r.fill("replicas", "4")
	r.run(press("Apply"), see("Nothing was applied: the form"), see("3 Pods of Deployment web are created"))
	r.fill("replicas", "-1")
	r.run(press("Apply"), see("Nothing was applied."))
	r.fill("replicas", "2")
	r.run(press("Preview"), see("What it will do"), press("Apply"), see("ends in 24 h"))
	r.revertAll()
}

func (r reader) replicaSet() string {
	list, err := r.reporter.List(api.Query{Kind: "ReplicaSet", Limit: 1})
	r.must(err)
	return "group=apps&kind=ReplicaSet&namespace=default&name=" + list.Items[0].Name
}

func previewsNameNoMadeUpPods(r reader) {
	r.open("/change?action=restart&"+webQuery, see("1 ReplicaSet of Deployment web is created"), see("1 Pod of Deployment web is created"))
	r.lacks("Pod web-", "ReplicaSet web-")
	r.open("/change?action=delete&"+r.replicaSet(), chromedp.Click(chromedp.CSS("[name=orphan]")), press("Preview again"), see(" is kept"), see(" is created again"))
}

func changesThatReachNoPod(r reader) {
	r.open("/change?action=env&" + r.replicaSet())
	r.fill("set", "DEBUG=1")
	r.fill("reason", "a leak")
	r.run(press("Preview"), see("takes its template from Deployment web"))
	r.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","patch":{"spec":{"paused":true}}}`)
	r.open("/change?action=restart&"+webQuery, see("can't be restarted: it is paused"))
	r.lacks("Apply")
	r.revertAll()
}

func aNarrowedOverride(r reader) {
	r.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"env","set":{"FIRST":"1","SECOND":"2"}}`)
	r.open("/drift", see("2 fields differ"), chromedp.Click(chromedp.CSS(`a[href^="/revert"][href*=FIRST]`)), see("What it will do"), press("Apply"), see("1 field differs"), see("SECOND"))
	r.lacks("FIRST")
	r.revertAll()
}

var webKey = object.Deployment.Key("default", "web")

func driftDuringAPause(r reader) {
	r.send(200, "POST", "/v1/pause", `{"reason":"a migration"}`)
	r.patchByHand(webKey, `{"spec":{"replicas":2}}`)
	r.open("/drift", see("Heals after the pause"))
	r.revertAll()
	r.send(200, "DELETE", "/v1/pause", "{}")
}

func aHandAddedField(r reader) {
	r.patchByHand(webKey, `{"spec":{"minReadySeconds":1}}`)
	r.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","patch":{"spec":{"minReadySeconds":2}}}`)
	r.open("/revert?override="+r.reporter.Overrides()[0].ID, press("Apply"), see("Stays until it is reverted"), chromedp.WaitVisible(`//td/b[.="bo"]`))
	r.revertAll()
}

func revertAllLeavesOut(r reader) {
	r.land(manifest + settingsMaps(1, "safe"))
	r.patchByHand(object.ConfigMap.Key("default", "c0"), `{"data":{"MODE":"fast"},"immutable":true}`)
	r.patchByHand(webKey, `{"spec":{"replicas":2}}`)
	r.open("/drift", press("Revert all"), see("Left out, since it can't be reverted: ConfigMap c0"), press("Apply"), see("Can't heal"))
	r.open("/history", see("reverted Deployment web spec.replicas; but ConfigMap c0"))
	r.land(manifest)
}

func kindsOfOneName(r reader) {
	r.land(manifest + "---\n{apiVersion: a.example/v1, kind: Cluster, metadata: {name: db}}\n---\n{apiVersion: b.example/v1, kind: Cluster, metadata: {name: db}}\n")
	r.open(fmt.Sprint("/history/", r.engine.View().Store.LastEntry()), see("Cluster.a.example db"), see("Cluster.b.example db"))
	r.send(201, "POST", "/v1/overrides", `{"kind":"Cluster.b.example","name":"db","patch":{"spec":{"size":1}}}`)
	r.open("/drift", see("Cluster.b.example db"))
	r.revertAll()
}

func aHeldRevision(r reader) {
	r.land(manifest + settingsMaps(40, "safe"))
	r.push(strings.Replace(manifest, "app:1", "app:2", 1), "Drop the settings")
	r.open("/", see("waits for confirmation"), see("“Drop the settings”"), see("Deployment web is configured"),
		press("All that it would do, field by field"), see("What confirming it would do to 41 objects"), see("ConfigMap: 40 deleted"), see("ConfigMap c39"), see("app:2"))
	r.open("/", press("Confirm and delete"), see("In sync with"))
	r.open(fmt.Sprint("/history/", r.engine.View().Store.LastEntry()), see("synced by ops"))
	r.shows(r.text(), " by "+r.reporter.Status().Sources[0].Author)
}

func aLargeRollback(r reader) {
	r.land(manifest + settingsMaps(40, "safe"))
	good := r.reporter.Status().Sources[0].Revision
	r.land(manifest + settingsMaps(40, "fast"))
	r.open("/rollback?revision="+good, see("It changes 40 objects"), see("ConfigMap: 40 configured"))

	// The rollback lasts for as long as this transaction keeps the store's lock.
	locked, seen := make(chan struct{}), make(chan struct{})
	go func() {
		_ = r.engine.Update(func(*sync.Txn) error { close(locked); <-seen; return nil })
	}()
	<-locked
	func() {
		defer close(seen)
		// DevTools can't read a page whose navigation is pending, so the form is sent to another window.
		r.read(chromedp.Evaluate[string](`document.querySelector("main form").target = "_blank"`))
		r.run(press("Apply"), see("Rolling back source default. Planning…"))
	}()
	for deadline := time.Now().Add(time.Minute); r.reporter.Status().Sources[0].Pin == nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond) // a page behind another window doesn't update
	}
	r.open("/", see("Rolled back to"), see("40 configured"))
}
