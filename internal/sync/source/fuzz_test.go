package source

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// FuzzLFSPointer checks that a pointer is followed only if its fields are all that it says.
func FuzzLFSPointer(f *testing.F) {
	oid := fmt.Sprintf("%x", sha256.Sum256(nil))
	for _, seed := range []string{"oid sha256:" + oid + "\nsize 12\n", "oid sha256:" + oid + "\r\nsize 0\r\n", "ext-0-a sha256:" + oid + "\noid sha256:" + oid + "\nsize 1", "oid sha256:../a\nsize -1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fields string) {
		object, ok := parseLFSPointer([]byte("version https://git-lfs.github.com/spec/v1\n" + fields))
		var sum []byte
		var size int64
		_, err := fmt.Sscanf(strings.Join(strings.Fields(fields), " "), "oid sha256:%x size %d", &sum, &size)
		if ok && (err != nil || len(strings.Fields(fields)) != 4 || len(sum) != sha256.Size || size < 0 || object != lfsObject{fmt.Sprintf("%x", sum), size}) {
			t.Errorf("got %+v", object)
		}
	})
}

// FuzzGitmodules checks that a submodule is never fetched from another URL than git would use.
func FuzzGitmodules(f *testing.F) {
	for _, seed := range []string{"url = ../lib.git", "URL=\"a b\" ; c\n[submodule \"b\"]\npath = other\nurl = d", "url = a\n[submodule \"lib\"]\nurl = b\\\nc # d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		text := "[submodule \"lib\"]\n\tpath = lib\n" + rest + "\n"
		settings, err := parseSettings([]byte(text))
		declared := declaredAt(settings, "lib")
		if err != nil || declared == nil || urlOf(declared) == "" || strings.Contains(text, "\x00") {
			return
		}
		git := exec.Command("git", "config", "--file", "-", "--get", "submodule."+declared.Name+".url")
		git.Stdin = strings.NewReader(text)
		want, err := git.Output()
		got := strings.Fields(urlOf(declared)) // versions of git differ on runs of spaces
		if err == nil && !slices.Equal(got, strings.Fields(strings.ReplaceAll(string(want), "\n", ""))) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
