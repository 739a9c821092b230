package sync_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/object"
)

func (w *world) preview(edit api.Edit) api.Effect {
	w.Helper()
	edit.DryRun = true
	return w.override(edit)
}

// expectRefusal checks that a change fails for a cause, and writes nothing.
func (w *world) expectRefusal(cause error, change func() (api.Effect, error)) {
	w.Helper()
	wrote := w.wrote()
	if _, err := change(); !errors.Is(err, cause) || wrote() {
		w.Fatalf("got %v, want %v; wrote: %t", err, cause, wrote())
	}
}

func (w *world) revert(request api.Reversion) (api.Effect, error) {
	return w.Revert(w.Context(), "ana", request)
}

func TestARevertDoesOnlyWhatItsPreviewShowed(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	w.kubectl(`{"spec":{"replicas":2}}`)
	preview, err := w.revert(api.Reversion{DryRun: true})
	w.must(err)
	w.override(scale(3, ""))
	w.expectRefusal(api.ErrOutdated, func() (api.Effect, error) { return w.revert(api.Reversion{Digest: preview.Digest}) })
	w.expect("Deployment", ".spec.replicas", "3")

	preview, err = w.revert(api.Reversion{DryRun: true})
	w.must(err)
	w.mentions(preview.Consequences, `"action":"ended"`, `"actor":"ana"`)
	_, err = w.revert(api.Reversion{Digest: preview.Digest})
	w.must(err)
	w.expect("Deployment", ".spec.replicas", "1")
	w.expectRefusal(api.ErrOutdated, func() (api.Effect, error) { return w.revert(api.Reversion{Digest: preview.Digest}) })
}

func TestEveryVerbAppliesWithItsOwnDigest(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 2", "image: a"))
	for _, edit := range []api.Edit{
		scale(4, ""), scale(3, ""), debug("1", ""), {Action: api.Restart}, {Action: api.SetImage, Image: "b"},
		{Action: api.Create, Manifest: strings.ReplaceAll(deployment("", "image: a"), "web", "other")},
		{Action: api.Create, Manifest: service("ports: [{port: 80}]")}, {Action: api.Delete},
	} {
		if edit.Digest = w.preview(edit).Digest; edit.Digest == "" {
			t.Fatalf("%s has no digest", edit.Action)
		}
		w.override(edit)
	}
}

func TestADigestCoversWhatAPreviewHidesOrImplies(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: one}}"
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
	setSecret := func(value string) api.Edit {
		return api.Edit{Kind: "Secret", Name: "s", Patch: []byte(`{"stringData":{"a":"` + value + `"}}`)}
	}
	for name, tt := range map[string]struct {
		previewed api.Edit
		meanwhile func(w *world, edit *api.Edit)
	}{
		"a hidden value is typed anew": {setSecret("two"), func(_ *world, edit *api.Edit) { edit.Patch = setSecret("six").Patch }},
		"a hidden value changes": {setSecret("two"), func(w *world, _ *api.Edit) {
			w.pushTo(api.Drifted, strings.Replace(secret, "one", "six", 1), namespace, deployment("", "image: a"))
		}},
		"the override it ends is longer": {scale(3, ""), func(w *world, _ *api.Edit) { _, _ = w.Extend("bo", "1", api.Extension{}) }},
		"more would be deleted": {api.Edit{Action: api.Delete, Kind: "ns", Name: "shop", Confirm: true}, func(w *world, _ *api.Edit) {
			w.override(api.Edit{Action: api.Create, Manifest: configMap("new, namespace: shop", "")})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.push(secret, namespace, deployment("", "image: a"))
			w.override(scale(2, ""))
			edit := tt.previewed
			edit.Digest = w.preview(edit).Digest
			tt.meanwhile(w, &edit)
			w.expectRefusal(api.ErrOutdated, func() (api.Effect, error) { return w.try(edit) })
		})
	}
}

