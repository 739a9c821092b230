package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"syncd/internal/access"
	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/image"
	"syncd/internal/override"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/embedded"
	"syncd/internal/web"
)

const (
	token     = "a-token-for-tests"
	readToken = "a-token-that-only-reads"
	webQuery  = "group=apps&kind=Deployment&namespace=default&name=web"
	manifest  = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1 # enough by day
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: app:1
`
)

// site is a running daemon that follows a git server.
type site struct {
	*testing.T
	url      string
	engine   *sync.Engine
	reporter *report.Reporter
	repo     *gittest.Repo
	remote   *gittest.Server
	client   *http.Client
	server   *httptest.Server
}

func newSite(t *testing.T, adjust ...func(*report.Reporter)) *site {
	return newSiteWithApps(t, nil, adjust...)
}

func newSiteWithApps(t *testing.T, apps []string, adjust ...func(*report.Reporter)) *site {
	s := &site{T: t, repo: gittest.New(t)}
	s.remote = s.repo.Serve()
	s.push(manifest, "<b>first</b>")
	settings := &config.Config{
		State: t.TempDir(), Sources: []config.Source{{Name: "default", URL: s.remote.URL, Apps: apps, Interval: 200 * time.Millisecond}},
		History: config.History{Limit: 100}, Override: config.Override{TTL: time.Hour}, Prune: config.Prune{MaxObjects: 10},
	}
	target, err := embedded.New(state.InMemory())
	s.must(err)
	s.engine = sync.New(settings, target, zap.NewNop(), sync.Options{})
	s.reporter = report.New(s.engine)
	for _, change := range adjust {
		change(s.reporter)
	}
	_, err = s.engine.Sync(t.Context(), api.SyncRequest{})
	s.must(err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() { s.engine.Run(ctx); close(stopped) }()
	server := httptest.NewServer(web.New(web.Options{
		Engine: s.engine, Reporter: s.reporter, Overrides: override.New(s.engine, s.reporter), Images: image.NewResolver(nil, false), Loopback: true,
		Tokens: access.Tokens{{Name: "ops", Token: token}, {Name: "watcher", Token: readToken, ReadOnly: true}},
	}))
	t.Cleanup(func() { server.Close(); stop(); <-stopped; s.must(s.engine.Close()) })
	jar, _ := cookiejar.New(nil)
	s.server, s.url, s.client = server, server.URL, &http.Client{Jar: jar}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) push(content, message string) string {
	s.must(os.WriteFile(filepath.Join(s.repo.Dir, "web.yaml"), []byte(content), 0o644))
	revision := s.repo.Commit(message)
	s.remote.Push()
	return revision
}

// send checks a reply's code and returns its body. A JSON body goes with the token, any other as a form.
func (s *site) send(code int, method, path, body string) string {
	s.Helper()
	r, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	s.must(err)
	if r.Header.Set("Content-Type", "application/x-www-form-urlencoded"); strings.HasPrefix(body, "{") {
		r.Header = http.Header{"Authorization": {"Bearer " + token}}
	}
	response, err := s.client.Do(r)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if s.must(err); response.StatusCode != code {
		s.Fatalf("%s %s: got %d, want %d: %.2000s", method, path, response.StatusCode, code, text)
	}
	return string(text)
}

func hidden(page, name string) string {
	return regexp.MustCompile(`name="` + name + `" value="(\w*)"`).FindStringSubmatch(page)[1]
}

func TestAFormNeedsASessionAndAPreview(t *testing.T) {
	s := newSite(t)
	form := webQuery + "&action=scale&ttl=5m&reason=" + url.QueryEscape("<b>why</b>")
	s.send(401, "POST", "/change", form+"&replicas=2")
	s.send(401, "POST", "/signin", "token=wrong")
	csrf := "&csrf=" + hidden(s.send(200, "POST", "/signin", "token="+token+"&next=//elsewhere.example"), "csrf")
	s.send(403, "POST", "/change", form+"&replicas=2")
	s.send(401, "POST", "/v1/sync", "") // the cookie is for the page only

	refused := s.send(422, "POST", "/change", form+csrf+"&replicas=-7")
	if !strings.Contains(refused, "spec.replicas") || !strings.Contains(refused, `value="-7"`) || !strings.Contains(refused, "&lt;b&gt;why") {
		t.Errorf("the form lacks the error or what was typed: %s", refused)
	}
	apply := "&apply=1&shown=" + hidden(s.send(200, "POST", "/change", form+csrf+"&replicas=2"), "shown")
	if s.send(200, "POST", "/change", form+csrf+"&replicas=9"+apply); len(s.reporter.Overrides()) != 0 {
		t.Fatal("values that were never previewed were applied")
	}
	s.send(405, "PUT", "/change", form+"&replicas=2"+apply)
	s.send(200, "POST", "/change", form+csrf+"&replicas=2"+apply)

	for _, path := range []string{"/", "/drift", "/history", "/history/1", "/history/2", "/object?" + webQuery} {
		if page := s.send(200, "GET", path, ""); strings.Contains(page, "<b>why") || strings.Contains(page, "<b>first") || !strings.Contains(page, "&lt;b&gt;") {
			t.Errorf("%s doesn't show markup as text: %s", path, page)
		}
	}
	for _, path := range []string{"/workloads", "/objects?q=web", "/patch", "/revert", "/pause", "/extend?override=1", "/change?action=create", "/change?action=delete&" + webQuery} {
		s.send(200, "GET", path, "")
	}
}

func TestTheOverrideRoutes(t *testing.T) {
	s := newSite(t)
	const scale = `{"kind":"Deployment","namespace":"default","name":"web","reason":"load","ttl":"30m","patch":{"spec":{"replicas":2}}}`
	s.send(422, "POST", "/v1/overrides", strings.Replace(scale, ":2", `:"two"`, 1))
	s.send(404, "POST", "/v1/overrides", strings.Replace(scale, "web", "absent", 1))
	s.send(400, "POST", "/v1/overrides", strings.Replace(scale, "reason", "motive", 1))
	s.send(413, "POST", "/v1/overrides", strings.Replace(scale, "load", strings.Repeat("x", web.MaxBody), 1))
	s.send(201, "POST", "/v1/overrides", scale)
	const want = `"kind":"Deployment","namespace":"default","name":"web","field":"spec.replicas","change":"changed","source":1,"live":2,"actor":"ops","reason":"load"`
	if drift := s.send(200, "GET", "/v1/drift", ""); !strings.Contains(drift, want) {
		t.Errorf("drift is %s", drift)
	}
	s.send(401, "DELETE", "/v1/overrides/1", "")
	s.send(200, "DELETE", "/v1/overrides/1", "{}")
	s.send(404, "DELETE", "/v1/overrides/1", "{}")
	if drift := s.send(200, "GET", "/v1/drift", ""); drift != `{"items":[]}`+"\n" {
		t.Errorf("drift is %s", drift)
	}
}

func TestSigningInLeadsNowhereElse(t *testing.T) {
	s := newSite(t)
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for next, want := range map[string]string{
		"/drift?q=a%20b": "/drift?q=a%20b", "//a.example": "/", `/\a.example`: "/", "https://a.example": "/", "/#/../\t/a.example": "/", "/..//a.example": "/a.example",
	} {
		reply, err := s.client.PostForm(s.url+"/signin", url.Values{"token": {token}, "next": {next}})
		s.must(err)
		if s.must(reply.Body.Close()); reply.Header.Get("Location") != want {
			t.Errorf("%q leads to %q", next, reply.Header.Get("Location"))
		}
	}
}

func TestKindsOfOneNameAreKeptApart(t *testing.T) {
	s := newSite(t)
	s.push(manifest+`---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: serving.example/v1, kind: Service, metadata: {name: web}}`, "Two Services")
	s.send(200, "POST", "/v1/sync", "{}")
	s.send(201, "POST", "/v1/overrides", `{"kind":"Service.serving.example","name":"web","patch":{"spec":{"custom":1}}}`)
	s.send(200, "POST", "/signin", "token="+token)
	const core = "group=&kind=Service&namespace=default&name=web"
	if page := s.send(200, "GET", "/object?"+core, ""); strings.Contains(page, "spec.custom") {
		t.Errorf("it shows the other's drift: %s", page)
	}
	if page := s.send(200, "GET", "/revert?"+core, ""); !strings.Contains(page, "No object changes") || !strings.Contains(page, `name="group" value=""`) {
		t.Errorf("it would revert the other: %s", page)
	}
	s.send(200, "GET", "/change?action=delete&"+core, "")
}

func TestOnlyAnEarlierRevisionOffersARollback(t *testing.T) {
	s := newSite(t)
	s.push(strings.Replace(manifest, "app:1", "app:2", 1), "Upgrade")
	s.send(200, "POST", "/v1/sync", "{}")
	for entry, want := range map[string]bool{"1": true, "2": false} {
		if strings.Contains(s.send(200, "GET", "/history/"+entry, ""), "Roll back to this") != want {
			t.Errorf("entry %s offers a rollback: %t", entry, !want)
		}
	}
}
