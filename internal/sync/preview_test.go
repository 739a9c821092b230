package sync_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"syncd/internal/object"
	"syncd/internal/sync"
)

func (w *world) preview(edit sync.Edit) sync.Effect {
	w.Helper()
	edit.DryRun = true
	return w.override(edit)
}

// expectRefusal checks that a change fails for a cause, and writes nothing.
func (w *world) expectRefusal(cause error, change func() (sync.Effect, error)) {
	w.Helper()
	wrote := w.wrote()
	if _, err := change(); !errors.Is(err, cause) || wrote() {
		w.Fatalf("got %v, want %v; wrote: %t", err, cause, wrote())
	}
}

func (w *world) revert(request sync.Reversion) (sync.Effect, error) {
	return w.Revert(w.Context(), "ana", request)
}

func TestARevertDoesOnlyWhatItsPreviewShowed(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	w.kubectl(`{"spec":{"replicas":2}}`)
	preview, err := w.revert(sync.Reversion{DryRun: true})
	w.must(err)
	w.override(scale(3, ""))
	w.expectRefusal(sync.ErrOutdated, func() (sync.Effect, error) { return w.revert(sync.Reversion{Digest: preview.Digest}) })
	w.expect("Deployment", ".spec.replicas", "3")

	preview, err = w.revert(sync.Reversion{DryRun: true})
	w.must(err)
	w.mentions(preview.Consequences, `"action":"ended"`, `"actor":"ana"`)
	_, err = w.revert(sync.Reversion{Digest: preview.Digest})
	w.must(err)
	w.expect("Deployment", ".spec.replicas", "1")
	w.expectRefusal(sync.ErrOutdated, func() (sync.Effect, error) { return w.revert(sync.Reversion{Digest: preview.Digest}) })
}

