package source

import (
	"testing"

	"syncd/internal/gittest"
)

func TestIsGit(t *testing.T) {
	repo := gittest.New(t)
	for _, c := range []struct {
		url, ref string
		want     bool
	}{
		{repo.Dir, "", false},
		{"not/there", "", false},
		{"./a:b", "", false},
		{repo.Dir, "main", true},
		{repo.Serve().Dir, "", true},
		{"file://" + repo.Dir, "", true},
		{"https://example.com/a.git", "", true},
		{"git@example.com:a/b.git", "", true},
	} {
		if got := IsGit(c.url, c.ref); got != c.want {
			t.Errorf("IsGit(%q, %q) = %v", c.url, c.ref, got)
		}
	}
}

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:pw@example.com/a.git":     "https://example.com/a.git",
		"https://token@example.com/a.git":     "https://example.com/a.git",
		"https://me:p/w#@x@example.com/a.git": "https://example.com/a.git",
		"https://example.com/a.git?token=x":   "https://example.com/a.git",
		"https://example.com/@team/a.git":     "https://example.com/@team/a.git",
		"https://me:123/pw@example.com/a.git": "https://example.com/a.git",
		"https://m.e:1#pw@example.com/a.git":  "https://example.com/a.git",
		"https://me:123/@example.com/a.git":   "https://example.com/a.git",
		"https://me:/pw@example.com/a.git":    "https://example.com/a.git",
		"https://example.com:8443/@team/a":    "https://example.com:8443/@team/a",
		"https://example.com:8443/a?t=x@y":    "https://example.com:8443/a",
		"ssh://git:pw@example.com/a.git":      "ssh://git@example.com/a.git",
		"git@example.com:a.git":               "git@example.com:a.git",
		"me:pw@example.com:a.git":             "example.com:a.git",
		"/srv/a@b":                            "/srv/a@b",
	} {
		if got := Redact(url); got != want {
			t.Errorf("Redact(%q) = %q, want %q", url, got, want)
		}
	}
}
