package input

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"syncd/internal/config"
	"syncd/internal/inputtest"
)

func TestVersionsAreChosenAlikeInBothKindsOfRepository(t *testing.T) {
	repo, registry := inputtest.NewRepository(t), inputtest.NewRegistry(t)
	for _, version := range []string{"1.2.0", "1.10.0", "1.9.0", "2.0.0-rc.1", "0.5.0+build.7", "v0.6.0"} {
		repo.AddChart("web", version, nil)
		registry.PushChart("charts", "web", version, nil)
	}
	s := start(t, "", repo.URL, registry.URL)
	for _, url := range []string{repo.URL, repo.URL + "/", registry.URL + "/charts"} {
		for wanted, want := range map[string]string{
			"": "1.10.0", "*": "1.10.0", "1.2.0": "1.2.0", "1.2": "1.2.0", "~1.9": "1.9.0", ">=1.0.0 <1.10.0": "1.9.0",
			">=1.0.0-0": "2.0.0-rc.1", "2.0.0-rc.1": "2.0.0-rc.1", "0.5.0+build.7": "0.5.0+build.7", "0.5.x": "0.5.0+build.7", "0.6.x": "v0.6.0",
		} {
			pin := s.resolve(Ref{Kind: Chart, URL: url, Name: "web", Version: wanted})
			equal(t, url+" "+wanted, pin.Resolved, want)
			archive, err := s.Read(pin)
			must(t, err)
			equal(t, "its archive", inputtest.Digest(archive), inputtest.Digest(inputtest.Chart(t, "web", want, nil)))
		}
		for _, wanted := range []string{"3.0.0", "^2"} {
			s.refuse(Ref{Kind: Chart, URL: url, Name: "web", Version: wanted}, "chart web of "+url, "no version matches", "the newest are 2.0.0-rc.1, 1.10.0, 1.9.0")
		}
	}
	s.refuse(Ref{Kind: Chart, URL: repo.URL, Name: "wbe"}, "no such chart", "it has web")
	s.refuse(Ref{Kind: Chart, URL: registry.URL + "/charts", Name: "wbe", Version: "1.2.0"}, "404", "check the URL")
}

func TestWhatAnIndexLists(t *testing.T) {
	repo, other, registry := inputtest.NewRepository(t), inputtest.NewRepository(t), inputtest.NewRegistry(t)
	archive := inputtest.Chart(t, "web", "1.0.0", map[string]string{"values.yaml": "a: 1"})
	digest := inputtest.Digest(archive)
	registry.PushChart("charts", "web", "1.0.0", map[string]string{"values.yaml": "a: 1"})
	other.Put("web.tgz", archive)
	repo.Put("top.tgz", archive)
	repo.Put("stable/web.tgz", archive)
	repo.Put("stable/swapped.tgz", inputtest.Chart(t, "web", "6.6.6", nil))
	repo.Put("stable/page.tgz", []byte("<html>Sign in</html>"))
	index := "apiVersion: v1\nentries:\n"
	for name, listed := range map[string][2]string{
		"relative": {"web.tgz", digest[7:]}, "rooted": {"/top.tgz", digest}, "above": {"../top.tgz", ""},
		"absolute": {"https://downloads.example.com/web.tgz", digest[7:]}, "registry": {registry.URL + "/charts/web:1.0.0", ""},
		"swapped": {"swapped.tgz", digest[7:]}, "page": {"page.tgz", ""}, "local": {"file://" + t.TempDir() + "/web.tgz", ""},
	} {
		index += fmt.Sprintf("  %s:\n  - version: 1.0.0\n    digest: %q\n    urls:\n    - %s\n", name, listed[1], listed[0])
	}
	repo.Put("stable/index.yaml", []byte(index))
	repo.Put("page/index.yaml", []byte("<html>Sign in</html>"))
	s := start(t, "", registry.URL)
	// Every other URL leads to the first server too, so that no mistake can leave this machine.
	s.Configure([]config.Mirror{
		{From: "https://charts.example.com/", To: repo.URL + "/stable/"}, {From: "https://downloads.example.com", To: other.URL}, {From: "https://", To: repo.URL + "/none/"},
	}, nil)
	const url = "https://charts.example.com"
	for _, name := range []string{"relative", "rooted", "above", "absolute", "registry"} {
		pin := s.resolve(Ref{Kind: Chart, URL: url, Name: name, Version: "1.0.0"})
		equal(t, name, pin, Pin{Ref{Kind: Chart, URL: url, Name: name, Version: "1.0.0"}, "1.0.0", digest})
		files, err := s.Files(pin)
		must(t, err)
		values, err := fs.ReadFile(files, "web/values.yaml")
		must(t, err)
		equal(t, "its values", string(values), "a: 1")
	}
	equal(t, "an archive by its URL", s.resolve(Ref{Kind: Chart, URL: url + "/web.tgz"}).Digest, digest)
	equal(t, "requests for the index", repo.Requests("index.yaml"), 1)
	s.refuse(Ref{Kind: Chart, URL: url, Name: "swapped"}, url, "mirrored at "+repo.URL, "wrong digest", "should be "+digest)
	s.refuse(Ref{Kind: Chart, URL: url, Name: "page"}, "not a tar archive")
	s.refuse(Ref{Kind: Chart, URL: url, Name: "local"}, "can't read this machine's files")
	s.refuse(Ref{Kind: Chart, URL: repo.URL + "/page", Name: "web"}, "not the index of a Helm repository")
}