func TestAPreviewNamesTheOverrideThatItDisplaces(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 3", "image: a"))
	w.override(api.Edit{Patch: []byte(`{"spec":{"replicas":5,"minReadySeconds":1}}`), TTL: "8h", Reason: "sale"})
	narrowing := w.override(scale(6, "1m"))
	w.mentions(narrowing.Consequences[0], "override 1", `"action":"narrowed"`, `"fields":["spec.replicas"]`, `"actor":"ana"`, `"reason":"sale"`)
	w.mentions(narrowing.AtDeadline, `"field":"spec.replicas","before":6,"after":3`)
	w.mentions(w.preview(scale(7, "")).Consequences[0], "override 2", `"action":"ended"`)
}

func TestExtendingNeverShortensUnasked(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	made := w.override(scale(2, "4h"))
	extend := func(request api.Extension) (api.OverrideStatus, error) {
		return w.Extend("bo", made.ID, request)
	}
	if _, err := extend(api.Extension{TTL: "1h"}); !errors.As(err, new(*api.Invalid)) {
		t.Errorf("a shorter time gave %v", err)
	}
	extended, err := extend(api.Extension{Expires: made.Expires})
	if w.must(err); extended.Expires.Sub(made.Expires).Round(time.Second) != time.Hour {
		t.Errorf("the deadline moved from %s to %s", made.Expires, extended.Expires)
	}
	if _, err := extend(api.Extension{Expires: made.Expires}); !errors.Is(err, api.ErrOutdated) {
		t.Errorf("an outdated deadline gave %v", err)
	}
	_, err = extend(api.Extension{TTL: "1m", Shorten: true})
	w.must(err)
	w.pass(2 * time.Minute)
	w.expectOverrides(0)
}

func TestAPreviewSaysWhenNewPodsCannotStart(t *testing.T) {
	w := newWorld(t)
	const reads = "image: a, envFrom: [{configMapRef: {name: c}}]"
	w.push(configMap("c", "k: v"), deployment("replicas: 2", reads), strings.NewReplacer("Deployment", "ReplicaSet", "web", "set").Replace(deployment("", reads)))
	expectWarnings := func(edit api.Edit, want ...string) {
		t.Helper()
		warnings := w.preview(edit).Warnings
		if w.mentions(warnings, want...); (len(warnings) == 0) != (len(want) == 0) {
			t.Errorf("%s warns %v, want %q", edit.Action, warnings, want)
		}
	}
	expectWarnings(api.Edit{Action: api.Restart})
	expectWarnings(api.Edit{Patch: []byte(`{"spec":{"template":{"spec":{"volumes":[{"name":"v","secret":{"secretName":"absent"}}],` +
		`"containers":[{"name":"main","volumeMounts":[{"name":"v","mountPath":"/v"}]}]}}}}`)}, `secret "absent" not found`)

	const blocked = `its new Pods can't start: configmap "c" not found`
	remove := api.Edit{Action: api.Delete, Kind: "cm", Name: "c"}
	expectWarnings(remove, "Deployment web: "+blocked, "ReplicaSet set: "+blocked)
	w.override(remove)
	expectWarnings(api.Edit{Action: api.Restart, Kind: "rs", Name: "set"}, "ReplicaSet set: "+blocked)
	expectWarnings(api.Edit{Action: api.Delete, Kind: "Pod", Name: strings.Fields(w.get("Pod", names))[0]}, blocked)
	for _, edit := range []api.Edit{{Action: api.Restart}, scale(3, ""), debug("1", "")} {
		expectWarnings(edit, "Deployment web: "+blocked)
	}
	expectWarnings(scale(1, ""))
}

func statefulSetWith(policy string) string {
	return `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, serviceName: db, selector: {matchLabels: {app: db}},
  persistentVolumeClaimRetentionPolicy: {` + policy + `}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`
}

func TestAnOverrideThatLosesDataNeedsConfirmation(t *testing.T) {
	w := newWorld(t)
	w.push(statefulSetWith("whenDeleted: Delete, whenScaled: Delete"), "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	if holds := w.preview(api.Edit{Action: api.Delete, Kind: "sts", Name: "db", Orphan: true}).Holds; len(holds) > 0 {
		t.Errorf("leaving the claims is held: %v", holds)
	}
	for _, edit := range []api.Edit{
		{Action: api.Scale, Kind: "sts", Name: "db", Replicas: new(int32(1))}, {Action: api.Delete, Kind: "sts", Name: "db"},
		{Action: api.Delete, Kind: "pvc", Name: "files"}, {Action: api.Delete, Kind: "ns", Name: "shop", Orphan: true},
		{Action: api.Delete, Kind: "crd", Name: "gadgets.example.com"},
	} {
		w.mentions(w.preview(edit).Holds, edit.Name, "can't be undone")
		w.expectRefusal(api.ErrConflict, func() (api.Effect, error) { return w.try(edit) })
		edit.Confirm = true
		w.override(edit)
	}
}

