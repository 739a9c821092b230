package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/gittest"
)

// onStandIn is a realCluster whose objects a test reaches through the stand-in itself.
type onStandIn struct{ realCluster }

func standInWorld(t *testing.T, server *standIn) *world {
	t.Parallel()
	w := &world{tester: t, cluster: onStandIn{}, repo: gittest.New(t)}
	w.settings = settingsFor(w.repo.Dir, t.TempDir())
	server.configure(w.settings)
	w.start()
	t.Cleanup(w.stop)
	return w
}

const futureDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      dnsPolicy: Telepathy
      volumes: [{name: data, futureDisk: {size: 3}}]
      containers: [{name: web, image: "web:1", %s}]
`

func TestANewerClusterJudgesItsOwnKindsAndFields(t *testing.T) {
	server := newStandIn(t, "40")
	w := standInWorld(t, server)
	const web = "/apis/apps/v1/namespaces/default/deployments/web"
	want := func(at string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(server.spec(at), absent) == negated {
				t.Fatalf("%s is %s, want %s", at, server.spec(at), part)
			}
		}
	}
	others := `{apiVersion: policy/v1, kind: Fence, metadata: {name: a}, spec: {height: 2}}
---
{apiVersion: autoscaling/v3, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {eager: true}}
---
{apiVersion: v1, kind: Service, metadata: {name: 1st}, spec: {ports: [{port: 80}]}}`
	push := func(state api.State, fields string) api.Result {
		t.Helper()
		return w.pushTo(state, fmt.Sprintf(futureDeployment, fields), others)
	}
	push(api.Synced, "warmth: 1")
	want(web, `"warmth":1`, `"futureDisk":{"size":3}`, "Telepathy", "!emptyDir")
	want("/apis/policy/v1/fences/a", `"height":2`)
	want("/apis/autoscaling/v3/namespaces/default/horizontalpodautoscalers/a", `"eager":true`)
	want("/api/v1/namespaces/default/services/1st", `"port":80`)

	// Such a field is changed, overridden around, watched for drift and removed like any other.
	push(api.Synced, "warmth: 2")
	want(web, `"warmth":2`, "futureDisk", "futureDefault", "!emptyDir", "!selfLink")
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.override(debug("1", "1h"))
	want(web, `"warmth":2`, "DEBUG", "futureDisk", "!emptyDir")
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
	want(web, `"warmth":2`, "!DEBUG")
	server.mu.Lock()
	server.patch(web, []byte(`{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"web:1","warmth":9}]}}}}`), false)
	server.mu.Unlock()
	if !w.eventually(func() bool { return w.Status().Sources[0].State == api.Drifted }) {
		t.Fatal("a change to an unknown field is no drift")
	}
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
	want(web, `"warmth":2`)
	before := w.Status().Sources[0].Revision
	push(api.Synced, "args: [x]")
	want(web, "!warmth", `"args":["x"]`, "futureDisk", "!emptyDir")

	if result := push(api.Refused, "typo: 1"); !strings.Contains(result.Errors[0].Message, "strict decoding error") {
		t.Errorf("got %v", result.Errors)
	}
	w.rollBack(before)
	want(web, `"warmth":2`, "!args")
}

func TestAClusterOfTheKnownReleaseIsSparedTypos(t *testing.T) {
	server := newStandIn(t, "34")
	w := standInWorld(t, server)
	const service = `{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}], warmth: 1}}`
	if result := w.pushTo(api.Refused, service); !strings.Contains(result.Errors[0].Message, "spec.warmth: unknown field") {
		t.Errorf("got %v", result.Errors)
	}
	server.mu.Lock()
	server.minor = "40"
	server.mu.Unlock()
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
}
