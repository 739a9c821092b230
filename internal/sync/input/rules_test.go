package input

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"syncd/internal/config"
	"syncd/internal/inputtest"
)

func TestRoutes(t *testing.T) {
	named := func(url, name string) config.Credential {
		return config.Credential{URL: url, Remote: config.Remote{Username: name}}
	}
	r := newRules(&config.Config{
		Mirrors: []config.Mirror{
			{From: "oci://", To: "oci://cache.test/all/"}, {From: "oci://ghcr.io/", To: "oci://cache.test/ghcr"},
			{From: "oci://ghcr.io/ops/web", To: "oci://other.test/web"}, {From: "https://old.test", To: "https://new.test:8443"},
			{From: "git@forge.test:", To: "https://forge.test/"}, {From: "https://ssh.test/", To: "git@ssh.test:"},
			{From: "https://disk.test/", To: "/srv/my mirror"}, {From: "http://", To: "https://"},
		},
		Credentials: []config.Credential{
			named("https://forge.test/ops", "ops"), named("https://forge.test/ops/pay/", "pay"), named("https://old.test/", "old"),
			named("oci://cache.test/ghcr/", "cache"), named("ssh://git@ssh.test/", "key"), named("file:///srv/git/", ""),
		},
		Sources: []config.Source{{URL: "/work/tree"}, {URL: "https://forge.test/apps.git", Remote: config.Remote{Username: "source"}}},
	})
	for url, want := range map[string]string{
		"oci://quay.io/a/b":                      "oci://cache.test/all/quay.io/a/b ",
		"oci://GHCR.io/a/b":                      "oci://cache.test/ghcr/a/b cache",
		"oci://ghcr.io/ops/web:1":                "oci://other.test/web:1 ",
		"oci://ghcr.io/ops/website":              "oci://cache.test/ghcr/ops/website cache",
		"oci://cache.test/all/quay.io/a":         "oci://cache.test/all/quay.io/a ",
		"https://me:word@old.test:443/a?b":       "https://new.test:8443/a?b ",
		"https://old.test.evil.test/a":           "https://old.test.evil.test/a ",
		"https://old.test:444/a":                 "https://old.test:444/a ",
		"https://old.test@evil.test/a":           "https://evil.test/a ",
		"git@forge.test:ops/web.git":             "https://forge.test/ops/web.git ops",
		"ssh://git@forge.test/ops/pay/x":         "https://forge.test/ops/pay/x pay",
		"http://forge.test/ops.git/info/refs":    "https://forge.test/ops.git/info/refs ops",
		"https://forge.test/ops-old":             "https://forge.test/ops-old ",
		"https://forge.test/apps/info/refs":      "https://forge.test/apps/info/refs source",
		"https://forge.test/apps.git/info/lfs/a": "https://forge.test/apps.git/info/lfs/a source",
		"https://forge.test/apps/other":          "https://forge.test/apps/other ",
		"https://ssh.test/a.git":                 "git@ssh.test:a.git key",
		"https://disk.test/a%20b":                "/srv/my mirror/a b ",
		"file:///srv/git/a.git":                  "/srv/git/a.git ",
		"/work/tree":                             "/work/tree ",
		"https://forge.test/ops/../x":            `".."`,
		"https://forge.test/ops/%2e%2E%2fx":      `".."`,
		"https://forge.test/ops/..;/x":           `".."`,
		"https://disk.test/a/../../etc":          `".."`,
		"file:///srv/github/a.git":               "this machine's files",
		"/work/tree/inner.git":                   "this machine's files",
		"ftp://a.test/b":                         "not a valid URL",
		"https:///a":                             "not a valid URL",
		"../a":                                   "not a valid URL",
	} {
		route, err := r.route(url)
		if err != nil {
			wantError(t, err, want)
		} else {
			equal(t, url, route.URL+" "+route.Remote.Username, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:word@a.test/b?token=1": "https://a.test/b", "https://token@a.test": "https://a.test", "https://me:wo/rd@a.test/b": "a.test/b",
		"ssh://git:word@a.test/b": "ssh://git@a.test/b", "git@a.test:b": "git@a.test:b", "me:word@a.test:b/c": "a.test:b/c",
		"oci://a.test:5000/b@sha256:00": "oci://a.test:5000/b@sha256:00",
	} {
		equal(t, url, Redact(url), want)
	}
}

// No connection is made here, and no name is looked up.
func TestAddressesThatOnlyTheConfigurationMayName(t *testing.T) {
	r := newRules(&config.Config{Credentials: []config.Credential{{URL: "http://127.0.0.1:5000/a"}}})
	lookUp := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "inner.test" {
			return []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("169.254.0.9")}, nil
		}
		return nil, os.ErrNotExist
	}
	for _, host := range strings.Fields(`127.0.0.1 127.9.9.9 [::1] [::ffff:127.0.0.1] [64:ff9b::7f00:1] 0.0.0.0 0.1.2.3 [::] 169.254.169.254 [::ffff:169.254.169.254]
		[fe80::1%eth0] 224.0.0.1 [fd00:ec2::254] 100.100.100.200 localhost a.LOCALHOST. 2130706433 0x7f.1 127.1 inner.test`) {
		wantError(t, r.checkAddress(t.Context(), host+":80", lookUp), "name it in a [[mirror]] or a [[credential]]")
	}
	for _, address := range strings.Fields("127.0.0.1:5000 10.0.0.1:80 192.168.1.1:443 [2001:db8::1]:443 [fd00::1]:443 outer.test:443 k8s.test:443") {
		equal(t, address, r.checkAddress(t.Context(), address, lookUp), nil)
	}
}

