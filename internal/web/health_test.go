package web_test

import (
	"fmt"
	"strings"
	"testing"

	"syncd/internal/api"
)

const green = `class="badge good"`

func (s *site) land(content string) {
	s.push(content, "Change")
	s.send(200, "POST", "/v1/sync", "{}")
}

// pageOf returns the page of the first object of a kind whose name holds a text.
func (s *site) pageOf(kind, name string) string {
	s.Helper()
	listing, err := s.reporter.List(api.Query{Kind: kind, Search: name, Limit: 1})
	if s.must(err); len(listing.Items) == 0 {
		s.Fatalf("there is no %s %s", kind, name)
	}
	item := listing.Items[0]
	return s.send(200, "GET", fmt.Sprintf("/object?group=%s&kind=%s&namespace=%s&name=%s", item.Group, item.Kind, item.Namespace, item.Name), "")
}

func (s *site) notGreen(page string, parts ...string) {
	s.Helper()
	if s.shows(page, parts...); strings.Contains(page, green) {
		s.Errorf("the page that should say %q is green", parts)
	}
}

func TestOnlyWhatWorksIsBadgedHealthy(t *testing.T) {
	s := newSite(t)
	named := func(name, more string) string { return "---\n" + strings.ReplaceAll(manifest, "web", name) + more }
	const mount = "          volumeMounts: [{name: v, mountPath: /v}]\n      volumes: [{name: v, configMap: {name: %s}}]\n"
	s.land(manifest + named("broken", "          envFrom: [{configMapRef: {name: absent}}]\n") +
		named("unmounted", fmt.Sprintf(mount, "absent")) + named("bereft", fmt.Sprintf(mount, "settings")) + `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
---
{apiVersion: v1, kind: Service, metadata: {name: unready}, spec: {selector: {app: broken}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: alone}, spec: {selector: {app: absent}, ports: [{port: 80}]}}
---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: idle}}`)
	s.notGreen(s.pageOf("ConfigMap", "settings"), ">stored<")
	s.send(201, "POST", "/v1/overrides", `{"action":"delete","kind":"cm","name":"settings"}`)

	for _, kind := range []string{"Deployment", "ReplicaSet", "Pod"} {
		s.shows(s.pageOf(kind, "web"), green)
		for _, name := range []string{"broken", "unmounted", "bereft"} {
			s.notGreen(s.pageOf(kind, name), "not found")
		}
	}
	for _, name := range []string{"broken", "unmounted", "bereft"} {
		s.notGreen(s.send(200, "GET", "/workloads?q="+name, ""), "not found")
	}
	s.notGreen(s.pageOf("Service", "unready"), "no ready Pod matches")
	s.notGreen(s.pageOf("Service", "alone"), "no ready Pod matches")
	s.notGreen(s.pageOf("Gadget", "idle"), "not running")
	events, err := s.reporter.Objects(api.Query{Kind: "Event", Search: "broken", Limit: 99})
	s.must(err)
	var failure string
	for _, event := range events.Items {
		if event["type"] == "Warning" {
			failure = event["metadata"].(map[string]any)["name"].(string)
		}
	}
	s.notGreen(s.pageOf("Event", failure), `<span class="badge warn">Warning</span> Failed`)
}

func TestAStalledRolloutIsShownAsOne(t *testing.T) {
	s := newSite(t)
	three := strings.Replace(manifest, "replicas: 1", "replicas: 3", 1)
	s.land(three + "          env: [{name: RELEASE, value: earlier}]\n")
	s.land(strings.Replace(three, "app:1", "app:2", 1) + "          env: [{name: RELEASE, value: newest}]\n          envFrom: [{configMapRef: {name: absent}}]\n")
	s.notGreen(s.send(200, "GET", "/workloads", ""), "0 of 3", "rollout stalled", "3 of an earlier template", "still running: <code>app:1")
	s.notGreen(s.pageOf("Deployment", "web"), "<td><code>newest</code>")
}

func TestAReplicaSetWhosePodsKeepAnEarlierImageIsNotGreen(t *testing.T) {
	s := newSite(t)
	set := strings.NewReplacer("Deployment", "ReplicaSet", "web", "set").Replace(manifest)
	s.land(set)
	s.land(strings.Replace(set, "app:1", "app:2", 1))
	s.notGreen(s.send(200, "GET", "/workloads?q=set", ""), "still running: <code>app:1")
	s.notGreen(s.pageOf("ReplicaSet", "set"), "which is of an earlier template")
}

func TestAnEmptiedPageOfDriftShowsTheRest(t *testing.T) {
	s := newSite(t)
	labels := make([]string, 51)
	for i := range labels {
		labels[i] = fmt.Sprintf(`"l%02d":"x"`, i)
	}
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","patch":{"metadata":{"labels":{`+strings.Join(labels, ",")+`}}}}`)
	s.shows(s.send(200, "GET", "/drift?page=2", ""), "labels.l50")
	s.send(200, "POST", "/v1/revert", `{"field":"metadata.labels.l50"}`)
	s.shows(s.send(200, "GET", "/drift?page=2", ""), "50 fields differ", "labels.l00")
	s.shows(s.send(200, "GET", "/drift?name=other", ""), "No drift matches")
}