func TestEveryVerbAppliesWithItsOwnDigest(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 2", "image: a"))
	for _, edit := range []sync.Edit{
		scale(4, ""), scale(3, ""), debug("1", ""), {Action: sync.Restart}, {Action: sync.SetImage, Image: "b"},
		{Action: sync.Create, Manifest: strings.ReplaceAll(deployment("", "image: a"), "web", "other")},
		{Action: sync.Create, Manifest: service("ports: [{port: 80}]")}, {Action: sync.Delete},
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
	setSecret := func(value string) sync.Edit {
		return sync.Edit{Kind: "Secret", Name: "s", Patch: []byte(`{"stringData":{"a":"` + value + `"}}`)}
	}
	for name, tt := range map[string]struct {
		previewed sync.Edit
		meanwhile func(w *world, edit *sync.Edit)
	}{
		"a hidden value is typed anew": {setSecret("two"), func(_ *world, edit *sync.Edit) { edit.Patch = setSecret("six").Patch }},
		"a hidden value changes": {setSecret("two"), func(w *world, _ *sync.Edit) {
			w.pushTo(sync.Drifted, strings.Replace(secret, "one", "six", 1), namespace, deployment("", "image: a"))
		}},
		"the override it ends is longer": {scale(3, ""), func(w *world, _ *sync.Edit) { _, _ = w.Extend(w.Context(), "bo", "1", sync.Extension{}) }},
		"more would be deleted": {sync.Edit{Action: sync.Delete, Kind: "ns", Name: "shop", Confirm: true}, func(w *world, _ *sync.Edit) {
			w.override(sync.Edit{Action: sync.Create, Manifest: configMap("new, namespace: shop", "")})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.push(secret, namespace, deployment("", "image: a"))
			w.override(scale(2, ""))
			edit := tt.previewed
			edit.Digest = w.preview(edit).Digest
			tt.meanwhile(w, &edit)
			w.expectRefusal(sync.ErrOutdated, func() (sync.Effect, error) { return w.try(edit) })
		})
	}
}

func TestAPreviewNamesTheOverrideThatItDisplaces(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 3", "image: a"))
	w.override(sync.Edit{Patch: []byte(`{"spec":{"replicas":5,"minReadySeconds":1}}`), TTL: "8h", Reason: "sale"})
	narrowing := w.override(scale(6, "1m"))
	w.mentions(narrowing.Consequences[0], "override 1", `"action":"narrowed"`, `"fields":["spec.replicas"]`, `"actor":"ana"`, `"reason":"sale"`)
	w.mentions(narrowing.AtDeadline, `"field":"spec.replicas","before":6,"after":3`)
	w.mentions(w.preview(scale(7, "")).Consequences[0], "override 2", `"action":"ended"`)
}

func TestExtendingNeverShortensUnasked(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	made := w.override(scale(2, "4h"))
	extend := func(request sync.Extension) (sync.OverrideStatus, error) {
		return w.Extend(w.Context(), "bo", made.ID, request)
	}
	if _, err := extend(sync.Extension{TTL: "1h"}); !errors.As(err, new(*sync.Invalid)) {
		t.Errorf("a shorter time gave %v", err)
	}
	extended, err := extend(sync.Extension{Expires: made.Expires})
	if w.must(err); extended.Expires.Sub(made.Expires).Round(time.Second) != time.Hour {
		t.Errorf("the deadline moved from %s to %s", made.Expires, extended.Expires)
	}
	if _, err := extend(sync.Extension{Expires: made.Expires}); !errors.Is(err, sync.ErrOutdated) {
		t.Errorf("an outdated deadline gave %v", err)
	}
	_, err = extend(sync.Extension{TTL: "1m", Shorten: true})
	w.must(err)
	w.pass(2 * time.Minute)
	w.expectOverrides(0)
}

func TestAPreviewSaysWhenNewPodsCannotStart(t *testing.T) {
	w := newWorld(t)
	const reads = "image: a, envFrom: [{configMapRef: {name: c}}]"
	w.push(configMap("c", "k: v"), deployment("replicas: 2", reads), strings.NewReplacer("Deployment", "ReplicaSet", "web", "set").Replace(deployment("", reads)))
	expectWarnings := func(edit sync.Edit, want ...string) {
		t.Helper()
		warnings := w.preview(edit).Warnings
		if w.mentions(warnings, want...); (len(warnings) == 0) != (len(want) == 0) {
			t.Errorf("%s warns %v, want %q", edit.Action, warnings, want)
		}
	}
	expectWarnings(sync.Edit{Action: sync.Restart})
	expectWarnings(sync.Edit{Patch: []byte(`{"spec":{"template":{"spec":{"volumes":[{"name":"v","secret":{"secretName":"absent"}}],` +
		`"containers":[{"name":"main","volumeMounts":[{"name":"v","mountPath":"/v"}]}]}}}}`)}, `secret "absent" not found`)

	const blocked = `its new Pods can't start: configmap "c" not found`
	remove := sync.Edit{Action: sync.Delete, Kind: "cm", Name: "c"}
	expectWarnings(remove, "Deployment web: "+blocked, "ReplicaSet set: "+blocked)
	w.override(remove)
	expectWarnings(sync.Edit{Action: sync.Restart, Kind: "rs", Name: "set"}, "ReplicaSet set: "+blocked)
	expectWarnings(sync.Edit{Action: sync.Delete, Kind: "Pod", Name: strings.Fields(w.get("Pod", names))[0]}, blocked)
	for _, edit := range []sync.Edit{{Action: sync.Restart}, scale(3, ""), debug("1", "")} {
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
	if holds := w.preview(sync.Edit{Action: sync.Delete, Kind: "sts", Name: "db", Orphan: true}).Holds; len(holds) > 0 {
		t.Errorf("leaving the claims is held: %v", holds)
	}
	for _, edit := range []sync.Edit{
		{Action: sync.Scale, Kind: "sts", Name: "db", Replicas: new(int32(1))}, {Action: sync.Delete, Kind: "sts", Name: "db"},
		{Action: sync.Delete, Kind: "pvc", Name: "files"}, {Action: sync.Delete, Kind: "ns", Name: "shop", Orphan: true},
		{Action: sync.Delete, Kind: "crd", Name: "gadgets.example.com"},
	} {
		w.mentions(w.preview(edit).Holds, edit.Name, "can't be undone")
		w.expectRefusal(sync.ErrConflict, func() (sync.Effect, error) { return w.try(edit) })
		edit.Confirm = true
		w.override(edit)
	}
}

func TestOnlyAConfirmedRevertDropsClaims(t *testing.T) {
	w := newWorld(t)
	w.push(statefulSetWith("whenScaled: Delete"))
	grown := w.override(sync.Edit{Kind: "sts", Name: "db", Patch: []byte(`{"spec":{"replicas":3,"minReadySeconds":5}}`)})
	w.mentions(grown.Warnings, "spec.replicas goes back only with confirmation")
	if len(grown.AtDeadline[0].Fields) != 1 {
		t.Errorf("it promises %v", grown.AtDeadline)
	}
	w.expectRefusal(sync.ErrConflict, func() (sync.Effect, error) {
		return w.revert(sync.Reversion{Selection: sync.Selection{Override: grown.ID}})
	})

	w.pass(2 * time.Hour) // the deadline
	w.pass(9 * time.Hour) // healing
	w.sync(sync.Request{Revert: true}, sync.Drifted)
	w.expect("StatefulSet", ".spec['replicas','minReadySeconds']", "3")
	drift, err := w.Drift(sync.Selection{}, "")
	w.must(err)
	w.mentions(drift, `"expires":null`, "only with confirmation")

	w.expectRefusal(sync.ErrConflict, func() (sync.Effect, error) { return w.revert(sync.Reversion{}) })
	_, err = w.revert(sync.Reversion{Confirm: true})
	w.must(err)
	w.expect("StatefulSet", ".spec.replicas", "2")
}

func TestThePlaceholderIsNeverStored(t *testing.T) {
	w := newWorld(t)
	w.push(`{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {copy: '{"A":"x"}'}}, data: {A: /wAB}}`, deployment("", "image: a"))
	key := object.Secret.Key("default", "s")
	detail, err := w.Detail(key)
	w.must(err)
	edited := func(old, next string) sync.Edit {
		return sync.Edit{Action: sync.Replace, Kind: "Secret", Name: "s", Manifest: strings.Replace(detail.Editable, old, next, 1)}
	}
	for name, edit := range map[string]sync.Edit{
		"renamed in data":       edited("A: ", "B: "),
		"renamed in stringData": edited("data:\n  A: ", "stringData:\n  B: "),
		"encoded":               edited("A: (hidden)", "A: KGhpZGRlbik="),
		"encoded by echo":       edited("A: (hidden)", "A: KGhpZGRlbikK"),
		"a renamed annotation":  edited("copy: ", "other: "),
		"patched":               {Kind: "Secret", Name: "s", Patch: []byte(`{"stringData":{"B":"(hidden)"}}`)},
		"created":               {Action: sync.Create, Manifest: "{apiVersion: v1, kind: Secret, metadata: {name: t}, stringData: {A: (hidden)}}"},
		"copied from the env":   debug(object.Hidden, ""),
	} {
		if _, err := w.try(edit); err == nil || !strings.Contains(err.Error(), "in place of a secret value") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	w.override(edited("data:\n", "stringData:\n  B: new\n"))
	tree := w.store.Read().Get(key).Tree()
	w.mentions(tree["data"], `{"A":"/wAB","B":"bmV3"}`)
	w.mentions(tree["metadata"], `"copy":"{\"A\":\"x\"}"`)
}

func TestASourceCannotDeclareThePlaceholder(t *testing.T) {
	w := newWorld(t)
	for _, rest := range []string{"}, data: {A: (hidden)}", "}, data: {A: KGhpZGRlbik=}", "}, stringData: {A: (hidden)}", ", annotations: {copy: (hidden)}}"} {
		w.mentions(w.pushTo(sync.Refused, "{apiVersion: v1, kind: Secret, metadata: {name: s"+rest+"}").Errors, "in place of a secret value")
	}
}
