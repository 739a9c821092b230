package sync_test

import (
	"bytes"
	"crypto/ed25519"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"syncd/internal/api"
	"syncd/internal/config"
)

func (w *world) commitAs(author string, files ...string) {
	w.commit(files...)
	w.repo.Git("commit", "--quiet", "--amend", "--allow-empty", "--author", author+" <a@example.com>", "--message", "by "+author)
}

func (w *world) expectAuthor(state api.State, author, message string) {
	w.Helper()
	w.sync(api.SyncRequest{}, state)
	history, err := w.History(api.Selection{}, 0, 1)
	if w.must(err); history.Items[0].Author != author || history.Items[0].Message != message {
		w.Errorf("the history has %+v, want %q by %s", history.Items[0], message, author)
	}
}

func TestHistoryNamesWhoMadeTheChange(t *testing.T) {
	w := newWorld(t)
	w.commit("a.yaml", configMap("a", "k: a"), "b.yaml", configMap("b", "k: a"))
	w.sync(api.SyncRequest{}, api.Synced)

	w.commitAs("changer", "a.yaml", configMap("a", "k: b"))
	w.commitAs("commenter", "b.yaml", configMap("b", "k: a")+" # a remark")
	w.commitAs("writer", "README.md", "words")
	w.expectAuthor(api.Synced, "changer", "by changer")

	w.repo.Git("checkout", "--quiet", "-b", "feature", "HEAD~3")
	w.commitAs("first", "c.yaml", configMap("c", ""))
	w.commitAs("second", "d.yaml", configMap("d", ""))
	w.repo.Git("checkout", "--quiet", "main")
	w.repo.Git("merge", "--quiet", "--no-ff", "--message", "merge", "feature")
	w.expectAuthor(api.Synced, "second, first", "by second")

	w.commitAs("breaker", "a.yaml", "a: [")
	w.commitAs("writer", "README.md", "more words")
	w.expectAuthor(api.Refused, "breaker", "by breaker")
}

func TestHistoryNamesWhoChangedARenderingsInput(t *testing.T) {
	w := newWorld(t)
	w.commit("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "values.yaml", "k: a", "templates/a.yaml", configMap("a", "k: {{ .Values.k }} "))
	w.sync(api.SyncRequest{}, api.Synced)
	w.commitAs("changer", "values.yaml", "k: b")
	w.commitAs("writer", "README.md", "words")
	w.expectAuthor(api.Synced, "changer", "by changer")
}

type sshSigner struct{ ssh.Signer }

func (s sshSigner) Sign(message io.Reader) ([]byte, error) {
	signature, err := sshsig.Sign(message, s.Signer, sshsig.HashSHA512, "git")
	if err != nil {
		return nil, err
	}
	return bytes.TrimSpace(sshsig.Armor(signature)), nil
}

func TestAnOlderSignedCommitIsHeld(t *testing.T) {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	signers := filepath.Join(t.TempDir(), "signers")
	w := newWorld(t, func(c *config.Config) { c.Sources[0].SignedBy = []string{signers} })
	w.must(err)
	w.must(os.WriteFile(signers, ssh.MarshalAuthorizedKey(key.PublicKey()), 0o600))
	repository, err := git.PlainOpen(w.repo.Dir)
	w.must(err)
	tree, err := repository.Worktree()
	w.must(err)
	sign := func(value string, second int64) string {
		w.repo.Write("a.yaml", configMap("a", "k: "+value))
		w.repo.Git("add", "--all")
		id, err := tree.Commit(value, &git.CommitOptions{Author: &gitobject.Signature{Name: "Test", When: time.Unix(1e9+second, 0)}, Signer: sshSigner{key}})
		w.must(err)
		return id.String()
	}
	moveTo := func(commit string) { w.repo.Git("reset", "--quiet", "--hard", commit) }

	first := sign("first", 10)
	w.sync(api.SyncRequest{}, api.Synced)
	aside := sign("aside", 15)
	moveTo(first)
	second := sign("second", 10)
	third := sign("third", 20)
	w.sync(api.SyncRequest{}, api.Synced)
	for _, replayed := range []string{first, second, aside} {
		moveTo(replayed)
		w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "older than the applied "+third[:7])
		w.expect("ConfigMap", ".data.k", "third")
	}

	moveTo(third)
	w.rollBack(first)
	moveTo(second) // newer than the rollback's target, and still a replay
	w.mentions(w.sync(api.SyncRequest{}, api.Held).Errors, "older than the applied "+third[:7])
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)

	sign("slow-clock", 5)
	w.sync(api.SyncRequest{}, api.Synced)
	moveTo(second)
	sign("amended", 30)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", ".data.k", "amended")
}
