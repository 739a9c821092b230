package state_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Kubernetes accepts owner references that form a ring, and so does the embedded store.
func TestPodsAreFoundOnceInARingOfOwners(t *testing.T) {
	for name, controllerOf := range map[string]map[string]string{
		"of one": {"a": "a"},
		"of two": {"a": "b", "b": "a"},
	} {
		t.Run(name, func(t *testing.T) {
			store := state.InMemory()
			must(t, store.Write(func(txn *state.WriteTxn) error {
				put := func(o object.Typed, controller string) {
					o.SetUID(types.UID(o.GetName()))
					o.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: controller, UID: types.UID(controller), Controller: new(true)}})
					txn.Put(o)
				}
				for name, controller := range controllerOf {
					put(configMap(name, ""), controller)
				}
				put(&corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "pod", Namespace: "default"}}, "a")
				return nil
			}))
			live := store.Read()
			for entry := range live.List(object.ConfigMap, "") {
				pods := live.Pods(entry)
				if len(pods) != 1 {
					t.Errorf("%s has %d Pods, want 1", entry.Key, len(pods))
				}
			}
		})
	}
}
