package source

import (
	"context"
	"slices"
	"strings"
	"testing"

	"syncd/internal/gittest"
)

func TestEncryptedFilesAreListedUnderAnyName(t *testing.T) {
	const value = "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]"
	const encrypted = "a: " + value + "\nsops:\n  mac: " + value + "\n"
	for _, git := range []bool{true, false} {
		repo := gittest.New(t)
		var files interface {
			Snapshot(ctx context.Context) (*Snapshot, error)
			Close() error
		} = NewDirectory(Options{URL: repo.Dir})
		if git {
			files = NewGit(Options{URL: repo.Dir})
		}
		check := func(edits map[string]string, want ...string) *Snapshot {
			t.Helper()
			for name, content := range edits {
				repo.Write(name, content)
			}
			repo.Commit("edit")
			snapshot, err := files.Snapshot(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			listed, _ := snapshot.Changes(nil)
			for _, file := range listed {
				got = append(got, file.Path)
			}
			if !slices.Equal(got, want) {
				t.Errorf("git %t: got %q, want %q", git, got, want)
			}
			return snapshot
		}
		first := check(map[string]string{
			"a/secret": encrypted, "large": "b: " + strings.Repeat("x", 2*tailSize) + "\n" + encrypted, "damaged.yaml.enc": "a: " + value,
			"README.md": "Like so:\n```\n" + encrypted + "```\n", "a/notes": "none", "by-openssl.enc": "Salted__", "app.jsonnet": "{}", "cue.mod/x.cue": "",
		}, "a/secret", "app.jsonnet", "damaged.yaml.enc", "large")
		if got, want := first.Unlisted(), []string{"README.md", "a/notes", "by-openssl.enc", "cue.mod/x.cue"}; !slices.Equal(got, want) {
			t.Errorf("git %t: got %q, want %q", git, got, want)
		}
		check(map[string]string{"a/notes": encrypted, "a/secret": "", "large": "no longer"}, "a/notes", "a/secret", "app.jsonnet", "damaged.yaml.enc")
		_ = files.Close()
	}
}
