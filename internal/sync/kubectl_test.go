//go:build e2e

package sync_test

import (
	"context"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/object"
)

// editsMergeAsUnderKubectl gives one history of revisions and changes by hand to the embedded store and to the control plane.
func (p *controlPlane) editsMergeAsUnderKubectl(t *testing.T) {
	p.kubectl(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		"create", "--validate=false", "-f", "-")
	p.kubectl(t, "", "wait", "crd/gadgets.example.com", "--for", "condition=Established")
	rapid.Check(t, func(t *rapid.T) {
		w, d := newTrial(t), drawDraft(t, "merged")
		paused := *d.mould // rollouts would take the time, and leave Pods behind
		paused.manifest = strings.Replace(paused.manifest, "selector: {matchLabels", "paused: true, selector: {matchLabels", 1)
		d.mould, d.plain = &paused, true
		w.publishDraft(d)
		w.land(api.SyncRequest{})
		peer := p.create(w, d)
		peer.expectSame("after the first apply")

		for range rapid.IntRange(1, 4).Draw(t, "revisions") {
			for range rapid.IntRange(0, 3).Draw(t, "patches") {
				patch := d.drawPatch(t)
				if ours, theirs := w.patch(d, patch), peer.patch(patch); (ours == nil) != (theirs == nil) {
					t.Fatalf("to a patch syncd says %v, and the control plane %v", ours, theirs)
				}
				peer.expectSame("after a patch")
			}
			d = d.edited(t)
			w.publishDraft(d)
			w.land(api.SyncRequest{Revert: true})
			if err := peer.apply(d); apierrors.IsInvalid(err) {
				t.Logf("kubectl is refused: %v", err) // what was done by hand blocks kubectl, but never a source
				return
			} else if err != nil {
				t.Fatal(err)
			}
			peer.expectSame("after an apply")
		}
	})
}

// applied is an object on the control plane, which is written as `kubectl apply` writes it.
type applied struct {
	w        *trial
	draft    draft
	resource dynamic.ResourceInterface
	last     object.Tree
	live     *unstructured.Unstructured
}

func (p *controlPlane) create(w *trial, d draft) *applied {
	a := &applied{w: w, draft: d}
	a.last = a.read(d)
	manifest := &unstructured.Unstructured{Object: a.last}
	a.resource = p.client.Resource(manifest.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(d.kind) + "s")).Namespace("default")
	var err error
	a.live, err = a.resource.Create(w.Context(), manifest, metav1.CreateOptions{})
	w.must(err)
	w.Cleanup(func() { w.must(a.resource.Delete(context.Background(), d.name, metav1.DeleteOptions{})) })
	return a
}

func (a *applied) read(d draft) (tree object.Tree) {
	data, err := yaml.YAMLToJSON([]byte(d.String()))
	a.w.must(err)
	a.w.must(json.Unmarshal(data, &tree))
	return tree
}

func (a *applied) patch(patch []byte) error {
	live, err := a.resource.Patch(a.w.Context(), a.draft.name, a.draft.patchType(), patch, metav1.PatchOptions{})
	if err == nil {
		a.live = live
	}
	return err
}

func (a *applied) apply(d draft) error {
	a.draft = d
	next := a.read(d)
	keepEmptied(a.last, next)
	var versions [3][]byte
	for i, tree := range []object.Tree{a.last, next, a.live.Object} {
		var err error
		versions[i], err = json.Marshal(tree)
		a.w.must(err)
	}
	a.last = a.read(d)
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(versions[0], versions[1], versions[2])
	if typed, unknown := scheme.Scheme.New(a.live.GroupVersionKind()); unknown == nil {
		keys, _ := strategicpatch.NewPatchMetaFromStruct(typed) // it is a struct
		patch, err = strategicpatch.CreateThreeWayMergePatch(versions[0], versions[1], versions[2], keys, true)
	}
	a.w.must(err)
	a.w.Logf("kubectl sends %s", patch)
	return a.patch(patch)
}

func (a *applied) expectSame(when string) {
	a.w.Helper()
	ours, theirs := a.w.View().Store.Get(a.w.key(a.draft)).Tree(), a.live.DeepCopy().Object
	unstructured.RemoveNestedField(theirs, "spec", "healthCheckNodePort") // the embedded store allocates none
	sortElements(ours, a.draft.String())
	sortElements(theirs, a.draft.String())
	a.w.same(when, a.w.describe(ours), a.w.describe(theirs))
}

// keepEmptied spells each map or keyed list that next drops as an empty one.
// kubectl then removes only the entries that the manifest had, as syncd does.
func keepEmptied(last, next object.Tree) {
	for name, was := range last {
		if next[name] == nil {
			switch name {
			case "labels", "annotations", "data", "selector", "nodeSelector", "resources", "limits", "requests", "strategy":
				next[name] = object.Tree{}
			case "env", "ports", "volumes":
				next[name] = []any{}
			}
		}
		if inner, ok := next[name].(object.Tree); ok {
			before, _ := was.(object.Tree)
			keepEmptied(before, inner)
		} else if name == "containers" { // main is the last
			before, after := was.([]any), next[name].([]any)
			keepEmptied(before[len(before)-1].(object.Tree), after[len(after)-1].(object.Tree))
		}
	}
}
