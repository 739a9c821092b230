package reconcile

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// bench is a cluster's mirror, into which plans are landed as they are.
type bench struct {
	*testing.T
	mirror *state.Mirror
}

var shop = app.Child("main", "application/argocd/shop")

func newBench(t *testing.T) bench {
	b := bench{t, state.NewMirror(state.InMemory(), state.Traits{Shared: true})}
	b.write(func(txn *state.WriteTxn) {
		state.Apps.Put(txn, string(shop), state.App{Pointer: &state.Pointer{Key: app.Application.Key("argocd", "shop")}})
	})
	return b
}

func (b bench) write(change func(*state.WriteTxn)) {
	err := b.mirror.Write(func(txn *state.WriteTxn) error { change(txn); return nil })
	if err != nil {
		b.Fatal(err)
	}
}

func (b bench) view() View {
	return View{Store: b.mirror.Read(), Sources: map[string]bool{"main": true}}
}

func (b bench) manifest(text string) object.Manifest {
	b.Helper()
	var tree object.Tree
	err := yaml.Unmarshal([]byte(text), &tree)
	m, _, problems := object.AnyRelease.NewManifest(tree)
	if err != nil || problems != nil {
		b.Fatal(err, problems)
	}
	m.File = "chart/crds/all.yaml"
	return m
}

// land plans a revision that declares some manifests and no others, checks what the plan says, and lands it.
func (b bench) land(revision Revision, want string, manifests ...string) *Plan {
	b.Helper()
	if revision.App == "" {
		revision.App = shop
	}
	for _, text := range manifests {
		revision.Manifests = append(revision.Manifests, b.manifest(text))
	}
	revision.Touched, revision.Objects = b.mirror.Read().KeysOf(revision.App), 100
	plan := PlanRevision(b.view(), revision, Policy{MaxPrunes: 100})
	var words []string
	for _, c := range plan.Changes {
		words = append(words, fmt.Sprint(c.Action, " ", c.Key.Name, map[bool]string{true: " unsent"}[c.Unsent]))
	}
	for i, problems := range []object.Problems{plan.Problems, plan.Holds, plan.Warnings} {
		for _, problem := range problems {
			words = append(words, []string{"refused: ", "held: ", "warning: "}[i]+problem.Message)
		}
	}
	got := strings.Join(words, "; ")
	if start, open := strings.CutSuffix(want, "…"); got != want && (!open || !strings.HasPrefix(got, start)) {
		b.Fatalf("the plan is\n%s\nwant\n%s", got, want)
	}
	if len(plan.Problems)+len(plan.Holds) == 0 {
		b.write(func(txn *state.WriteTxn) {
			for _, c := range plan.Changes {
				landIn(txn, c)
			}
		})
	}
	return plan
}

func landIn(txn *state.WriteTxn, c Change) {
	switch {
	case c.Unsent:
	case c.After != nil:
		result := c.Result()
		Owner{Source: "main"}.Mark(result)
		txn.PutAsIs(result)
	case c.Prunes():
		txn.Delete(c.Key)
	}
	if c.Record == nil {
		state.Records.Delete(txn, c.Key.ID())
	} else {
		state.Records.Put(txn, c.Key.ID(), *c.Record)
	}
}

// edit changes a live object by hand, and returns its drifted fields.
func (b bench) edit(text string) (drifted string) {
	m := b.manifest(text)
	before := b.mirror.Read().Get(m.Key)
	var written metav1.PartialObjectMetadata // a manifest has no managed fields
	_ = yaml.Unmarshal([]byte(text), &written)
	live := m.Object.Decode()
	live.SetManagedFields(written.ManagedFields)
	b.write(func(txn *state.WriteTxn) { txn.PutAsIs(live) })
	for _, d := range Track(b.view(), m.Key, before, Cause{}).Drift {
		drifted += d.Path.String() + " "
	}
	return strings.TrimSpace(drifted)
}