func TestOnlyAConfirmedRevertDropsClaims(t *testing.T) {
	w := newWorld(t)
	w.push(statefulSetWith("whenScaled: Delete"))
	grown := w.override(api.Edit{Kind: "sts", Name: "db", Patch: []byte(`{"spec":{"replicas":3,"minReadySeconds":5}}`)})
	w.mentions(grown.Warnings, "spec.replicas goes back only with confirmation")
	if len(grown.AtDeadline[0].Fields) != 1 {
		t.Errorf("it promises %v", grown.AtDeadline)
	}
	w.expectRefusal(api.ErrConflict, func() (api.Effect, error) {
		return w.revert(api.Reversion{Selection: api.Selection{Override: grown.ID}})
	})

	w.pass(2 * time.Hour) // the deadline
	w.pass(9 * time.Hour) // healing
	w.sync(api.SyncRequest{Revert: true}, api.Drifted)
	w.expect("StatefulSet", ".spec['replicas','minReadySeconds']", "3")
	drift, err := w.Drift(api.Selection{}, "")
	w.must(err)
	w.mentions(drift, `"expires":null`, "only with confirmation")

	w.expectRefusal(api.ErrConflict, func() (api.Effect, error) { return w.revert(api.Reversion{}) })
	_, err = w.revert(api.Reversion{Confirm: true})
	w.must(err)
	w.expect("StatefulSet", ".spec.replicas", "2")
}

func TestThePlaceholderIsNeverStored(t *testing.T) {
	w := newWorld(t)
	w.push(`{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {copy: '{"A":"x"}'}}, data: {A: /wAB}}`, deployment("", "image: a"))
	key := object.Secret.Key("default", "s")
	detail, err := w.Detail(key)
	w.must(err)
	edited := func(old, next string) api.Edit {
		return api.Edit{Action: api.Replace, Kind: "Secret", Name: "s", Manifest: strings.Replace(detail.Editable, old, next, 1)}
	}
	for name, edit := range map[string]api.Edit{
		"renamed in data":       edited("A: ", "B: "),
		"renamed in stringData": edited("data:\n  A: ", "stringData:\n  B: "),
		"encoded":               edited("A: (hidden)", "A: KGhpZGRlbik="),
		"encoded by echo":       edited("A: (hidden)", "A: KGhpZGRlbikK"),
		"a renamed annotation":  edited("copy: ", "other: "),
		"patched":               {Kind: "Secret", Name: "s", Patch: []byte(`{"stringData":{"B":"(hidden)"}}`)},
		"created":               {Action: api.Create, Manifest: "{apiVersion: v1, kind: Secret, metadata: {name: t}, stringData: {A: (hidden)}}"},
		"copied from the env":   debug(object.Hidden, ""),
	} {
		if _, err := w.try(edit); err == nil || !strings.Contains(err.Error(), "in place of a secret value") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	w.override(edited("data:\n", "stringData:\n  B: new\n"))
	tree := w.View().Store.Get(key).Tree()
	w.mentions(tree["data"], `{"A":"/wAB","B":"bmV3"}`)
	w.mentions(tree["metadata"], `"copy":"{\"A\":\"x\"}"`)
}

func TestASourceCannotDeclareThePlaceholder(t *testing.T) {
	w := newWorld(t)
	for _, rest := range []string{"}, data: {A: (hidden)}", "}, data: {A: KGhpZGRlbik=}", "}, stringData: {A: (hidden)}", ", annotations: {copy: (hidden)}}"} {
		w.mentions(w.pushTo(api.Refused, "{apiVersion: v1, kind: Secret, metadata: {name: s"+rest+"}").Errors, "in place of a secret value")
	}
}
