package object

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The annotations that syncd reads or writes.
const (
	PruneAnnotation       = "syncd/prune"
	ReplaceAnnotation     = "syncd/replace"
	RestartOnConfigChange = "syncd/restart-on-config-change"
	// SourceAnnotation names, in a cluster, the source that wrote an object.
	SourceAnnotation = "syncd/source"
	// ConfigHashAnnotation on a Pod template rolls a workload whose config has changed.
	ConfigHashAnnotation = "syncd/config-hash"
	// RestartedAtAnnotation on a Pod template rolls a workload, as `kubectl rollout restart` does.
	RestartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"
	RevisionAnnotation    = "deployment.kubernetes.io/revision"
	LastAppliedAnnotation = corev1.LastAppliedConfigAnnotation
)

// RolloutComplete is the reason of a Deployment's Progressing condition once its rollout is done.
const RolloutComplete = "NewReplicaSetAvailable"

// SameTemplate reports whether two Pod templates are equal but for the label by which a Deployment tells its ReplicaSets apart.
func SameTemplate(a, b corev1.PodTemplateSpec) bool {
	a.Labels, b.Labels = maps.Clone(a.Labels), maps.Clone(b.Labels)
	delete(a.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(b.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	first, _ := a.Marshal()
	second, _ := b.Marshal()
	return slices.Equal(first, second) || equality.Semantic.DeepEqual(a, b) // 1Gi is 1073741824
}

// OwnerKind returns the kind that an owner reference names.
func OwnerKind(ref metav1.OwnerReference) GroupKind {
	return GroupKind{Group: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group, Kind: ref.Kind}
}

// Annotate sets one annotation.
func Annotate(meta metav1.Object, name, value string) {
	annotations := meta.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[name] = value
	meta.SetAnnotations(annotations)
}

// PodStatus is the one word that says how a Pod stands: why a container waits, or else its reason or phase.
func PodStatus(pod *corev1.Pod) string {
	word := cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "" {
			if waiting.Reason == "ContainerCreating" && pod.Status.Message != "" {
				continue // the Pod's own reason says more
			}
			if word = waiting.Reason; waiting.Message != "" {
				break
			}
		}
	}
	return word
}

// CrashLoop is why a container waits that keeps ending.
const CrashLoop = "CrashLoopBackOff"

// PodTrouble says in a sentence why a Pod is not ready, if its status does.
func PodTrouble(pod *corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
			return waiting.Message
		} else if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("container %s exited with status %d", container.Name, ended.ExitCode)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Message != "" {
			return condition.Message
		}
	}
	return pod.Status.Message
}

// Addresses returns a Service's cluster IP and node ports, which no other Service may have.
func Addresses(service *corev1.Service) (addresses []string) {
	if ip := service.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		addresses = append(addresses, ip)
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			addresses = append(addresses, strconv.Itoa(int(port.NodePort)))
		}
	}
	return addresses
}

// PodSpec returns the spec of a Pod, or of a workload's Pods, or else nil.
func PodSpec(t Typed) *corev1.PodSpec {
	if pod, ok := t.(*corev1.Pod); ok {
		return &pod.Spec
	}
	if template := PodTemplate(t); template != nil {
		return &template.Spec
	}
	return nil
}

// FieldManager is the name under which syncd writes to a cluster.
const FieldManager = "syncd"

// RestartsOnConfigChange reports whether a workload asks for its stale Pods to be replaced.
func RestartsOnConfigChange(workload Typed) bool {
	return workload.GetAnnotations()[RestartOnConfigChange] == "true" || PodTemplate(workload).Annotations[RestartOnConfigChange] == "true"
}
