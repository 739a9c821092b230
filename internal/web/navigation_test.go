package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	s := newSite(t)
	s.signIn()
	for _, path := range []string{
		"/nowhere", "/history/1/more", "/revert?override=9", "/extend?override=9", "/patch?override=9", "/change?action=scale&kind=Deployment&name=absent",
		"/pause?source=absent", "/rollback?source=absent", "/release?source=absent", "/revert?source=absent", "/objects?source=absent", "/workloads?app=absent",
	} {
		page := s.send(404, "GET", path, "")
		if s.shows(page, "Back to the overview"); strings.Contains(page, `name="csrf"`) {
			t.Errorf("%s has a form", path)
		}
	}
	s.shows(s.send(404, "GET", "/v1/nowhere", ""), `{"error":"address /v1/nowhere not found"}`)
	s.send(405, "GET", "/v1/sync", "")
	s.send(400, "GET", "/objects?ownedBy=web", "")
}

func TestSigningInShowsTheFormAndAppliesNothing(t *testing.T) {
	s := newSite(t)
	page := s.send(401, "POST", "/pause", "source=default&ttl=7m&reason="+url.QueryEscape(`"quiet"`))
	s.shows(page, `name="next" value="/pause?source=default"`, `name="typed.ttl" value="7m"`)
	const again = "next=/pause&typed.ttl=7m&typed.reason=quiet&token="
	s.shows(s.send(401, "POST", "/signin", again+"wrong"), `name="typed.reason" value="quiet"`)
	s.send(403, "POST", "/signin", again+readToken)
	s.shows(s.send(200, "POST", "/signin", again+token), `name="ttl" value="7m"`, `name="reason" value="quiet"`)
	if s.reporter.Status().Sources[0].Pause != nil {
		t.Error("signing in paused the source")
	}
}

func TestADeletionLeadsToAPageThatExists(t *testing.T) {
	s := newSite(t)
	csrf := s.signIn()
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	const note = "group=&kind=ConfigMap&name=note&namespace=default"
	for from, want := range map[string]string{
		"/drift?q=no": "/drift?q=no", "/object?" + note: "/objects?kind=ConfigMap", "//a.example": "/objects?kind=ConfigMap", "/change?action=create": "/objects?kind=ConfigMap",
	} {
		s.send(201, "POST", "/v1/overrides", `{"action":"create","manifest":"{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}"}`)
		form := note + csrf + "&action=delete&from=" + url.QueryEscape(from)
		form += "&apply=1&shown=" + hidden(s.send(200, "POST", "/change", form), "shown")
		reply, err := s.client.Post(s.url+"/change", "application/x-www-form-urlencoded", strings.NewReader(form))
		s.must(err)
		if s.must(reply.Body.Close()); reply.Header.Get("Location") != want {
			t.Errorf("from %s it leads to %q", from, reply.Header.Get("Location"))
		}
	}
}

func TestHistoryHasATotalAndAWayBack(t *testing.T) {
	s := newSite(t)
	for i := range 4 {
		s.send(201, "POST", "/v1/overrides", fmt.Sprintf(`{"kind":"deploy","name":"web","action":"scale","replicas":%d}`, i+2))
	}
	follow := func(page, relation string) string {
		address := regexp.MustCompile(`rel="` + relation + `" href="(.*?)"`).FindStringSubmatch(page)[1]
		return s.send(200, "GET", strings.ReplaceAll(address, "&amp;", "&"), "")
	}
	for _, path := range []string{"/history?limit=2", "/history?limit=2&source=default"} {
		third := follow(follow(s.send(200, "GET", path, ""), "next"), "next")
		s.shows(third, ">5 to ")
		s.shows(follow(third, "prev"), ">3 to 4 of ")
		s.shows(follow(follow(third, "prev"), "prev"), ">1 to 2 of ")
	}
}

func TestTheOverviewListsAWaitingAppUnderItsCause(t *testing.T) {
	s := newSite(t)
	const pointer = `---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: flux-system},
  spec: {interval: 1h, prune: true, wait: true, path: ./.%[1]s, targetNamespace: default, sourceRef: {kind: GitRepository, name: flux-system}, dependsOn: [%s]}}
`
	for name, content := range map[string]string{
		"db":   strings.ReplaceAll(manifest, "web", "db") + "          envFrom: [{secretRef: {name: password}}]\n",
		"shop": strings.ReplaceAll(manifest, "web", "shop"),
	} {
		s.repo.Write("."+name+"/all.yaml", content)
	}
	s.push(manifest+fmt.Sprintf(pointer, "db", "")+fmt.Sprintf(pointer, "shop", "{name: db}"), "Add two apps")
	s.send(202, "POST", "/v1/sync", "{}")
	page := s.send(200, "GET", "/", "")
	s.shows(page, "2 need attention.", "1 of them only waits for another", "Deployment db</a>: secret &#34;password&#34; not found", "1 app waits for it")
	if strings.Contains(page, "waits for its next step") {
		t.Error("the app that only waits has a card")
	}
}

func TestAnAppWhoseDeletionsWaitSaysThatItLanded(t *testing.T) {
	s := newSite(t)
	pointer := func(name string) string {
		return "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + name + ", namespace: flux-system}, " +
			"spec: {interval: 1h, prune: true, path: ./." + name + ", targetNamespace: default, sourceRef: {kind: GitRepository, name: flux-system}}}\n"
	}
	configMap := func(name string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
	}
	s.repo.Write(".a/all.yaml", configMap("a"))
	s.repo.Write(".b/all.yaml", configMap("b")+configMap("c")+configMap("leaves"))
	s.land(pointer("a") + pointer("b"))
	s.repo.Write(".a/all.yaml", "{")
	s.repo.Write(".b/all.yaml", configMap("b")+configMap("c"))
	s.push(pointer("a")+pointer("b"), "typo")
	s.send(422, "POST", "/v1/sync", "{}")
	s.shows(s.send(200, "GET", "/", ""), "and only its deletions wait")
}

func TestTheOverviewLinksToTheWorkloadsThatItLeavesOut(t *testing.T) {
	s := newSite(t)
	var all strings.Builder
	for i := range 40 {
		fmt.Fprintf(&all, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: w%02d}, spec: {replicas: 0, selector: {matchLabels: {a: b}}, "+
			"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}\n", i)
	}
	s.land(all.String())
	s.shows(s.send(200, "GET", "/", ""), "name=w00", "All workloads")
}
