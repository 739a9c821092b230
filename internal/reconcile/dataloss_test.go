package reconcile

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/state"
)

func TestADeletionIsHeldIfItsClaimsCannotBeSeen(t *testing.T) {
	named := func(kind, namespace string) object.Typed {
		gvk, _ := schema.ParseKindArg(kind)
		typed := object.New(*gvk)
		typed.SetNamespace(namespace)
		typed.SetName("db")
		return typed
	}
	forbid := func(kind object.GroupKind) func(*state.WriteTxn) {
		return func(txn *state.WriteTxn) { state.Unlisted.Put(txn, state.KindKey(kind), true) }
	}
	claim := named("PersistentVolumeClaim.v1.", "shop")
	claim.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Instance", Name: "db-1", UID: "1", Controller: new(true)}})
	const custom = "Database.v1.example.com"
	for name, c := range map[string]struct {
		deleted object.Typed
		arrange func(*state.WriteTxn)
		want    string
	}{
		"all in sight":          {named(custom, "shop"), func(*state.WriteTxn) {}, ""},
		"a custom resource":     {named(custom, "shop"), forbid(object.PersistentVolumeClaim), "PersistentVolumeClaim"},
		"a Namespace":           {named("Namespace.v1.", ""), forbid(object.PersistentVolumeClaim), "PersistentVolumeClaim"},
		"a ConfigMap":           {named("ConfigMap.v1.", "shop"), forbid(object.PersistentVolumeClaim), ""},
		"volumes, namespaced":   {named(custom, "shop"), forbid(object.PersistentVolume), ""},
		"volumes, cluster-wide": {named(custom, ""), forbid(object.PersistentVolume), "PersistentVolume"},
		"an owner in between":   {named(custom, "shop"), func(txn *state.WriteTxn) { txn.PutAsIs(claim) }, "Instance"},
	} {
		mirror := state.NewMirror(state.InMemory(), state.Traits{Shared: true, Partial: true})
		if err := mirror.Write(func(txn *state.WriteTxn) error { c.arrange(txn); return nil }); err != nil {
			t.Fatal(err)
		}
		before := state.NewEntry(c.deleted)
		why := DataLoss(mirror.Read(), Change{Key: before.Key, Action: state.Deleted, Before: before})
		if (why == "") != (c.want == "") || !strings.HasSuffix(why, c.want) {
			t.Errorf("%s: got %q, want it to name %q", name, why, c.want)
		}
	}
}
