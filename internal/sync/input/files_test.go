package input

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"syncd/internal/inputtest"
)

func TestLinksStayInside(t *testing.T) {
	registry := inputtest.NewRegistry(t)
	registry.PushArtifact("app", "links", map[string]string{
		"base/deep/a": "a", "base/b": "b", "file": "-> base/b", "folder": "-> base/deep", "through": "-> folder/../b",
		"up": "-> ../x", "base/far": "-> ../../x", "absolute": "-> /base/b", "loop": "-> loop",
	})
	registry.PushArtifact("app", "plain", map[string]string{"a/b/c": "c", "d": ""})
	registry.PushArtifact("app", "outside", map[string]string{"a/../../x": "x"})
	s := start(t, "", registry.URL)
	open := func(tag string) fs.FS {
		files, err := s.Files(s.resolve(Ref{Kind: Artifact, URL: registry.URL + "/app", Version: tag}))
		must(t, err)
		return files
	}
	must(t, fstest.TestFS(open("plain"), "a/b/c", "d"))
	for name, want := range map[string]string{"file": "b", "folder/a": "a", "through": "b"} {
		content, err := fs.ReadFile(open("links"), name)
		must(t, err)
		equal(t, name, string(content), want)
	}
	for name, want := range map[string]string{"up": "leads out", "base/far": "leads out", "absolute": "leads out", "loop": "forms a loop", "../x": "invalid"} {
		_, err := fs.ReadFile(open("links"), name)
		wantError(t, err, want)
	}
	s.refuse(Ref{Kind: Artifact, URL: registry.URL + "/app", Version: "outside"}, "a file outside itself")
}

func TestArchivesThatUnpackToTooMuch(t *testing.T) {
	repo, zeros := inputtest.NewRepository(t), strings.Repeat("\x00", MaxFileSize+1)
	files := map[string]string{}
	for i := range 4 {
		files[fmt.Sprint(i)] = zeros[:MaxFileSize/2]
	}
	repo.AddChart("many", "1.0.0", files)
	repo.AddChart("one", "1.0.0", map[string]string{"zeros": zeros})
	s := start(t, "", repo.URL)
	s.refuse(Ref{Kind: Chart, URL: repo.URL, Name: "many"}, "over 200 times its size")
	s.refuse(Ref{Kind: Chart, URL: repo.URL, Name: "one"}, "one/zeros", "larger than 32 MiB")
}
