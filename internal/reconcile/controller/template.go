package controller

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// This file has what all workloads do with their Pod templates.

// podOf returns a Pod of a workload, still without a name.
func podOf(workload object.Typed, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: object.Pod.Kind},
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    workload.GetName() + "-",
			Namespace:       workload.GetNamespace(),
			Labels:          maps.Clone(template.Labels),
			Annotations:     maps.Clone(template.Annotations),
			OwnerReferences: []metav1.OwnerReference{controllerRef(workload)},
		},
		Spec: *template.Spec.DeepCopy(),
	}
	object.Default(pod)
	return pod
}

// createPod stores a new Pod, under a generated name if it has none, and leaves its first status in it.
func (t *Txn) createPod(workload object.Typed, pod *corev1.Pod) *state.Entry {
	if pod.Name == "" {
		pod.Name = t.freeName(object.Pod, pod.Namespace, pod.GenerateName)
	}
	t.setCreationFields(pod)
	t.recordEvent(workload, pendingEvent{reason: "SuccessfulCreate", message: "Created pod: " + pod.Name, pod: pod.Name})
	return t.syncPod(pod)
}

func (t *Txn) deletePod(workload object.Typed, pod *state.Entry, why string) {
	t.Delete(pod.Key, false)
	t.recordEvent(workload, pendingEvent{reason: "SuccessfulDelete", message: "Deleted pod: " + pod.Key.Name + why, pod: pod.Key.Name})
}

// rollsForConfig changes the template of a workload that restarts on a config change, if a Pod of that template
// has seen one. The caller must then write the workload. isCurrent tells those Pods, and is nil if all are.
func (t *Txn) rollsForConfig(workload object.Typed, pods []*state.Entry, isCurrent func(*state.Entry) bool) bool {
	needsRestart := func(pod *state.Entry) bool { return (isCurrent == nil || isCurrent(pod)) && t.restartable(pod) }
	if !object.RestartsOnConfigChange(workload) || !slices.ContainsFunc(pods, needsRestart) {
		return false
	}
	template := object.PodTemplate(workload)
	previous := template.Annotations[object.ConfigHashAnnotation]
	object.Annotate(template, object.ConfigHashAnnotation, shortHash(fmt.Append(nil, previous, t.store.ResourceVersion())))
	t.recordEvent(workload, pendingEvent{reason: "ConfigChanged", message: "Rolling, because its Pods' env or mounted files have changed"})
	return true
}
