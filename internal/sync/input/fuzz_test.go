package input

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io/fs"
	"net/url"
	"path"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"syncd/internal/config"
)

// FuzzArchive packs a file for each line, or a link for NAME>TARGET. If the archive is accepted,
// a walk of it finds just those, and each file has the content of its last line, as after tar -x.
func FuzzArchive(f *testing.F) {
	for _, seed := range []string{"c/Chart.yaml\nc/templates/a.yaml\nc/b>templates", "./a\n/b\nc/../d", "../a", "a>a\nb>/etc\nc>../..", "a\n./a", "a\na/b", `a\b`, "a>b\na/c\nb/c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		var packed, unpacked bytes.Buffer
		archive, want := tar.NewWriter(&packed), map[string]string{}
		for i, line := range strings.Split(lines, "\n") {
			name, target, _ := strings.Cut(line, ">")
			header, content := &tar.Header{Name: name, Typeflag: tar.TypeReg, Size: 1}, string(rune('0'+i%64))
			if target != "" {
				header, content = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}, ">"+target
			}
			if archive.WriteHeader(header) != nil {
				return
			}
			_, _ = archive.Write([]byte(content)[:header.Size]) // it has the header's size
			want[zipName(path.Clean(strings.TrimLeft(name, "/")))] = content
		}
		must(t, archive.Close())
		if writeTree(&unpacked, func(add func(Entry) error) error { return walkArchive(&packed, add) }) != nil {
			return
		}
		files, err := newTree(bytes.NewReader(unpacked.Bytes()), int64(unpacked.Len()))
		if err != nil {
			return
		}
		got := map[string]string{}
		must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || entry.IsDir():
			case entry.Type() == fs.ModeSymlink:
				got[name], err = files.ReadLink(name)
				got[name] = ">" + got[name]
				_, _ = fs.Stat(files, name) // it may lead nowhere, but must end
			default:
				var content []byte
				content, err = fs.ReadFile(files, name)
				got[name] = string(content)
			}
			return err
		}))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// FuzzIndex writes an index as Helm does. Whatever its texts, both ways to read one find its releases.
func FuzzIndex(f *testing.F) {
	f.Add("web", "1.2.3", "charts/web-1.2.3.tgz", "A chart")
	f.Add("1", "1.10", "https://example.com/a b#c", "one\n- version: 9\n\n# two\nurls: []\n")
	f.Add("-web", "1", strings.Repeat("long ", 40), strings.Repeat("- long: ", 40))
	f.Add("web", "1", "a", "entries:\n  web:\n  - {version: '1', urls: [a]}")
	f.Fuzz(func(t *testing.T, name, version, address, description string) {
		_, _ = readIndex(strings.NewReader(description)) // any text is read or refused
		if version == "" || !utf8.ValidString(name+" "+version+" "+address) || strings.ContainsAny(name+version+address, "\n\r\u0085\u2028\u2029") || name == "<<" {
			return
		}
		listed := []any{map[string]any{
			"annotations": map[string]string{"version": description}, "dependencies": []any{map[string]string{"version": "0"}},
			"description": description, "digest": "d", "urls": []string{address}, "version": version,
		}}
		index := map[string]any{"apiVersion": "v1", "entries": map[string]any{name: listed, " first": listed, "~last": listed}} //nolint:gocritic // the space sorts it first
		releases := []release{{Version: version, URLs: []string{address}, Digest: "d"}}
		want := map[string][]release{name: releases, " first": releases, "~last": releases} //nolint:gocritic // the space sorts it first
		asJSON, _ := json.Marshal(index)
		asYAML, err := yaml.Marshal(index)
		if err != nil {
			return
		}
		for _, text := range [][]byte{asJSON, asYAML} {
			got, err := readIndex(bytes.NewReader(text))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %q, %v of\n%s", got, err, text)
			}
		}
		got, err := scanIndex(bytes.NewReader(asYAML))
		if err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("the scan found %q in\n%s", got, asYAML)
		}
	})
}

// FuzzRoute checks, by net/url's reading of where a URL leads, that it gets no login and no folder but its own.
func FuzzRoute(f *testing.F) {
	for _, seed := range []string{
		"https://a.example/ops/web.tgz", "https://A.example:443/ops.git/info/refs", "https://a.example/ops/%2e%2e/x", "https://a.example@b.example/ops/",
		"https://disk.example/a/b", "git@disk.example:a/b", "oci://b.example/c:1", "oci://../c", "/srv/other", "file:///srv/mirror/../a",
	} {
		f.Add(seed)
	}
	routing := newRules(&config.Config{
		Credentials: []config.Credential{{URL: "https://a.example/ops/", Remote: config.Remote{Username: "deploy"}}},
		Mirrors: []config.Mirror{
			{From: "https://disk.example/", To: "/srv/mirror"}, {From: "git@disk.example:", To: "/srv/mirror"},
			{From: "oci://", To: "oci://cache.example/all/"}, {From: "http://", To: "https://a.example/ops/plain/"},
		},
	})
	within := func(folder, name string) bool { return strings.HasPrefix(path.Clean(name)+"/", folder+"/") }
	f.Fuzz(func(t *testing.T, text string) {
		if redacted := Redact("https://deploy:" + secret + text + "@a.example/ops?token=" + secret); strings.Contains(redacted, secret) {
			t.Errorf("redacted to %s", redacted)
		}
		route, err := routing.route(text)
		if err != nil {
			return
		}
		if route.Local && !within("/srv/mirror", route.URL) {
			t.Errorf("it reads %s", route.URL)
		}
		contacted, err := url.Parse(route.URL)
		if err != nil || !strings.Contains(route.URL, "://") { // oci:a is git's way to name the host oci
			return
		}
		if route.Remote.Username != "" && (contacted.Scheme != "https" || contacted.Host != "a.example" || !within("/ops", contacted.Path)) {
			t.Errorf("the login goes to %s", route.URL)
		}
		if contacted.Scheme == "oci" && (contacted.Host != "cache.example" || !within("/all", contacted.Path)) {
			t.Errorf("%s is not in the mirror", route.URL)
		}
	})
}
