//go:build e2e

package render

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"syncd/internal/app"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// encrypter returns what encrypts a file's content with a key that the test's sops then has.
func encrypter(t *testing.T) func(format, content string, flags ...string) string {
	key := filepath.Join(t.TempDir(), "key")
	run := func(input, program string, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, args...)
		command.Stdin = strings.NewReader(input)
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		return string(out)
	}
	run("", "age-keygen", "-o", key)
	t.Setenv("SOPS_AGE_KEY_FILE", key)
	recipient := strings.TrimSpace(run("", "age-keygen", "-y", key))
	return func(format, content string, flags ...string) string {
		t.Helper()
		return run(content, "sops", slices.Concat(
			[]string{"--config", os.DevNull, "--encrypt", "--age", recipient, "--input-type", format, "--output-type", format}, flags, []string{"/dev/stdin"})...)
	}
}

func TestEveryFormatIsDecryptedUnderAnyName(t *testing.T) {
	encrypt := encrypter(t)
	for format, content := range map[string]string{
		"yaml": "a: hunter2\n", "json": "{\n\t\"a\": \"hunter2\"\n}\n", "dotenv": "a=hunter2\n", "ini": "[s]\na = hunter2\n", "binary": "a is hunter2",
	} {
		encrypted, want := encrypt(format, content), rendered(t, files{"Chart.yaml": chartYAML, "x": content, "templates/a.yaml": showing(`.Files.Get "x" | trim`)})
		if !sops.Written([]byte(encrypted)) || sops.Written([]byte("An example\n```\n"+encrypted+"```\nThat is all\n")) {
			t.Errorf("%s: a file is not told from a page that quotes it", format)
		}
		for _, name := range []string{"x.enc", "x.yaml"} {
			if got := rendered(t, files{"Chart.yaml": chartYAML, name: encrypted, "templates/a.yaml": showing(`.Files.Get "` + name + `" | trim`)}); got != want {
				t.Errorf("%s as %s:\ngot  %s\nwant %s", format, name, got, want)
			}
		}
	}
	twice := files{"kustomization.yaml": "configMapGenerator: [{name: a, files: [x]}]", "x": encrypt("binary", encrypt("yaml", "a: b"))}
	if got := rendered(t, twice); !strings.HasPrefix(got, "x:0: this file was encrypted with SOPS twice") {
		t.Errorf("got %s", got)
	}
}

const podWithEnv = `apiVersion: v1
kind: Pod
metadata: {name: app, labels: {app: app, tier: "1"}}
spec:
  automountServiceAccountToken: true
  containers:
  - name: app
    image: app:1
    env:
`

func TestDecryptedValuesAreListedWhereTheyLand(t *testing.T) {
	encrypt := encrypter(t)
	env := func(values ...string) (text string) {
		for i, value := range values {
			text += "    - name: V" + string(rune('A'+i)) + "\n      value: " + value + "\n"
		}
		return podWithEnv + text
	}
	chart := func(values, template string) files {
		return files{"Chart.yaml": chartYAML, "prod.yaml": values, "templates/a.yaml": template}
	}
	with := func(given files, name, content string) files { given[name] = content; return given }
	for name, tt := range map[string]struct {
		given files
		want  []string
	}{
		"plain, in part": {files{"a.yaml": encrypt("yaml", "# app\n"+env("pw", "'!?'"), "--encrypted-regex", "^value$")}, []string{"!?", "pw"}},
		"plain, whole": {
			files{"a.yaml": encrypt("yaml", "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: {pin: 1234, rate: 0.5, paid: true, x_unencrypted: y1}}")},
			[]string{"0.5", "1234", "true"},
		},
		"plain, binary": {files{"a.yaml": encrypt("binary", configMap("a")+"data: {k: pw}")}, []string{"pw"}},
		"a Secret":      {files{"a.yaml": encrypt("yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {n: note}}, stringData: {k: pw}}")}, []string{"note"}},
		"common values": {chart(encrypt("yaml", "user: app\nshards: 1\ntls: true\n"), env("'{{ .Values.user }}-{{ .Values.shards }}'")), []string{"app-1"}},
		"short, joined and encoded": {
			chart(encrypt("yaml", "pw: x7\nhost_unencrypted: db\n"), env("u{{ .Values.pw }}u", "{{ print `u:` .Values.pw | b64enc }}", "{{ upper .Values.pw }}", "{{ .Values.host_unencrypted }}")),
			[]string{"X7", "dTp4Nw==", "ux7u"},
		},
		"a boolean": {chart(encrypt("yaml", "tls: false\n"), env("'tls={{ .Values.tls }}'", "{{ if .Values.tls }}https{{ else }}http{{ end }}")), []string{"tls=false"}},
		"values with a schema": {
			with(chart(encrypt("yaml", "mode: app\n"), env("{{ .Values.mode }}2")), "values.schema.json", `{"properties": {"mode": {"enum": ["app"]}}}`), []string{"app2"},
		},
		"an object that the value turns on": {
			chart(encrypt("yaml", "pw: x7z\n"), `{{ if eq .Values.pw "x7z" }}`+env("u:{{ .Values.pw }}@db", "{{ b64enc .Values.pw }}")+"{{ end }}"),
			[]string{"1", "VA", "VB", "app", "app:1", "eDd6", "true", "u:x7z@db"},
		},
		"derived behind a condition": {
			chart(encrypt("yaml", "dsn: pg://u:hunter2@db\n"), configMap("a")+"data:\n  mode: x\n"+
				"{{ if hasPrefix `pg://` .Values.dsn }}\n  pw: {{ (urlParse .Values.dsn).userinfo | splitList `:` | last }}\n{{ end }}"),
			[]string{"hunter2"},
		},
		"text that varies into a boolean's spelling": {chart(encrypt("yaml", "a: x\n"), env("{{ upper .Values.a }}1")), []string{"X1"}},
		"derived where other values are refused": {
			chart(encrypt("yaml", "dsn: pg://u:hunter2@db\n"), configMap("a")+"data:\n  mode: x\n"+
				"  pw: {{ regexFind `pg://u:[^@]*` .Values.dsn | required `no password` | trimPrefix `pg://u:` }}"),
			[]string{"hunter2", "x"},
		},
		"a chart's file": {
			with(chart("", env(`{{ (.Files.Get "x" | fromYaml).pw }}`, `{{ .Files.Get "y" | quote }}`)), "x", encrypt("binary", "pw: x7\nuser: app\n")), []string{"x7"},
		},
		"generators": {
			files{
				"kustomization.yaml": "resources: [r.yaml]\nconfigMapGenerator: [{name: c, envs: [e], files: [i]}]\nsecretGenerator: [{name: s, envs: [e]}]",
				"e":                  encrypt("dotenv", "# note\nA=1\nB_unencrypted=app\n"), "i": encrypt("ini", "[s]\nk = v\n"),
				"r.yaml": env("x") + "    envFrom: [{configMapRef: {name: c}}, {secretRef: {name: s}}]\n",
			},
			[]string{"1", "[s]\nk = v\n"},
		},
		"a patch": {
			files{
				"kustomization.yaml": "resources: [r.yaml]\npatches: [{path: p.yaml}]", "r.yaml": env("x", "y1"),
				"p.yaml": encrypt("yaml", env("pw"), "--encrypted-regex", "^value$"),
			},
			[]string{"pw"},
		},
	} {
		s := &Source{Files: source.NewDirectory(source.Options{URL: written(t, tt.given).Dir}), Open: sops.Program{}, Generated: forgetful{}}
		if tt.given["prod.yaml"] != "" {
			s.Settings.Helm.Values = []string{"prod.yaml"}
		}
		var got []string
		for _, file := range loaded(t, s) {
			if file.Problems != nil {
				t.Errorf("%s: %v", name, file.Problems)
			}
			for _, m := range file.Manifests {
				got = append(got, m.Decrypted...)
			}
		}
		if slices.Sort(got); !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
		_ = s.Files.(io.Closer).Close()
	}
}

