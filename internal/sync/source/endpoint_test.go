package source

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"syncd/internal/gittest"
)

func TestURLsAreReadAsGitReadsThem(t *testing.T) {
	for location, want := range map[string]string{
		"ssh://git@[::1]:2222/a.git":     "ssh git ::1 2222 /a.git",
		"git://[::1]/a.git":              "git  ::1 0 /a.git",
		"git@[::1]:a.git":                "ssh git ::1 0 a.git",
		"[git@example.com:2222]:a.git":   "ssh git example.com 2222 a.git",
		"git+ssh://git@example.com/a":    "ssh git example.com 0 /a",
		"ssh://example.com/~ops/a.git":   "ssh  example.com 0 ~ops/a.git",
		"https://[::1]:8443/ops/a.git//": "https  [::1] 8443 /ops/a.git",
	} {
		e, err := parseEndpoint(location)
		must(t, err)
		if got := fmt.Sprintf("%s %s %s %d %s", e.Protocol, e.User, e.Host, e.Port, e.Path); got != want || Redact(location) != location {
			t.Errorf("%s: got %q, shown as %s; want %q", location, got, Redact(location), want)
		}
	}
}

func TestWhatAServerAnswers(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	id := commitVersion(repo, "1")
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"}, Stderr: t.Output()}
	url := strings.TrimSuffix(serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/login/") {
			fmt.Fprint(w, "<html>Sign in</html>")
		} else {
			backend.ServeHTTP(w, r)
		}
	}), "/repo.git")
	wantVersion(t, open(t, Options{URL: url + "/.git/"}), id, "1")
	wantError(t, open(t, Options{URL: url + "/login"}), "does not answer as a git server does")

	repo.Git("init", "--object-format=sha256", "long")
	long := filepath.Join(repo.Dir, "long")
	gittest.Run(t, long, "commit", "--allow-empty", "--message=first")
	wantError(t, open(t, Options{URL: url + "/long/.git"}), "SHA-256")
	wantError(t, open(t, Options{URL: "git://" + serveInetd(t, "git", "daemon", "--inetd", "--export-all", "--log-destination=none") + long}), "SHA-256")
}
