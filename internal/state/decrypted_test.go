package state

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
)

func TestValuesStayHiddenWithoutAnOwner(t *testing.T) {
	mirror, long := NewMirror(InMemory(), Traits{Shared: true}), strings.Repeat("a", 60)
	write := func(change func(*WriteTxn)) {
		if err := mirror.Write(func(txn *WriteTxn) error { change(txn); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	pod := object.New(corev1.SchemeGroupVersion.WithKind("Pod"))
	pod.SetNamespace("default")
	pod.SetName("postgres-0")
	pod.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Database", Name: "db", UID: "1", Controller: new(true)}})
	write(func(txn *WriteTxn) {
		txn.Hide(object.Key{Group: "example.com", Kind: "Database", Namespace: "default", Name: "db"}, []string{"of db"})
		txn.Hide(object.Deployment.Key("default", "web"), []string{"of web"})
		txn.Hide(object.Deployment.Key("default", long), []string{"of long"})
		Records.Put(txn, object.Deployment.Key("default", "web-api").ID(), Record{App: "apps"})
		txn.PutAsIs(pod)
	})
	pod.SetOwnerReferences(nil)
	write(func(txn *WriteTxn) { txn.PutAsIs(pod) })
	for name, want := range map[string]string{
		"postgres-0":          "of db",  // released in sight
		"web-5d9c7-x2k4q":     "of web", // its owners were never seen
		long[:58] + "x2k4q":   "of long",
		"web-api-5d9c7-x2k4q": "",
	} {
		if got := strings.Join(mirror.Read().Hidden(object.Pod.Key("default", name)), ", "); got != want {
			t.Errorf("%s hides %q, want %q", name, got, want)
		}
	}
}