func config(name, annotations, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}, %s}", name, annotations, rest)
}

func pointer(name, annotations, path string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, annotations: {%s}}, spec: {source: {path: %s}}}", name, annotations, path)
}

func TestFollowedPointersChangeOnlyTheirRecords(t *testing.T) {
	b, follows := newBench(t), Revision{Follows: true}
	b.land(Revision{}, "created a", pointer("a", "", "x"))
	b.land(follows, "unchanged a unsent", pointer("a", "", "x"))
	b.land(follows, "", pointer("a", "", "x"))
	plan := b.land(follows, "configured a unsent; created b unsent", pointer("a", "", "y"), pointer("b", app.WaveAnnotation+`: "1"`, "x"))
	step, _ := plan.NextStep()
	if len(step.Later) != 1 || step.Later[0].Key.Name != "b" {
		t.Errorf("b doesn't wait for its wave: %+v", step)
	}
	drifted := b.edit(pointer("a", "", "by-hand"))
	if drifted != "" {
		t.Errorf("a live twin has drifted in %s", drifted)
	}
	b.land(Revision{}, "configured a; created b", pointer("a", "", "y"), pointer("b", app.WaveAnnotation+`: "1"`, "x"))
	b.land(follows, "deleted a unsent; deleted b unsent")
	b.land(follows, "created a unsent", pointer("a", syncOptions+": Prune=false", "x"))
	b.land(follows, "released a unsent")
}

func TestAPointerDecidesWhatIsDeleted(t *testing.T) {
	plain, undeletable := config("a", "", ""), config("a", syncOptions+": Delete=false", "")
	for name, c := range map[string]struct {
		revision       Revision
		manifest, want string
	}{
		"no prune":                {Revision{Rules: app.Rules{NoPrune: true}}, plain, "released a; warning: left the source but is kept, because its Application doesn't prune"},
		"no prune, removed":       {Revision{Rules: app.Rules{NoPrune: true}, Removed: true}, plain, "deleted a"},
		"kept on removal":         {Revision{Rules: app.Rules{KeepOnRemoval: true}, Removed: true}, plain, "released a"},
		"kept only on removal":    {Revision{Rules: app.Rules{KeepOnRemoval: true}}, plain, "deleted a"},
		"Delete=false":            {Revision{}, undeletable, "deleted a"},
		"Delete=false, removed":   {Revision{Removed: true}, undeletable, "released a"},
		"Delete=confirm, removed": {Revision{Removed: true}, config("a", syncOptions+": Delete=confirm", ""), "deleted a; held…"},
		"Flux's mark, removed":    {Revision{Removed: true}, config("a", fluxPrefix+"prune: disabled", ""), "released a"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.land(Revision{}, "created a", c.manifest)
			b.land(c.revision, c.want)
		})
	}
}

func TestForceReplacesButHoldsForData(t *testing.T) {
	b, force, flux := newBench(t), Revision{Rules: app.Rules{Force: true}}, Revision{Rules: app.Rules{FluxMarks: true}}
	frozen := func(annotations, value string) string {
		return config("a", annotations, "immutable: true, data: {k: "+value+"}")
	}
	b.land(force, "created a", frozen("", "a"))
	b.land(Revision{}, "unchanged a; refused…", frozen(fluxForce+": enabled", "b"))
	b.land(force, "replaced a", frozen("", "b"))
	b.land(flux, "replaced a", frozen(fluxForce+": enabled", "c"))
	b.land(Revision{}, "replaced a", frozen(syncOptions+`: "Force=true,Replace=true"`, "d"))

	claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [%s], resources: {requests: {storage: 1Gi}}}}"
	b.land(force, "created c; deleted a", fmt.Sprintf(claim, "ReadWriteOnce"))
	b.land(force, "replaced c; held: deleting it may delete its data", fmt.Sprintf(claim, "ReadWriteMany"))
}