func TestErrorsHideDecryptedValuesAndNothingElse(t *testing.T) {
	encrypt := encrypter(t)
	values := encrypt("yaml", "# the size\npw: hunter2!x\nphrase: the size is not set\nshort: ab\nport: 70000\n")
	chart := func(template string) files {
		return files{"Chart.yaml": chartYAML, "prod.yaml": values, "templates/a.yaml": template}
	}
	schema := chart("")
	schema["values.schema.json"] = `{"properties": {"pw": {"pattern": "^a$"}}}`
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n"
	for want, given := range map[string]files{
		"Helm: the size is not set":                  chart(`{{ fail "the size is not set" }}`),
		"Helm: cannot use (hidden) here":             chart(`{{ fail (print "cannot use " .Values.pw " here") }}`),
		"Helm: no (hidden) or (hidden)":              chart(`{{ fail (print "no " .Values.short " or " (b64enc .Values.pw)) }}`),
		"Helm: weak: (hidden)":                       chart(`{{ if contains "2" .Values.pw }}{{ fail (print "weak: " .Values.pw) }}{{ end }}`),
		"Helm: as (hidden) or (hidden) here":         chart(`{{ if contains "2" .Values.pw }}{{ fail (print "as " (b64enc .Values.pw) " or " (upper .Values.pw) " here") }}{{ end }}`),
		"'(hidden)' does not match pattern":          schema,
		"port: (hidden) is not between 1 and 65535":  chart(service + "spec: {ports: [{port: {{ .Values.port }}}]}"),
		"spec.type: (hidden) is not one of Cluster":  chart(service + "spec: {type: {{ .Values.short }}, ports: [{port: 80}]}"),
		"data[(hidden)]: (hidden) ":                  chart(configMap("a") + "data: { {{ .Values.pw }}: x }"),
		"a.yaml: Service a: spec.type: (hidden) is":  {"a.yaml": encrypt("yaml", service+"spec: {type: hunter2, ports: [{port: 80}]}")},
		"a.yaml: this file is encrypted with SOPS b": {"a.yaml": values},
	} {
		if got := rendered(t, given); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFluxDecryptsWithTheKeysOfItsSecret(t *testing.T) {
	encrypted := encrypter(t)("yaml", configMap("a")+"data: {password: hunter2}\n", "--encrypted-regex", "^data$")
	key, err := os.ReadFile(os.Getenv("SOPS_AGE_KEY_FILE"))
	if err != nil {
		t.Fatal(err)
	}
	c := fluxCase{files: files{"a.yaml": strings.Replace(encrypted, "name: a", "name: renamed", 1)}} // Flux does not mind such an edit
	follow := func() string {
		return c.follow(t, app.Kustomization, fromSelf+"decryption: {provider: sops, secretRef: {name: keys}}")
	}
	expectFollowed(t, follow(), "renamed", `hidden=["hunter2"]`)

	encrypter(t) // syncd now has another key
	expectFollowed(t, follow(), "refused a.yaml", "Secret ops/keys, which spec.decryption names, does not exist")
	c.declared = secretWith("keys", "ops.agekey", string(key))
	expectFollowed(t, follow(), `hidden=["hunter2"]`)
}
