package source

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func write(t testing.TB, dir, path, content string) {
	t.Helper()
	path = filepath.Join(dir, path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// awaitHint makes a change and waits for a hint that no earlier change can have caused.
func awaitHint(t *testing.T, s anySource, change func()) *Snapshot {
	t.Helper()
	hints := s.(*Directory).Changed()
	select {
	case <-hints:
	case <-time.After(2 * quietPeriod):
	}
	change()
	select {
	case <-hints:
	case <-time.After(30 * time.Second):
		t.Fatal("no hint of the change")
	}
	return look(t, s)
}

func TestEditInProgressIsNotRead(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(string) error{
		"renamed away": func(path string) error { return os.Rename(path, path+"~") },
		"truncated":    func(path string) error { return os.Truncate(path, 0) },
		"root removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "repo")
			write(t, dir, "web.yaml", "1")
			s := open(t, Options{URL: dir})
			look(t, s)
			s.(*Directory).quiet = time.Second // a busy machine may stretch the 20 ms
			must(t, begin(filepath.Join(dir, "web.yaml")))
			time.AfterFunc(20*time.Millisecond, func() { write(t, dir, "web.yaml", "2") })
			wantFiles(t, look(t, s), files{"web.yaml": "2"})
		})
	}
}

func TestCheckoutIsAwaitedUpToALimit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, ".git/index.lock", "")
	write(t, dir, "prod/a.yaml", "1")
	s := open(t, Options{URL: filepath.Join(dir, "prod")})
	s.(*Directory).limit = time.Minute // a busy machine may take the usual one to write the file
	time.AfterFunc(4*quietPeriod, func() {
		write(t, dir, "prod/b.yaml", "1")
		must(t, os.Remove(filepath.Join(dir, ".git/index.lock")))
	})
	wantFiles(t, look(t, s), files{"a.yaml": "1", "b.yaml": "1"})

	s.(*Directory).limit = quietPeriod
	write(t, dir, ".git/index.lock", "")
	write(t, dir, "prod/b.yaml", "2")
	wantFiles(t, look(t, s), files{"a.yaml": "1", "b.yaml": "2"})
}

func TestEditWithSameSizeAndTime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, Options{URL: dir})
	s.(*Directory).quiet = 0
	for i := range 200 {
		content := strconv.Itoa(i % 10)
		write(t, dir, "a.yaml", content)
		must(t, os.Chtimes(filepath.Join(dir, "a.yaml"), time.Unix(1, 0), time.Unix(1, 0)))
		wantFiles(t, look(t, s), files{"a.yaml": content})
	}
}

func TestRevisionDependsOnContentOnly(t *testing.T) {
	t.Parallel()
	a, b := t.TempDir(), t.TempDir()
	write(t, a, "x/a.yaml", "1")
	write(t, b, "x/a.yaml", "1")
	write(t, b, "docs/deep/README.md", "")
	write(t, b, "state/a.json", "")
	first := look(t, open(t, Options{URL: a}))
	second := look(t, open(t, Options{URL: b, Skip: []string{filepath.Join(b, "state")}}))
	if first.Revision.ID != second.Revision.ID || len(first.Revision.ID) != 40 {
		t.Errorf("revisions are %s and %s", first.Revision.ID, second.Revision.ID)
	}
	write(t, a, "x/a.yaml", "2")
	listed, _ := first.Changes(nil)
	if _, err := first.Read(listed[0]); !errors.Is(err, ErrChanged) {
		t.Errorf("reading an edited file: %v", err)
	}
}

func TestWatchFollowsFolders(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "not", "yet")
	s := open(t, Options{URL: dir})
	wantError(t, s, "does not exist")
	awaitHint(t, s, func() { write(t, dir, "z/deep/a.yaml", "1") })
	awaitHint(t, s, func() { must(t, os.Rename(filepath.Join(dir, "z"), filepath.Join(dir, "b"))) })
	awaitHint(t, s, func() { write(t, dir, "b/deep/a.yaml", "2") })
	awaitHint(t, s, func() {
		must(t, os.RemoveAll(dir))
		write(t, dir, "b/deep/a.yaml", "3")
	})
	wantFiles(t, awaitHint(t, s, func() { write(t, dir, "b/deep/a.yaml", "4") }), files{"b/deep/a.yaml": "4"})
}

func TestConfigMapVolume(t *testing.T) {
	t.Parallel()
	for _, url := range []string{".", "web.yaml"} {
		dir := t.TempDir()
		swap := func(version string) {
			write(t, dir, "..v"+version+"/web.yaml", version)
			must(t, os.Symlink("..v"+version, filepath.Join(dir, "..data_tmp")))
			must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		}
		swap("1")
		must(t, os.Symlink("..data/web.yaml", filepath.Join(dir, "web.yaml")))
		s := open(t, Options{URL: filepath.Join(dir, url)})
		wantFiles(t, look(t, s), files{"web.yaml": "1"})
		wantFiles(t, awaitHint(t, s, func() { swap("2") }), files{"web.yaml": "2"})
	}
}

func TestAbsoluteLinksAndFIFOs(t *testing.T) {
	t.Parallel()
	dir, outside := t.TempDir(), t.TempDir()
	write(t, dir, "a.yaml", "1")
	write(t, outside, "program", "")
	must(t, os.Symlink(filepath.Join(dir, "a.yaml"), filepath.Join(dir, "b.yaml")))
	must(t, os.Symlink(filepath.Join(outside, "program"), filepath.Join(dir, "python")))
	must(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	s := open(t, Options{URL: dir})
	wantFiles(t, look(t, s), files{"a.yaml": "1", "b.yaml": "1"})

	must(t, unix.Mkfifo(filepath.Join(dir, "pipe.yaml"), 0o600))
	wantError(t, s, "pipe.yaml: not a regular file")
	wantError(t, open(t, Options{URL: filepath.Join(dir, "pipe.yaml")}), "pipe.yaml: not a regular file")
}