func TestFluxMarksDecideWhatIsApplied(t *testing.T) {
	flux := Revision{Rules: app.Rules{FluxMarks: true}}
	expectDrift := func(b bench, live, want string) {
		b.Helper()
		got := b.edit(live)
		if got != want {
			b.Errorf("%s has drifted in %q, want %q", live, got, want)
		}
	}
	b, once := newBench(t), fluxSSA+": IfNotPresent"
	b.land(flux, "created a", config("a", once, "data: {k: one}"))
	b.land(flux, "unchanged a; warning: it is left as it is, since it has "+once, config("a", once, "data: {k: two}"))
	expectDrift(b, config("a", once, "data: {k: three}"), "")
	b.land(flux, "configured a", config("a", fluxSSA+": Merge", "data: {k: two}"))
	expectDrift(b, config("a", fluxSSA+": Merge", "data: {k: three, added: x}"), "data.k")

	b = newBench(t)
	b.land(flux, "unchanged a; warning: it is not applied, since it has "+fluxSSA+": Ignore", config("a", fluxSSA+": ignore", ""))
	b.land(flux, "created a", config("a", "", "data: {k: one}"))
	expectDrift(b, config("a", fluxReconcile+": disabled", "data: {k: hand}"), "data.k metadata.annotations["+fluxReconcile+"]")
	b.write(func(txn *state.WriteTxn) {
		txn.UpdateApp(shop, func(stored *state.App) { stored.Pointer.Rules = flux.Rules })
	})
	expectDrift(b, config("a", fluxReconcile+": disabled", "data: {k: again}"), "")
	b.land(flux, "unchanged a; warning: it is not applied, since the live object has…", config("a", "", "data: {k: two}"))
	b.edit(config("a", "", "data: {k: again}"))
	b.land(flux, "configured a", config("a", "", "data: {k: two}"))
}

func TestReleasesShareTheCRDsOfTheirCharts(t *testing.T) {
	crd := func(short string) string {
		return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.x.io}, spec: {group: x.io, scope: Cluster,
  names: {plural: as, kind: A, shortNames: [` + short + `]}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	}
	release := func(name string, policy app.CRDPolicy) Revision {
		return Revision{App: app.Child("main", name), Rules: app.Rules{CRDs: policy}}
	}
	b := newBench(t)
	b.land(release("one", app.CreateCRDs), "created as.x.io", crd("a"), crd("a"))
	b.land(release("one", app.CreateCRDs), "unchanged as.x.io; warning: it is left as it is…", crd("b"))
	b.land(release("two", app.CreateCRDs), "", crd("c"))
	b.land(release("three", app.ReplaceCRDs), "configured as.x.io", crd("d"))
	b.land(release("four", app.ReplaceCRDs), "warning: it is not applied, since app three…", crd("e"))
	b.land(release("three", app.ReplaceCRDs), "released as.x.io")
}

func TestANamespaceIsCreatedFirstAndOwnedByNoApp(t *testing.T) {
	b, rules := newBench(t), app.Rules{Namespace: &app.NewNamespace{Name: "shop", Labels: map[string]string{"team": "a"}}}
	early, late := config("a", app.WaveAnnotation+`: "-1"`, ""), config("b", "", "")
	step, _ := b.land(Revision{Rules: rules}, "created shop; created a; created b", early, late).NextStep()
	if len(step.Changes) != 2 || step.Changes[0].After.Decode().GetLabels()["team"] != "a" {
		t.Errorf("the first step is %+v", step.Changes)
	}
	b.land(Revision{Rules: rules, App: app.Child("main", "other")}, "")
	rules.Namespace.Labels["team"] = "b"
	b.land(Revision{Rules: rules}, "configured shop", early, late)
	b.land(Revision{Rules: rules, Removed: true}, "deleted a; deleted b")

	rules.NoWaves = true
	step, _ = b.land(Revision{Rules: rules}, "created a; created b", early, late).NextStep()
	if step.Later != nil {
		t.Errorf("without waves, %+v comes later", step.Later)
	}
}
