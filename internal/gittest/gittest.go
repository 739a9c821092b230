// Package gittest makes and serves repositories for tests with the real git
// program. Every failure ends the test, and everything is removed after it.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a work tree on the branch main.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a repository with no commits.
func New(t testing.TB) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--initial-branch=main")
	return r
}

// Git runs git in the work tree and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return Run(r.t, r.Dir, args...)
}

// Write puts a file in the work tree, making its folders.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	r.check(os.WriteFile(r.prepare(path), []byte(content), 0o644))
}

// Symlink puts a link to target at path, making its folders.
func (r *Repo) Symlink(path, target string) {
	r.t.Helper()
	r.check(os.Symlink(target, r.prepare(path)))
}

// Remove deletes a file or a whole folder from the work tree.
func (r *Repo) Remove(path string) {
	r.t.Helper()
	r.check(os.RemoveAll(filepath.Join(r.Dir, path)))
}

// Commit commits the whole work tree, changed or not, and returns the hash.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

func (r *Repo) prepare(path string) string {
	r.t.Helper()
	path = filepath.Join(r.Dir, path)
	r.check(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (r *Repo) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Run runs git in dir and returns its trimmed output. Commits are by "Test".
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environment(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// environment inherits nothing but PATH, so neither the user's configuration
// nor the GIT_DIR of a hook that runs the tests can reach a test's repository.
func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=0",
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}
