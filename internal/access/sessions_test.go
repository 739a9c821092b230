package access

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASessionLastsUntilItEnds(t *testing.T) {
	folder, tokens := t.TempDir(), Tokens{{Name: "ana", Token: "first"}, {Name: "bo", Token: "second"}}
	sessions := LoadSessions(folder, tokens)
	kept, ended, bos := sessions.Begin(tokens[0]), sessions.Begin(tokens[0]), sessions.Begin(tokens[1])
	if err := sessions.End(ended); err != nil {
		t.Fatal(err)
	}
	expect := func(when string, s *Sessions, want map[string]string) {
		t.Helper()
		for id, name := range want {
			if token, _ := s.Find(id); token.Name != name {
				t.Errorf("%s, a session of %q is that of %q", when, name, token.Name)
			}
		}
	}
	expect("at once", sessions, map[string]string{kept: "ana", ended: "", bos: "bo", "": ""})
	expect("after a restart", LoadSessions(folder, tokens), map[string]string{kept: "ana", ended: "", bos: "bo"})
	expect("with a new token", LoadSessions(folder, Tokens{{Name: "ana", Token: "third"}, tokens[1]}), map[string]string{kept: "", bos: "bo"})
	if content, err := os.ReadFile(filepath.Join(folder, sessionsFile)); err != nil || strings.Contains(string(content), kept) {
		t.Errorf("the file is %s; error: %v", content, err)
	}
	for range sessionsPerToken {
		sessions.Begin(tokens[1])
	}
	expect("after many of bo's", sessions, map[string]string{kept: "ana", bos: ""})
}