func TestAnUnchangedIndexIsNotSentAgain(t *testing.T) {
	sent, dir := 0, t.TempDir()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		const written = "Mon, 01 Jan 2024 00:00:00 GMT"
		switch {
		case r.URL.Path == "/web.tgz":
			w.Header().Set("Content-Encoding", "gzip") // as some servers say of any .tgz
			_, _ = w.Write(inputtest.Chart(t, "web", "1.0.0", nil))
		case r.Header.Get("If-Modified-Since") == written:
			w.WriteHeader(http.StatusNotModified)
		default:
			sent++
			w.Header().Set("Last-Modified", written)
			fmt.Fprint(w, `{"entries": {"web": [{"version": "1.0.0", "urls": ["web.tgz"]}]}}`)
		}
	})
	for range 2 {
		s := start(t, dir, url)
		for range 2 {
			s.Refresh()
			equal(t, "digest", s.resolve(Ref{Kind: Chart, URL: url, Name: "web"}).Digest, inputtest.Digest(inputtest.Chart(t, "web", "1.0.0", nil)))
		}
	}
	equal(t, "times sent", sent, 1)
}

func TestAServerThatIsGone(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	registry := "oci://" + server.Listener.Addr().String()
	s := start(t, "", server.URL)
	for _, url := range []string{server.URL, registry + "/charts"} {
		pin := s.refuse(Ref{Kind: Chart, URL: url, Name: "web", Version: "1.0.0"}, url, "can't be reached", "connection refused", "[[mirror]]")
		equal(t, "the Pin", pin, Pin{})
	}
}

func TestIndexLayouts(t *testing.T) {
	want := map[string][]release{"web": {{"1.10", []string{"a.tgz"}, "123"}, {"2.0.0", []string{"b.tgz"}, ""}}}
	helm := `apiVersion: v1
entries:
  web:
  - annotations:
      changes: |
        - version: 9.9.9
        urls:
    dependencies:
    - name: common
      version: 8.8.8
    description: 'a long text
      version: that goes on'

    digest: 123
    urls:
    - a.tgz
    version: 1.10
  # a comment
  - version: "2.0.0"
    urls: [b.tgz]
  - version: 3.0.0
generated: "2024-01-01T00:00:00Z"
`
	for name, test := range map[string]struct {
		text    string
		scanned bool
	}{
		"Helm's":   {helm, true},
		"Windows":  {"\uFEFF---\r\n" + strings.ReplaceAll(helm, "\n", "\r\n"), true},
		"indented": {"entries:\n    \"web\":\n        -   urls:\n                - a.tgz\n            version: '1.10'\n            digest: >-\n                123\n        -   version: 2.0.0\n            urls:\n                - b.tgz\n", true},
		"flow":     {"entries:\n  web:\n  - {version: '1.10', urls: [a.tgz], digest: '123'}\n  - {version: 2.0.0, urls: [b.tgz]}\n", false},
		"aliases":  {"b: &b [b.tgz]\n" + strings.Replace(helm, "[b.tgz]", "*b", 1), false},
		"JSON":     {` { "serverInfo": {}, "entries": {"none": null, "web": [{"version":"1.10","urls":["a.tgz"],"digest":"123"}, null, {"version":"2.0.0","urls":["b.tgz"]}]}}`, false},
	} {
		got, err := readIndex(strings.NewReader(test.text))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		scanned, err := scanIndex(strings.NewReader(test.text))
		equal(t, name+" is read a release at a time", err == nil && scanned != nil, test.scanned)
	}
	_, err := readIndex(strings.NewReader(`{"entries": {"web": [`))
	wantError(t, err, "reading index.yaml")
}

func TestALargeIndexIsNeverInMemory(t *testing.T) {
	notes := strings.Repeat("x", 60)
	for name, form := range map[string][3]string{
		"YAML": {"entries:\n  web:\n", "  - description: |\n" + strings.Repeat("      "+notes+"\n", 70) + "    urls:\n    - web.tgz\n    version: 1.0.%d\n", ""},
		"JSON": {`{"entries":{"web":[`, `{"description":"` + strings.Repeat(notes, 80) + `","urls":["web.tgz"],"version":"1.0.%d"},`, "null]}}"},
	} {
		heap := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		const releases = 11_000 // over 50 MB
		before, grown := heap(), 0
		reader, writer := io.Pipe()
		go func() {
			fmt.Fprint(writer, form[0])
			for i := range releases {
				fmt.Fprintf(writer, form[1], i)
			}
			grown = heap() - before
			fmt.Fprint(writer, form[2])
			writer.Close()
		}()
		charts, err := readIndex(reader)
		must(t, err)
		equal(t, name+" releases", len(charts["web"]), releases)
		if grown > 15<<20 {
			t.Errorf("%s: the heap grew by %d MiB", name, grown>>20)
		}
	}
}