func TestLoopbackIsReachedOnlyIfNamed(t *testing.T) {
	private := inputtest.NewRepository(t)
	private.Put("a", []byte("private"))
	public := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			fmt.Fprintf(w, "entries: {web: [{version: 1.0.0, urls: ['%s/a']}]}", private.URL)
			return
		}
		http.Redirect(w, r, private.URL+"/a", http.StatusFound)
	})
	s := start(t, "", public)
	for _, ref := range []Ref{
		{Kind: File, URL: private.URL + "/a"}, {Kind: File, URL: strings.Replace(private.URL, "127.0.0.1", "localhost", 1)},
		{Kind: File, URL: public + "/redirect"}, {Kind: Chart, URL: public, Name: "web"}, {Kind: Chart, URL: private.URL, Name: "web"}, {Kind: Artifact, URL: "oci://" + private.Host + "/app"},
	} {
		s.refuse(ref, ref.URL, "is a loopback address")
	}
	_, err := s.Dial(t.Context(), "tcp", private.Host)
	wantError(t, err, "is a loopback address")
	equal(t, "requests", private.Requests(""), 0)

	s.Configure(nil, []config.Credential{{URL: private.URL}})
	equal(t, "once it is named", s.text(public+"/redirect"), "private")
	s.Configure(nil, nil)
	s.refuse(Ref{Kind: File, URL: private.URL + "/b"}, "is a loopback address") // not by the connection that was open
}

func TestACredentialStaysUnderItsPrefix(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		to := r.URL.Query().Get("to")
		if to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		user, _, _ := r.BasicAuth()
		fmt.Fprint(w, user+r.Referer())
	}
	home, other := serve(t, echo), serve(t, echo)
	s := start(t, "", other)
	s.Configure([]config.Mirror{{From: "https://to-home.test/", To: home + "/ops/"}, {From: home + "/ops/moved/", To: other}}, []config.Credential{login(t, home+"/ops")})
	withLogin := strings.Replace(home, "//", "//me:"+secret+"@", 1)
	for url, want := range map[string]string{
		home + "/ops/a": "deploy", home + "/ops-old/a": "", other + "/ops/a": "",
		home + "/ops/a?to=/ops/b": "deploy", home + "/ops/a?to=/public": "", home + "/ops/a?to=" + other + "/ops/a": "", other + "/a?to=" + home + "/ops/a": "deploy",
		"https://to-home.test/a": "deploy", "https://to-home.test/a?to=/ops/b": "deploy", home + "/ops/moved/a": "",
		withLogin + "/a": "me", withLogin + "/a?to=" + other: "", withLogin + "/ops/moved/a": "",
	} {
		equal(t, url, s.text(url), want)
	}
	equal(t, "a Pin's URL", s.resolve(Ref{Kind: File, URL: withLogin + "/a?key=" + secret}).URL, home+"/a")

	repo := inputtest.NewRepository(t)
	repo.RequireLogin("deploy", "another")
	s.Configure(nil, []config.Credential{login(t, repo.URL)})
	s.refuse(Ref{Kind: Chart, URL: repo.URL + "?key=" + secret, Name: "web"}, repo.URL, "the login was refused")

	route, err := newRules(&config.Config{Credentials: []config.Credential{login(t, "http://plain.test")}}).route("http://plain.test/a")
	must(t, err)
	_, _, err = route.BasicAuth()
	wantError(t, err, "not sent over plain http")
}

func TestAProxyOnLoopback(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	private := inputtest.NewRepository(t)
	s := start(t, "")
	s.proxyFor = func(r *http.Request) (*url.URL, error) {
		if r.URL.Hostname() == "127.0.0.1" { // as Go never proxies loopback
			return nil, nil
		}
		return url.Parse(proxy)
	}
	s.lookUp = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "inner.test" {
			return []netip.Addr{netip.IPv6Loopback()}, nil
		}
		return nil, os.ErrNotExist
	}
	equal(t, "what the proxy was asked", s.text("http://outer.test/a"), "http://outer.test/a")
	for _, url := range []string{"http://inner.test/a", proxy, private.URL} {
		s.refuse(Ref{Kind: File, URL: url}, "is a loopback address")
	}
}

func TestTLS(t *testing.T) {
	plain := inputtest.NewRepository(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			http.Redirect(w, r, plain.URL, http.StatusFound)
		}
		fmt.Fprint(w, "secure")
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	s := start(t, "", server.URL, plain.URL)
	s.refuse(Ref{Kind: File, URL: server.URL}, "ca_file")
	ca := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	s.Configure(nil, []config.Credential{{URL: server.URL, Remote: config.Remote{CAFile: ca}}})
	equal(t, "with the CA", s.text(server.URL), "secure")
	s.refuse(Ref{Kind: File, URL: server.URL + "/down"}, "redirects from https to "+plain.URL)
}

func TestAMirrorOnDisk(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "index.yaml"), []byte("entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "web.tgz"), inputtest.Chart(t, "web", "1.0.0", nil), 0o600))
	s := start(t, "")
	s.refuse(Ref{Kind: File, URL: "file://" + dir + "/index.yaml"}, "can't read this machine's files")
	s.Configure([]config.Mirror{{From: "https://charts.test", To: "file://" + dir}}, nil)
	equal(t, "version", s.resolve(Ref{Kind: Chart, URL: "https://charts.test", Name: "web"}).Resolved, "1.0.0")
	s.refuse(Ref{Kind: File, URL: "https://charts.test/absent"}, "no such file", "correct the [[mirror]]")
}
