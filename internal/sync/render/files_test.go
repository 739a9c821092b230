package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"strings"
	"testing"
)

const (
	pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 4096\n"
	// noKey is ciphertext that nothing can decrypt.
	noKey = "token: ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]\n"
)

// packed returns a chart's archive.
func packed(t *testing.T, given files) string {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipper)
	for name, content := range given {
		if err := archive.WriteHeader(&tar.Header{Name: "sub/" + name, Size: int64(len(content)), Mode: 0o644}); err != nil {
			t.Fatal(err)
		}
		_, _ = archive.Write([]byte(content)) // Close reports it
	}
	if archive.Close() != nil || zipper.Close() != nil {
		t.Fatal("the archive was not written")
	}
	return out.String()
}

const subchartYAML = "apiVersion: v2\nname: sub\nversion: 1.0.0\n"

func showing(code string) string {
	return configMap("a") + "data:\n  k: {{ " + code + " | toString | quote }}\n"
}

func TestAPlaceholderThatIsReadIsRefused(t *testing.T) {
	for content, reason := range map[string]string{pointer: ":0: this is a Git LFS pointer", noKey: ":0: this file holds SOPS ciphertext"} {
		check := func(file string, given files) {
			t.Helper()
			if got := rendered(t, given); !strings.HasPrefix(got, file+reason) {
				t.Errorf("%q\ngot  %s\nwant %s", given, got, file+reason)
			}
		}
		for _, kustomization := range []string{
			"configMapGenerator: [{name: a, files: [x]}]", "secretGenerator: [{name: a, envs: [x]}]", "resources: [x]", "patches: [{path: x}]", "transformers: [x]",
		} {
			check("x", files{"kustomization.yaml": kustomization, "x": content})
		}
		for _, code := range []string{
			`.Files.Get "files/x"`, `.Files.GetBytes "files/x"`, `.Files.Lines "files/x"`, `index .Files "files/x"`, `(.Files.Glob "files/*").AsConfig`,
			`(.Files.Glob "**").AsSecrets`, `(.Files.Get "files/x" | fromYaml).absent`, `tpl "{{ .Files.Get \"files/x\" | len }}" .`,
			`(deepCopy .).Files.Get "files/x"`, `.Files.Glob "files/*" | toYaml | sha256sum`, `range $_, $b := .Files }}{{ $b }}{{ end }}{{ 1`,
		} {
			check("files/x", files{"Chart.yaml": chartYAML, "files/x": content, "templates/a.yaml": showing(code)})
		}
		for _, name := range []string{"values.yaml", "prod.yaml", "templates/b.yaml", "crds/b.yaml", "charts/sub.tgz"} {
			check(name, files{"Chart.yaml": chartYAML, name: content})
		}
		sub := files{"Chart.yaml": subchartYAML, "files/x": content}
		check("charts/sub/files/x", files{"Chart.yaml": chartYAML, "charts/sub.tgz": packed(t, sub), "templates/a.yaml": showing(`.Subcharts.sub.Files.Get "files/x"`)})
		sub["templates/a.yaml"] = showing(`.Files.Get "files/x"`)
		check("charts/sub/files/x", files{"Chart.yaml": chartYAML, "charts/sub.tgz": packed(t, sub)})
		check("charts/sub.tgz/values.yaml", files{"Chart.yaml": chartYAML, "charts/sub.tgz": packed(t, files{"Chart.yaml": subchartYAML, "values.yaml": content})})
	}
}

// The chart gives the same with Helm's own .Files as with the one that takes its place.
func TestAPlaceholderThatNothingReadsChangesNothing(t *testing.T) {
	chart := files{
		"Chart.yaml": chartYAML + "dependencies: [{name: sub, version: 1.0.0, condition: wanted}]\n", "values.yaml": "wanted: false", "charts/sub/Chart.yaml": subchartYAML,
		"files/a.txt": "one\ntwo\n", "files/deep/b.txt": "three", "files/empty": "",
		"templates/_h.tpl": `{{ define "h" }}{{ .Files.Get "files/a.txt" }}{{ end }}`, "templates/_plain.txt": "plain",
		"templates/a.yaml": showing(`list (.Files.Get "none") (.Files.GetBytes "files/a.txt") (.Files.Lines "files/a.txt") (.Files.Lines "files/empty")` +
			` (.Files.Glob "files/*").AsConfig (.Files.Glob "files/**.txt").AsSecrets (.Files.Glob "none").AsConfig (len (.Files.Glob "files/*"))` +
			` (include "h" .) (include "h" (deepCopy .)) (include "c/templates/_plain.txt" nil) (include "c/templates/_plain.txt" "x") (.Files.Glob "files/*" | toJson)`),
	}
	want := rendered(t, chart)
	if !strings.Contains(want, "dGhyZWU=") {
		t.Fatalf("got %s", want)
	}
	for _, content := range []string{pointer, noKey} {
		given := maps.Clone(chart)
		for _, name := range []string{"geo.mmdb", "envs/prod/values.yaml", "docs/templates/x", "crds/logo.png", "charts/sub/templates/off.yaml"} {
			given[name] = content
		}
		if got := rendered(t, given); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if got := rendered(t, files{"kustomization.yaml": "resources: [r.yaml]", "r.yaml": configMap("a"), "other.yaml": content}); !strings.Contains(got, `"name":"a"`) {
			t.Errorf("got %s", got)
		}
	}
}

func TestOriginsAreNotCopied(t *testing.T) {
	const want = `{"apiVersion":"example.com/v1","kind":"Thing","metadata":{"annotations":{"team":"x"},"name":"a","namespace":"default"},"spec":{"copy":{`
	given := files{
		"r.yaml": "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a, annotations: {team: x}}}",
		"kustomization.yaml": "resources: [r.yaml]\nreplacements:\n- source: {kind: Thing, fieldPath: metadata.annotations}\n" +
			"  targets: [{select: {kind: Thing}, fieldPaths: [spec.copy], options: {create: true}}]",
	}
	if got := rendered(t, given); !strings.HasPrefix(got, want) || strings.Contains(got, originKey) {
		t.Errorf("got %s", got)
	}
	given["kustomization.yaml"] += "\nbuildMetadata: [originAnnotations]"
	if got := rendered(t, given); !strings.Contains(got, originKey) {
		t.Errorf("asked for, got %s", got)
	}
}

func TestHidingLeavesErrorsReadable(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n# the size is not a secret\nstringData:\n  motto: the cache is not hunter2\n  user: admin\n"
	for want, given := range map[string]files{
		"Chart.yaml:4: the dependency cache 1.0.0 is not in charts/": {
			"Chart.yaml": chartYAML + "dependencies: [{name: cache, version: 1.0.0}]", "values.yaml": "# If the dependency is not in charts:\n#   kind: Secret\n",
		},
		"Helm: the size is not set": {"Chart.yaml": chartYAML, "templates/s.yaml": secret, "templates/a.yaml": `{{ fail "the size is not set" }}`},
		`Helm: no "(hidden)" for (hidden), (hidden)`: {
			"Chart.yaml": chartYAML, "templates/s.yaml": secret, "templates/a.yaml": `{{ fail "no \"cache\" for admin, hunter2" }}`,
		},
	} {
		if got := rendered(t, given); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
