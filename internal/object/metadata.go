package object

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The annotations that syncd reads or writes.
const (
	PruneAnnotation       = "syncd/prune"
	ReplaceAnnotation     = "syncd/replace"
	RestartOnConfigChange = "syncd/restart-on-config-change"
	// HookRunAnnotation marks an object that syncd created as a hook.
	HookRunAnnotation = "syncd/hook-run"
	// SourceAnnotation names, in a cluster, the source that wrote an object.
	SourceAnnotation = "syncd/source"
	// ConfigHashAnnotation on a Pod template rolls a workload whose config has changed.
	ConfigHashAnnotation = "syncd/config-hash"
	// RestartedAtAnnotation on a Pod template rolls a workload, as `kubectl rollout restart` does.
	RestartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"
	RevisionAnnotation    = "deployment.kubernetes.io/revision"
	LastAppliedAnnotation = corev1.LastAppliedConfigAnnotation
)

// FieldManager is the name under which syncd writes to a cluster.
const FieldManager = "syncd"

// Annotate sets one annotation.
func Annotate(meta metav1.Object, name, value string) {
	annotations := meta.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[name] = value
	meta.SetAnnotations(annotations)
}

// OwnerKind returns the kind that an owner reference names.
func OwnerKind(ref metav1.OwnerReference) GroupKind {
	return GroupKind{Group: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group, Kind: ref.Kind}
}
