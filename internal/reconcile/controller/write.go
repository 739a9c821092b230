package controller

import (
	"maps"
	"reflect"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"

	"syncd/internal/object"
)

// Write creates or updates a valid object, filling in what a server fills in:
// the UID, the generation, a Service's addresses. The stored status is kept.
func (t *Txn) Write(next object.Typed) error {
	key := object.KeyOf(next)
	if entry := t.store.Get(key); entry == nil {
		t.EnsureNamespace(key.Namespace)
		t.create(next)
	} else {
		setUpdateFields(next, entry.Decode())
	}
	if service, ok := next.(*corev1.Service); ok {
		if err := t.allocate(service); err != nil {
			return err
		}
	}
	if key.Is(object.CRD) {
		setEstablished(next.(*unstructured.Unstructured))
	}
	size := t.store.Bytes()
	t.put(next)
	if object.HasController(key.GroupKind()) {
		t.Wake(key)
	}
	return t.checkGrowth(key, size)
}

// EnsureNamespace creates a namespace unless it exists.
func (t *Txn) EnsureNamespace(name string) {
	if name == "" || t.store.Get(object.Namespace.Key("", name)) != nil {
		return
	}
	namespace := object.New(corev1.SchemeGroupVersion.WithKind(object.Namespace.Kind))
	namespace.SetName(name)
	object.Default(namespace)
	t.setCreationFields(namespace)
	t.put(namespace)
}

// create fills in what a server gives a new object.
func (t *Txn) create(next object.Typed) {
	t.setCreationFields(next)
	job, ok := next.(*batchv1.Job)
	if ok && !*job.Spec.ManualSelector {
		generateSelector(job)
	}
}

func generateSelector(job *batchv1.Job) {
	uid := string(job.UID)
	for name, value := range map[string]string{batchv1.ControllerUidLabel: uid, "controller-uid": uid, batchv1.JobNameLabel: job.Name, "job-name": job.Name} {
		metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, name, value)
	}
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: uid}}
}

// setEstablished gives a CRD the status that `kubectl wait` looks for. Its kind is served at once.
func setEstablished(crd *unstructured.Unstructured) {
	names, _, _ := unstructured.NestedFieldCopy(crd.Object, "spec", "names")
	since := crd.GetCreationTimestamp().UTC().Format(time.RFC3339)
	crd.Object["status"] = object.Tree{"acceptedNames": names, "conditions": []any{
		object.Tree{"type": "NamesAccepted", "status": "True", "reason": "NoConflicts", "lastTransitionTime": since},
		object.Tree{"type": "Established", "status": "True", "reason": "InitialNamesAccepted", "lastTransitionTime": since},
	}}
}

func (t *Txn) setCreationFields(next object.Typed) {
	next.SetUID(uuid.NewUUID())
	next.SetCreationTimestamp(t.now)
	next.SetDeletionTimestamp(nil)
	next.SetManagedFields(nil)
	next.SetGeneration(0)
	if specOf(next) != nil {
		next.SetGeneration(1)
	}
}

func setUpdateFields(next, old object.Typed) {
	next.SetUID(old.GetUID())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	next.SetDeletionTimestamp(nil)
	next.SetManagedFields(nil)
	next.SetGeneration(old.GetGeneration())
	changed := !equality.Semantic.DeepEqual(specOf(next), specOf(old))
	if _, ok := next.(*appsv1.Deployment); ok { // its annotations are copied to its ReplicaSets
		changed = changed || !maps.Equal(next.GetAnnotations(), old.GetAnnotations())
	}
	if changed {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	if status := member(next, "Status"); status.IsValid() && reflect.TypeOf(next) == reflect.TypeOf(old) {
		status.Set(member(old, "Status"))
	}
}

// specOf returns the part of an object whose changes the generation counts, or nil.
func specOf(t object.Typed) any {
	if loose, ok := t.(*unstructured.Unstructured); ok {
		content := maps.Clone(loose.Object)
		delete(content, "metadata")
		delete(content, "status")
		return content
	}
	if kind, ok := object.Lookup(object.KeyOf(t).GroupKind()); ok && kind.NoGeneration {
		return nil
	}
	if spec := member(t, "Spec"); spec.IsValid() {
		return spec.Interface()
	}
	return nil
}

func member(t object.Typed, name string) reflect.Value {
	return reflect.ValueOf(t).Elem().FieldByName(name)
}

// freeName returns a generated name that no object of the kind has.
func (t *Txn) freeName(kind object.GroupKind, namespace, prefix string) string {
	for {
		if name := object.GenerateName(prefix); t.store.Get(kind.Key(namespace, name)) == nil {
			return name
		}
	}
}
