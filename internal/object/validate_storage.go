package object

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateClaim(r *report, claim *corev1.PersistentVolumeClaim) {
	r.claimSpec(specPath, &claim.Spec)
}

func (r *report) claimSpec(at *field.Path, spec *corev1.PersistentVolumeClaimSpec) {
	r.access(at, spec.AccessModes, spec.VolumeMode)
	r.storage(at.Child("resources", "requests"), spec.Resources.Requests)
	r.selector(at.Child("selector"), spec.Selector)
	if class := spec.StorageClassName; class != nil && *class != "" {
		r.spelling(at.Child("storageClassName"), *class, dnsSubdomain)
	}
}

func validatePersistentVolume(r *report, volume *corev1.PersistentVolume) {
	spec := &volume.Spec
	r.access(specPath, spec.AccessModes, spec.VolumeMode)
	r.storage(specPath.Child("capacity"), spec.Capacity)
	r.exactlyOne(specPath, &spec.PersistentVolumeSource, "csi, nfs, local, hostPath or another source")
	oneOf(r, specPath.Child("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy, "Retain", "Delete", "Recycle")
}

func (r *report) access(spec *field.Path, modes []corev1.PersistentVolumeAccessMode, volumeMode *corev1.PersistentVolumeMode) {
	at := spec.Child("accessModes")
	r.required(at, len(modes) > 0)
	for i, mode := range modes {
		oneOf(r, at.Index(i), mode, "ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
	}
	if volumeMode != nil {
		oneOf(r, spec.Child("volumeMode"), *volumeMode, "Filesystem", "Block")
	}
}

func (r *report) storage(at *field.Path, amounts corev1.ResourceList) {
	at = at.Key(string(corev1.ResourceStorage))
	if size, ok := amounts[corev1.ResourceStorage]; r.required(at, ok) && size.Sign() <= 0 {
		r.add(at, "must be more than 0")
	}
}

func validateStorageClass(r *report, class *storagev1.StorageClass) {
	r.required(field.NewPath("provisioner"), class.Provisioner != "")
	if policy := class.ReclaimPolicy; policy != nil && *policy != "" {
		oneOf(r, field.NewPath("reclaimPolicy"), *policy, "Delete", "Retain")
	}
	if mode := class.VolumeBindingMode; mode != nil {
		oneOf(r, field.NewPath("volumeBindingMode"), *mode, "Immediate", "WaitForFirstConsumer")
	}
}
