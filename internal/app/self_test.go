package app

import "testing"

func TestSelfKnowsEachSpellingOfItsURL(t *testing.T) {
	self := Self{Refs: []string{"main"}, URLs: []string{
		"git@github.com:Ops/Apps.git", "https://dev.azure.com/org/project/_git/apps", "http://git.example.com:3000/ops/apps", "/srv/git/apps.git",
	}}
	for location, want := range map[string]bool{
		"https://github.com/ops/apps": true, "https://token@github.com/ops/apps.git/": true, "ssh://git@github.com/ops/apps": true, "ssh://git@ssh.github.com:443/ops/apps": true,
		"git@ssh.dev.azure.com:v3/org/project/apps": true, "ssh://git@git.example.com:2222/ops/apps.git": true, "file:///srv/git/apps": true, ".": true,
		"https://github.com/ops/apps-old": false, "https://github.com/ops": false, "https://gitlab.com/ops/apps": false, "http://git.example.com:3001/ops/apps": false, "/srv/git/Apps": false, "": false,
	} {
		if self.Is(location, "HEAD") != want {
			t.Errorf("%q is the source: %t", location, !want)
		}
	}
	for ref, want := range map[string]bool{"": true, "main": true, "refs/heads/main": true, "staging": false, "v1.0.0": false} {
		if self.Is("https://github.com/ops/apps", ref) != want {
			t.Errorf("%q is the source's ref: %t", ref, !want)
		}
	}
}
