package sync_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// chart commits files of a chart that is the whole source, and syncs.
func (w *world) chart(want api.State, files ...string) api.Result {
	w.Helper()
	w.commit(append(files, "Chart.yaml", chartFile)...)
	return w.sync(api.SyncRequest{}, want)
}

func (w *world) secretValue(name, key string) string {
	w.Helper()
	secret := w.View().Store.Get(object.Secret.Key("default", name))
	if secret == nil {
		w.Fatalf("there is no Secret %s", name)
		return ""
	}
	return string(secret.Decode().(*corev1.Secret).Data[key])
}

func secret(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData:\n  %s\n", name, data)
}

func (w *world) create(manifest string) {
	w.Helper()
	w.override(api.Edit{Action: api.Create, Manifest: manifest})
}

var releaseFacts = configMap("facts", `is: "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}"`)

func TestAReleaseMovesOnlyWithItsChartAndValues(t *testing.T) {
	w := newWorld(t)
	upgrade := "{{ if .Release.IsUpgrade }}" + helmJob("migrate", "pre-upgrade", 0) + "{{ end }}"
	w.chart(api.Synced, "templates/a.yaml", releaseFacts, "templates/b.yaml", upgrade, "values.yaml", "k: a")
	w.chart(api.Synced, "README.md", "text", "values.yaml", "k: a # a comment")
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", ".data.is", "1 true false")
	w.expectStarted("")

	w.chart(api.Refused, "templates/c.yaml", "{apiVersion: v1, kind: Nothing}") // what never began to land has no number
	w.chart(api.Synced, "templates/c.yaml", "", "values.yaml", "k: b")
	w.expect("ConfigMap", ".data.is", "2 false true")
	w.chart(api.Synced, "values.yaml", "k: a")
	w.expect("ConfigMap", ".data.is", "3 false true")
	w.expectStarted("migrate migrate")
}

func TestAReleaseIsAnInstallUntilOneHasLanded(t *testing.T) {
	w := newHookWorld(t)
	w.chart(api.Waiting, "templates/a.yaml", releaseFacts, "templates/b.yaml", helmJob("seed", "pre-install", 0))
	w.endJob("seed", false)
	w.runUntil(api.Failed, "seed")
	w.chart(api.Waiting, "values.yaml", "fixed: true")
	w.endJob("seed", true)
	w.runUntil(api.Synced, "")
	w.expect("ConfigMap", ".data.is", "2 true false")
}

func TestLookupFollowsOtherObjectsAndHidesSecrets(t *testing.T) {
	w := newWorld(t)
	w.chart(api.Synced, "templates/a.yaml", configMap("app", `plain: "{{ dig "data" "k" "none" (lookup "v1" "ConfigMap" "default" "shared") }}",
  url: "db://{{ dig "data" "pw" "" (lookup "v1" "Secret" "default" "db") | b64dec | upper }}@db", count: "{{ len (lookup "v1" "Secret" "" "").items }}"`))
	w.expect("ConfigMap/app", ".data.plain", "none")
	w.create(configMap("shared", "k: found"))
	w.create(secret("db", "pw: hunter2hunter2"))
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap/app", ".data.plain", "found")
	w.expect("ConfigMap/app", ".data.url", object.Hidden)
	history, err := w.History(api.Selection{}, 0, 100)
	w.must(err)
	entry, err := w.HistoryEntry(history.Items[0].ID)
	w.must(err)
	if shown, _ := json.Marshal(entry); !bytes.Contains(shown, []byte("data.url")) || bytes.Contains(shown, []byte("HUNTER2")) {
		t.Errorf("the history shows %s", shown)
	}
}

func TestAChartDoesNotTakeAwayWhatItMadeForLackOfIt(t *testing.T) {
	w := newWorld(t)
	w.chart(api.Synced,
		"templates/a.yaml", `{{ if not (lookup "v1" "Secret" "default" "once") }}`+secret("once", "k: v")+"{{ end }}",
		"templates/b.yaml", `{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}`+gadgetCRD+"{{ end }}")
	for range 2 {
		w.sync(api.SyncRequest{}, api.Synced)
		w.expect("Secret", names, "once")
		w.expect("CustomResourceDefinition", names, "gadgets.example.com")
		w.restart()
	}
}

const gadgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`

func TestATemplateAppearsWithItsAPI(t *testing.T) {
	w := newWorld(t, withApps)
	chartWith := func(name string) []string {
		gadget := `{{ if .Capabilities.APIVersions.Has "example.com/v1/Gadget" }}{apiVersion: example.com/v1, kind: Gadget, metadata: {name: ` + name + `}}{{ end }}`
		return []string{"apps/" + name + "/Chart.yaml", chartFile, "apps/" + name + "/templates/a.yaml", stream(configMap(name, ""), gadget)}
	}
	w.commit(chartWith("early")...)
	w.sync(api.SyncRequest{}, api.Synced)
	w.commit(append(chartWith("new"), "apps/operator/crd.yaml", gadgetCRD)...)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("Gadget", names, "early new")
	if history := w.historyOf("new"); len(history) != 1 {
		t.Errorf("the chart that came with the CRD landed %d times", len(history))
	}
}

func TestAGeneratedValueNeverMovesToAnotherField(t *testing.T) {
	const helper = `{{ define "pw" }}{{ randAlphaNum 16 }}{{ end }}`
	checksum := configMap("sum", `sum: "{{ include (print $.Template.BasePath "/a.yaml") . | sha256sum }}"`)
	inFile := func(pattern string) func(*world, string) string {
		return func(w *world, user string) string {
			return regexp.MustCompile(fmt.Sprintf(pattern, user)).FindStringSubmatch(w.secretValue("db", "file"))[1]
		}
	}
	for name, c := range map[string]struct {
		template string
		read     func(w *world, user string) string
	}{
		"keys": {secret("db", `{{ range .Values.users }}`+"\n  "+`{{ . }}: {{ include "pw" . }}{{ end }}`), func(w *world, user string) string { return w.secretValue("db", user) }},
		"hashed": {secret("db", `{{ range .Values.users }}`+"\n  "+`{{ . }}: x{{ randAlpha 5 | sha256sum }}{{ end }}`),
			func(w *world, user string) string { return w.secretValue("db", user) }},
		"objects":   {"{{ range .Values.users }}\n---\n" + secret("{{ . }}", "pw: {{ randAlphaNum 16 }}") + "{{ end }}", func(w *world, user string) string { return w.secretValue(user, "pw") }},
		"lines":     {secret("db", "file: |{{ range .Values.users }}\n    {{ . }}={{ randAlphaNum 16 }}{{ end }}"), inFile(`\b%s=(\w+)`)},
		"one line":  {secret("db", "file: '{{ range .Values.users }}{{ . }}={{ randAlphaNum 16 }},{{ end }}'"), inFile(`\b%s=(\w+)`)},
		"items":     {secret("db", "file: |\n    users:{{ range .Values.users }}\n    - name: {{ . }}\n      password: {{ randAlphaNum 16 }}{{ end }}"), inFile(`name: %s\s+password: (\w+)`)},
		"name last": {secret("db", "file: |{{ range .Values.users }}\n    - password: {{ randAlphaNum 16 }}\n      name: {{ . }}{{ end }}"), inFile(`password: (\w+)\s+name: %s`)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.chart(api.Synced, "templates/_h.tpl", helper, "templates/a.yaml", c.template, "templates/b.yaml", stream(append(configMaps(3), checksum)...), "values.yaml", "users: [web, db]")
			passwords := map[string]string{"web": c.read(w, "web"), "db": c.read(w, "db")}
			for _, users := range [][]string{{"cache", "web", "db"}, {"db", "queue"}, {"db"}, {"db", "web", "cache"}} {
				w.restart()
				if changes := w.sync(api.SyncRequest{}, api.Synced).Changes; len(changes) > 0 {
					t.Fatalf("a restart changed %v", changes)
				}
				w.chart(api.Synced, "values.yaml", "users: ["+strings.Join(users, ", ")+"]")
				for _, user := range users {
					got := c.read(w, user)
					for other, password := range passwords {
						if got == password != (other == user) {
							t.Fatalf("with %s, %s has %s, and the passwords were %v", users, user, got, passwords)
						}
					}
					passwords[user] = got
				}
			}
		})
	}
}

func TestAHelpersPasswordStaysWhenItsSecretIsRenamed(t *testing.T) {
	w := newWorld(t)
	w.chart(api.Synced, "templates/_h.tpl", `{{ define "pw" }}{{ randAlphaNum 16 }}{{ end }}`,
		"templates/a.yaml", secret("{{ .Values.name }}", `pw: {{ include "pw" . }}`), "values.yaml", "name: old")
	before := w.secretValue("old", "pw")
	w.chart(api.Synced, "values.yaml", "name: new")
	if after := w.secretValue("new", "pw"); after != before {
		t.Errorf("the password was %s, and is %s", before, after)
	}
}

func TestAJobWithARandomNameGetsANewOneAtEachUpgrade(t *testing.T) {
	for _, suffix := range []string{"{{ randAlphaNum 5 | lower }}", "{{ now.UnixNano }}"} {
		t.Run(suffix, func(t *testing.T) {
			w := newWorld(t)
			w.chart(api.Synced, "templates/a.yaml", hookJob(`name: "job-`+suffix+`"`, "", "{{ .Values.image }}"), "templates/b.yaml", secret("db", "pw: {{ randAlpha 16 }}"), "values.yaml", "image: a")
			first, password := w.get("Job", names), w.secretValue("db", "pw")
			w.restart()
			w.chart(api.Synced, "README.md", "text")
			w.expect("Job", names, first)
			w.chart(api.Synced, "values.yaml", "image: b")
			if second := w.get("Job", names); second == first || strings.Contains(second, " ") || w.secretValue("db", "pw") != password {
				t.Errorf("the Jobs were %s and then %s", first, second)
			}
		})
	}
}

// helmsRecord is the Secret in which Helm keeps a revision of the release of a chart with one template.
func helmsRecord(number int, template string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipped).Encode(object.Tree{
		"namespace": "default", "version": number, "info": object.Tree{"status": "deployed"},
		"chart": object.Tree{"metadata": object.Tree{"name": "any", "version": "1.0.0"}, "templates": []any{object.Tree{"name": "templates/a.yaml", "data": []byte(template)}}},
	})
	_ = zipped.Close()
	return secret(fmt.Sprint("sh.helm.release.v1.any.v", number), "release: "+base64.StdEncoding.EncodeToString(packed.Bytes()))
}

func TestTakingOverAReleaseChangesNothing(t *testing.T) {
	w := newWorld(t)
	template := stream(releaseFacts, secret("db", `url: "db://app:{{ randAlphaNum 16 }}@db"`), helmJob("seed", "pre-install,pre-upgrade", 0))
	w.create(helmsRecord(9, "an earlier template"))
	w.create(helmsRecord(10, template))
	w.create(configMap("facts", `is: "10 false true"`))
	w.create(secret("db", `url: "db://app:as-helm-left-it@db"`))
	w.chart(api.Synced, "templates/a.yaml", template)
	w.expect("ConfigMap", ".data.is", "10 false true")
	w.expectStarted("")
	w.chart(api.Synced, "values.yaml", "k: v")
	w.expect("ConfigMap", ".data.is", "11 false true")
	if url := w.secretValue("db", "url"); url != "db://app:as-helm-left-it@db" {
		t.Errorf("the URL is %s", url)
	}
}

func TestATakeoverIsHeldIfAGeneratedValueCannotStay(t *testing.T) {
	w := newWorld(t)
	w.create(secret("db", "hash: as-helm-left-it"))
	w.mentions(w.chart(api.Held, "templates/a.yaml", secret("db", "hash: x{{ randAlphaNum 16 | sha256sum }}")).Errors, "templates/a.yaml", "Secret db", "data.hash")
	w.restart()
	w.sync(api.SyncRequest{}, api.Held)
	w.sync(api.SyncRequest{Confirm: true}, api.Synced)
	w.chart(api.Synced, "README.md", "text")
}

func TestASecretsValueStaysHiddenThroughASecondLookup(t *testing.T) {
	w := newWorld(t, withApps)
	w.create(secret("db", "pw: hunter2hunter2"))
	for _, c := range [][2]string{{"a", `(lookup "" "Secret" "default" "db").data.pw | b64dec`}, {"b", `(lookup "v1" "ConfigMap" "default" "a").data.k | upper`}} {
		w.commit("apps/"+c[0]+"/Chart.yaml", chartFile, "apps/"+c[0]+"/templates/a.yaml", configMap(c[0], `k: "{{ `+c[1]+` }}"`))
		w.sync(api.SyncRequest{}, api.Synced)
		w.expect("ConfigMap/"+c[0], ".data.k", object.Hidden)
	}
}

func TestAChartThatTheFirstReleaseAppliedRendersAsItDid(t *testing.T) {
	w := newWorld(t)
	w.chart(api.Synced, "templates/a.yaml", `{{ if not (lookup "v1" "Secret" "default" "once") }}`+secret("once", "k: v")+"{{ end }}", "templates/b.yaml", releaseFacts)
	w.must(w.store.Write(func(txn *state.WriteTxn) error {
		state.Releases.DeleteAll(txn, "")
		txn.UpdateApp("default", func(stored *state.App) { stored.Reader, stored.Release = 0, "" })
		return nil
	}))
	for range 2 {
		w.restart()
		w.sync(api.SyncRequest{}, api.Synced)
		w.expect("Secret", names, "once")
		w.expect("ConfigMap", ".data.is", "1 true false")
	}
}
