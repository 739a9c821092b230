package object

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (r *report) immutable(at *field.Path, next, old any) {
	if !equality.Semantic.DeepEqual(next, old) {
		r.add(at, "cannot be changed")
	}
}

// immutableFields names each field in which two structs of one type differ.
func (r *report) immutableFields(at *field.Path, next, old any) {
	a, b := reflect.ValueOf(next), reflect.ValueOf(old)
	for name, index := range fieldsOf(a.Type()) {
		r.immutable(at.Child(name), a.FieldByIndex(index).Interface(), b.FieldByIndex(index).Interface())
	}
}

func validateDeploymentUpdate(r *report, next, old *appsv1.Deployment) {
	r.immutable(selectorPath, next.Spec.Selector, old.Spec.Selector)
}

func validateReplicaSetUpdate(r *report, next, old *appsv1.ReplicaSet) {
	r.immutable(selectorPath, next.Spec.Selector, old.Spec.Selector)
}

func validateDaemonSetUpdate(r *report, next, old *appsv1.DaemonSet) {
	r.immutable(selectorPath, next.Spec.Selector, old.Spec.Selector)
}

func validateStatefulSetUpdate(r *report, next, old *appsv1.StatefulSet) {
	r.immutable(selectorPath, next.Spec.Selector, old.Spec.Selector)
	r.immutable(specPath.Child("serviceName"), next.Spec.ServiceName, old.Spec.ServiceName)
	r.immutable(specPath.Child("podManagementPolicy"), next.Spec.PodManagementPolicy, old.Spec.PodManagementPolicy)
	r.immutable(specPath.Child("volumeClaimTemplates"), next.Spec.VolumeClaimTemplates, old.Spec.VolumeClaimTemplates)
}

func validateServiceUpdate(r *report, next, old *corev1.Service) {
	switch {
	case next.Spec.Type == corev1.ServiceTypeExternalName || old.Spec.Type == corev1.ServiceTypeExternalName:
	case next.Spec.ClusterIP == "": // Kubernetes keeps the old one
	case old.Spec.ClusterIP == "" && next.Spec.ClusterIP != corev1.ClusterIPNone: // it may be what a cluster allocated
	default:
		r.immutable(specPath.Child("clusterIP"), next.Spec.ClusterIP, old.Spec.ClusterIP)
	}
}

func validateConfigMapUpdate(r *report, next, old *corev1.ConfigMap) {
	if r.markedImmutable(next.Immutable, old.Immutable) {
		r.immutableData(dataPath, next.Data, old.Data)
		r.immutableData(binaryDataPath, next.BinaryData, old.BinaryData)
	}
}

func validateSecretUpdate(r *report, next, old *corev1.Secret) {
	r.immutable(field.NewPath("type"), next.Type, old.Type)
	if r.markedImmutable(next.Immutable, old.Immutable) {
		r.immutableData(dataPath, next.Data, old.Data)
	}
}

// markedImmutable reports whether an object had immutable: true, and refuses an update that removes it.
func (r *report) markedImmutable(next, old *bool) bool {
	if old == nil || !*old {
		return false
	}
	r.immutable(field.NewPath("immutable"), next, old)
	return true
}

func (r *report) immutableData(at *field.Path, next, old any) {
	if !equality.Semantic.DeepEqual(next, old) {
		r.add(at, "cannot be changed once immutable is true")
	}
}

// validateClaimUpdate lets any claim grow. Kubernetes wants it bound first, but
// nothing binds a claim in the embedded store.
func validateClaimUpdate(r *report, next, old *corev1.PersistentVolumeClaim) {
	allowed := *old.Spec.DeepCopy()
	fill(&allowed.VolumeName, next.Spec.VolumeName)
	fill(&allowed.StorageClassName, next.Spec.StorageClassName)
	allowed.VolumeAttributesClassName = next.Spec.VolumeAttributesClassName
	allowed.Resources.Requests = next.Spec.Resources.Requests
	r.immutableFields(specPath, next.Spec, allowed)

	// A request may fall back after a failed expansion, but not to what the volume already has.
	size, capacity := next.Spec.Resources.Requests.Storage(), old.Status.Capacity.Storage()
	if size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && (capacity.IsZero() || size.Cmp(*capacity) <= 0) {
		r.add(specPath.Child("resources", "requests").Key("storage"), "cannot be changed to a smaller size")
	}
}

func validatePersistentVolumeUpdate(r *report, next, old *corev1.PersistentVolume) {
	allowed := old.Spec.PersistentVolumeSource.DeepCopy()
	if allowed.CSI != nil && next.Spec.CSI != nil {
		fill(&allowed.CSI.ControllerExpandSecretRef, next.Spec.CSI.ControllerExpandSecretRef)
	}
	r.immutableFields(specPath, next.Spec.PersistentVolumeSource, *allowed)
	r.immutable(specPath.Child("volumeMode"), next.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		r.immutable(specPath.Child("nodeAffinity"), next.Spec.NodeAffinity, old.Spec.NodeAffinity)
	}
}

func validateStorageClassUpdate(r *report, next, old *storagev1.StorageClass) {
	r.immutable(field.NewPath("provisioner"), next.Provisioner, old.Provisioner)
	r.immutable(field.NewPath("parameters"), next.Parameters, old.Parameters)
	r.immutable(field.NewPath("reclaimPolicy"), next.ReclaimPolicy, old.ReclaimPolicy)
	r.immutable(field.NewPath("volumeBindingMode"), next.VolumeBindingMode, old.VolumeBindingMode)
}

func validateRoleBindingUpdate(r *report, next, old *rbacv1.RoleBinding) {
	r.immutable(roleRefPath, next.RoleRef, old.RoleRef)
}

func validateClusterRoleBindingUpdate(r *report, next, old *rbacv1.ClusterRoleBinding) {
	r.immutable(roleRefPath, next.RoleRef, old.RoleRef)
}

func validatePriorityClassUpdate(r *report, next, old *schedulingv1.PriorityClass) {
	r.immutable(field.NewPath("value"), next.Value, old.Value)
}

func validateCRDUpdate(r *report, next, old *unstructured.Unstructured) {
	for _, path := range [][]string{{"spec", "scope"}, {"spec", "names", "kind"}} {
		r.immutable(field.NewPath(path[0], path[1:]...), textAt(next.Object, path...), textAt(old.Object, path...))
	}
}
