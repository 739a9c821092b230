package sync_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"syncd/internal/api"
	"syncd/internal/object"
)

func annotatedWeb(checksum string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}, annotations: {checksum: "` + checksum + `"}}, spec: {containers: [{name: c, image: web}]}}}}`
}

func TestATakeoverKeepsAChecksumUntilItsConfigurationChanges(t *testing.T) {
	helms := fmt.Sprintf("%x", sha256.Sum256([]byte("a password that went nowhere")))
	for name, password := range map[string]string{
		"generated": `{{ randAlphaNum 16 }}`,
		"looked up": `{{ with lookup "v1" "Secret" "default" "db" }}{{ b64dec .data.pw }}{{ else }}{{ randAlphaNum 16 }}{{ end }}`,
	} {
		takeOver := func(t *testing.T, mode string, want api.State) *world {
			w := newWorld(t)
			w.create(secret("db", "pw: as-helm-left-it\n  mode: calm"))
			w.create(annotatedWeb(helms))
			w.chart(want, "values.yaml", "mode: "+mode, "templates/db.yaml", secret("db", "pw: "+password+"\n  mode: {{ .Values.mode }}"),
				"templates/web.yaml", annotatedWeb(`{{ include (print .Template.BasePath "/db.yaml") . | sha256sum }}`))
			return w
		}
		t.Run(name, func(t *testing.T) {
			w := takeOver(t, "calm", api.Synced)
			w.restart()
			w.chart(api.Synced, "values.yaml", "{mode: calm, unused: 1}")
			if got := w.checksumOfWeb(); got != helms {
				t.Errorf("the checksum is %s", got)
			}
			w.chart(api.Synced, "values.yaml", "mode: busy")
			if w.checksumOfWeb() == helms {
				t.Error("the checksum stayed, though the Secret changed")
			}
		})
		t.Run(name+", with other values", func(t *testing.T) {
			want := map[string]api.State{"generated": api.Held, "looked up": api.Synced}[name]
			if w := takeOver(t, "busy", want); want == api.Synced && w.checksumOfWeb() == helms {
				t.Error("the checksum stayed, though the Secret changed")
			}
		})
	}
}

// checksumOfWeb reads the store, since the API hides what was made from a Secret.
func (w *world) checksumOfWeb() string {
	return w.View().Store.Get(object.Deployment.Key("default", "web")).Decode().(*appsv1.Deployment).Spec.Template.Annotations["checksum"]
}

func TestATakeoverWithAnotherValuesFileIsAnUpgrade(t *testing.T) {
	w := newWorld(t)
	w.create(helmsRecord(1, releaseFacts))
	w.create(configMap("facts", `is: "1 true false"`))
	w.chart(api.Synced, "templates/a.yaml", releaseFacts, "values.yaml", "k: new")
	w.expect("ConfigMap", ".data.is", "2 false true")
}

func TestAZeroThatTheServerLeavesOutStartsNoHook(t *testing.T) {
	w := newWorld(t)
	w.create(gadgetCRD)
	w.create(configMap("app", ""))
	spelledOut := strings.NewReplacer("scope:", "preserveUnknownFields: false, scope:", "served:", "deprecated: false, served:").Replace(gadgetCRD)
	w.chart(api.Synced, "templates/a.yaml", stream(spelledOut, configMap("app", ""), helmJob("migrate", "pre-install,pre-upgrade", 0)))
	w.expectStarted("")
}

func TestABlockThatKeepsItsNewlinesEndsAsHelmEndedIt(t *testing.T) {
	const block = "k: |+\n    text"
	for helm, want := range map[string][2]string{"none": {"text\n", "text\n\n"}, "3": {"text\n", "text\n"}, "4.3": {"text\n\n", "text\n\n"}} {
		t.Run("Helm "+helm, func(t *testing.T) {
			w := newWorld(t)
			if helm != "none" {
				w.create(secret("first", fmt.Sprintf("k: %q", want[0])))
				w.create(secret("last", fmt.Sprintf("k: %q", want[1])))
			}
			for _, values := range []string{"k: a", "k: b"} {
				w.chart(api.Synced, "values.yaml", values, "templates/a.yaml", secret("first", block)+"---\n"+secret("last", block))
				if got := [2]string{w.secretValue("first", "k"), w.secretValue("last", "k")}; got != want {
					t.Errorf("the values are %q, want %q", got, want)
				}
			}
		})
	}
}

func TestItemsWithOneNameDoNotHoldATakeover(t *testing.T) {
	web := strings.Replace(annotatedWeb("none"), "image: web}]",
		"image: web, volumeMounts: [{name: tmp, mountPath: /a}, {name: tmp, mountPath: /b}]}], volumes: [{name: tmp, emptyDir: {}}]", 1)
	w := newWorld(t)
	w.create(web)
	w.chart(api.Synced, "templates/web.yaml", web, "templates/db.yaml", secret("db", "pw: {{ randAlphaNum 16 }}"))
}
