package controller

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
)

// claimKeys returns an ordinal's claims, one for each claim template.
func (r *statefulRun) claimKeys(ordinal int) (keys []object.Key) {
	for _, template := range r.Spec.VolumeClaimTemplates {
		keys = append(keys, object.PersistentVolumeClaim.Key(r.Namespace, template.Name+"-"+r.podName(ordinal)))
	}
	return keys
}

func (r *statefulRun) ownsClaims() bool {
	return r.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// mountClaims gives a new Pod a volume for each claim template, and creates the claims that don't exist.
func (t *Txn) mountClaims(r *statefulRun, pod *corev1.Pod, ordinal int) {
	var volumes []corev1.Volume
	for i, key := range r.claimKeys(ordinal) {
		template := r.Spec.VolumeClaimTemplates[i].DeepCopy()
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: key.Name},
		}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
		if t.store.Get(key) != nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: key.Kind},
			ObjectMeta: metav1.ObjectMeta{Name: key.Name, Namespace: key.Namespace, Labels: map[string]string{}, Annotations: template.Annotations},
			Spec:       template.Spec,
		}
		maps.Copy(claim.Labels, template.Labels)
		maps.Copy(claim.Labels, r.Spec.Selector.MatchLabels)
		object.Default(claim)
		t.create(claim)
		t.put(claim)
		t.recordEvent(r.StatefulSet, pendingEvent{reason: "SuccessfulCreate", message: "Created claim: " + key.Name})
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
	t.ownClaims(r, ordinal)
}

// applyRetention makes the StatefulSet the owner of its claims under whenDeleted: Delete, so that they go with it, and otherwise of none.
func (t *Txn) applyRetention(r *statefulRun) {
	for ordinal := range r.pods {
		t.ownClaims(r, ordinal)
	}
	for _, entry := range t.store.Owned(r.UID) {
		if entry.Key.Is(object.PersistentVolumeClaim) && entry.ControlledBy(r.UID) && !r.ownsClaims() {
			claim := entry.Decode()
			disown(claim, r.UID)
			t.put(claim)
		}
	}
}

func (t *Txn) ownClaims(r *statefulRun, ordinal int) {
	for _, key := range r.claimKeys(ordinal) {
		entry := t.store.Get(key)
		if r.ownsClaims() && entry != nil && entry.Controller == nil {
			claim := entry.Decode()
			claim.SetOwnerReferences(append(claim.GetOwnerReferences(), controllerRef(r.StatefulSet)))
			t.put(claim)
		}
	}
}

// releaseClaims deletes the claims of an ordinal that is scaled away, under whenScaled: Delete.
func (t *Txn) releaseClaims(r *statefulRun, ordinal int) {
	if r.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		return
	}
	for _, key := range r.claimKeys(ordinal) {
		entry := t.store.Get(key)
		if entry != nil && (entry.Controller == nil || entry.ControlledBy(r.UID)) {
			t.Delete(key, false)
			t.recordEvent(r.StatefulSet, pendingEvent{reason: "SuccessfulDelete", message: "Deleted claim: " + key.Name})
		}
	}
}
