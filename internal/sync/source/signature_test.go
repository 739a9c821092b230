//go:build e2e

package source

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"syncd/internal/gittest"
)

// signingKey is a key that the real git can sign with.
type signingKey struct {
	public, fingerprint string
	settings            []string // for git
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%s: %v\n%s", program, err, exit.Stderr)
	}
	must(t, err)
	return string(out)
}

func sshSigningKey(t *testing.T, kind string) signingKey {
	file := filepath.Join(t.TempDir(), "key")
	output(t, "ssh-keygen", "-q", "-t", kind, "-N", "", "-f", file)
	return signingKey{
		public:      output(t, "ssh-keygen", "-y", "-f", file),
		fingerprint: strings.Fields(output(t, "ssh-keygen", "-l", "-f", file))[1],
		settings:    []string{"-c", "gpg.format=ssh", "-c", "user.signingKey=" + file},
	}
}

// pgpSigningKey makes a key that lasts a year from when gpg's options say that it is.
func pgpSigningKey(t *testing.T, kind, options string) signingKey {
	home, err := os.MkdirTemp("", "gpg") // t.TempDir can be too long for the agent's socket
	must(t, err)
	t.Cleanup(func() {
		output(t, "gpgconf", "--homedir", home, "--kill", "all")
		must(t, os.RemoveAll(home))
	})
	gpg := filepath.Join(home, "gpg")
	must(t, os.WriteFile(gpg, []byte("#!/bin/sh\nexec gpg --batch --homedir '"+home+"' "+options+` "$@"`), 0o700))
	output(t, gpg, "--passphrase", "", "--quick-generate-key", "test@example.com", kind, "sign", "1y")
	fingerprint := regexp.MustCompile(`[0-9A-F]{40}`).FindString(output(t, gpg, "--list-keys"))
	return signingKey{
		public: output(t, gpg, "--export", "--armor"), fingerprint: fingerprint,
		settings: []string{"-c", "gpg.program=" + gpg, "-c", "user.signingKey=" + fingerprint},
	}
}

func (k signingKey) commit(repo *gittest.Repo, version string) string {
	commitVersion(repo, version)
	repo.Git(append(k.settings, "commit", "--quiet", "--amend", "--allow-empty", "--no-edit", "-S")...)
	return repo.Git("rev-parse", "HEAD")
}

func wantRefusal(t *testing.T, s anySource, id, text string) {
	t.Helper()
	err := failure(t, s, text)
	if refusal, ok := errors.AsType[*ContentError](err); !ok || refusal.Revision.ID != id || refusal.Path != "" {
		t.Fatalf("error is %#v, want a refusal of all of %s", err, id)
	}
}

func TestSignedCommits(t *testing.T) {
	others := "# the team\n" + sshSigningKey(t, "ed25519").public + pgpSigningKey(t, "ed25519", "").public
	for name, key := range map[string]signingKey{
		"ssh ed25519": sshSigningKey(t, "ed25519"),
		"ssh rsa":     sshSigningKey(t, "rsa"),
		"pgp ed25519": pgpSigningKey(t, "ed25519", ""),
		"pgp rsa":     pgpSigningKey(t, "rsa2048", ""),
	} {
		t.Run(name, func(t *testing.T) {
			dir, repo := t.TempDir(), gittest.New(t)
			id := commitVersion(repo, "1")
			server := repo.Serve()
			s := open(t, Options{URL: server.URL, SignedBy: []string{filepath.Join(dir, "keys")}})
			wantError(t, s, "reading signed_by")
			write(t, dir, "keys", others)
			wantRefusal(t, s, id, "not signed")

			id = key.commit(repo, "2")
			server.Push()
			wantRefusal(t, s, id, key.fingerprint+", which is not in signed_by")
			write(t, dir, "keys", strings.ReplaceAll(others+key.public, "\n", "\r\n"))
			wantVersion(t, s, id, "2")
			write(t, dir, "keys", "")
			wantRefusal(t, s, id, key.fingerprint+", which is not in signed_by")

			write(t, dir, "keys", key.public)
			write(t, dir, "altered", repo.Git("cat-file", "commit", id)+" and altered\n")
			id = repo.Git("hash-object", "-w", "-t", "commit", filepath.Join(dir, "altered"))
			repo.Git("update-ref", "HEAD", id)
			server.Push()
			wantRefusal(t, s, id, "does not match its signature by "+strings.ToUpper(name[:3])+" key "+key.fingerprint)
		})
	}
}

func TestSignerLines(t *testing.T) {
	dir, repo, key := t.TempDir(), gittest.New(t), sshSigningKey(t, "ed25519")
	s := open(t, Options{URL: "file://" + repo.Dir, SignedBy: []string{filepath.Join(dir, "keys")}})
	id := key.commit(repo, "1")
	for prefix, want := range map[string]string{
		`a@example.com,b@example.com `:                         "",
		`restrict,command="a b" `:                              "",
		`* namespaces="file,git",valid-after="200001011200Z" `: "",
		`* valid-before="29990101" `:                           "",
		`* namespaces="file" `:                                 "not listed for signing commits",
		`* namespaces="*,!git" `:                               "not listed for signing commits",
		`* cert-authority,namespaces="git" `:                   "not listed for signing commits",
		`* valid-before="20000101" `:                           "outside its valid-after",
		`* valid-after="29990101000000Z" `:                     "outside its valid-after",
		`* valid-before="soon" `:                               "keys:1: valid-before is not a time",
		"\nssh-ed25519 cut\n":                                  "keys:2: not a public key",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n":                "keys:1: this is a private key",
		pgpKeyStart + "\n\nAAAA\n":                             "keys:1: the PGP key can't be read",
	} {
		if write(t, dir, "keys", prefix+key.public); want == "" {
			wantVersion(t, s, id, "1")
		} else {
			wantError(t, s, want)
		}
	}

	expired := pgpSigningKey(t, "ed25519", "--faked-system-time 20200101T000000!")
	write(t, dir, "keys", expired.public)
	wantRefusal(t, s, expired.commit(repo, "2"), expired.fingerprint+", which has expired")
}
