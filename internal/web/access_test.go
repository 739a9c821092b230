package web_test

import (
	"net/url"
	"strings"
	"testing"

	"syncd/internal/object"
	"syncd/internal/report"
)

func TestSigningOutEndsTheSession(t *testing.T) {
	s := newSite(t)
	s.send(200, "POST", "/signin", "token="+token)
	s.send(200, "GET", "/revert", "")
	address, err := url.Parse(s.url)
	s.must(err)
	cookies := s.client.Jar.Cookies(address)
	s.send(200, "POST", "/signout", "")
	s.client.Jar.SetCookies(address, cookies)
	s.send(401, "GET", "/revert", "")
}

func TestAReadOnlyVisitorIsOfferedNoChange(t *testing.T) {
	s := newSite(t)
	s.push(strings.Replace(manifest, "app:1", "app:2", 1), "Upgrade")
	s.send(200, "POST", "/v1/sync", "{}")
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":2}`)
	s.send(200, "POST", "/signin", "token="+readToken)
	for _, path := range []string{"/", "/drift", "/workloads", "/objects", "/object?" + webQuery, "/history", "/history/1", "/patch"} {
		page := strings.Replace(s.send(200, "GET", path, ""), `method="post" action="/signout"`, "", 1)
		for _, offer := range []string{`method="post"`, `"/change`, `"/revert`, `"/rollback`, `"/pause`, `"/extend`, `"/release`} {
			if strings.Contains(page, offer) {
				t.Errorf("%s offers %s", path, offer)
			}
		}
	}
	for _, path := range []string{"/change?action=restart&" + webQuery, "/revert", "/rollback", "/release", "/pause", "/extend?override=1"} {
		s.send(403, "GET", path, "")
	}
	for _, path := range []string{"/change", "/revert", "/rollback", "/pause", "/extend", "/sync", "/resume", "/release"} {
		if page := s.send(403, "POST", path, ""); !strings.Contains(page, "allows no writes") {
			t.Errorf("%s is refused for another reason: %s", path, page)
		}
	}
}

// idleRuntime starts no container, so the page's answer to a request for logs is that there are none yet.
type idleRuntime struct{ report.Runtime }

func (idleRuntime) Fault() error                             { return nil }
func (idleRuntime) Warnings() map[object.Key]object.Problems { return nil }

func TestOnlyATokenThatMayWriteIsShownLogs(t *testing.T) {
	s := newSite(t, func(r *report.Reporter) { r.Runtime = idleRuntime{} })
	for given, want := range map[string]bool{token: true, readToken: false} {
		s.send(200, "POST", "/signin", "token="+given)
		if page := s.pageOf("Pod", "web"); strings.Contains(page, "is waiting to start") != want {
			t.Errorf("the logs were asked for with %s: %t", given, !want)
		}
	}
}
