package env

import (
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// field reads a fieldRef.
func (r *resolution) field(path string) (Value, bool) {
	text, ok := podField(r.pod, path)
	if !ok {
		r.fail("unsupported fieldPath: %s", path)
	}
	return Value{Value: text, Origin: Field, From: path}, ok
}

func podField(pod *corev1.Pod, path string) (string, bool) {
	var addresses []string
	switch path {
	case "metadata.name":
		return pod.Name, true
	case "metadata.namespace":
		return pod.Namespace, true
	case "metadata.uid":
		return string(pod.UID), true
	case "spec.nodeName", "spec.host":
		return pod.Spec.NodeName, true
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, true
	case "status.hostIP":
		return pod.Status.HostIP, true
	case "status.podIP":
		return pod.Status.PodIP, true
	case "status.hostIPs":
		for _, address := range pod.Status.HostIPs {
			addresses = append(addresses, address.IP)
		}
		return strings.Join(addresses, ","), true
	case "status.podIPs":
		for _, address := range pod.Status.PodIPs {
			addresses = append(addresses, address.IP)
		}
		return strings.Join(addresses, ","), true
	}
	path, closed := strings.CutSuffix(path, "']")
	switch field, key, _ := strings.Cut(path, "['"); field {
	case "metadata.labels":
		return pod.Labels[key], closed
	case "metadata.annotations":
		return pod.Annotations[key], closed
	}
	return "", false
}

// resource reads a resourceFieldRef: the quantity over its divisor, rounded up.
func (r *resolution) resource(ref *corev1.ResourceFieldSelector) (Value, bool) {
	value := Value{Origin: Resource, From: ref.Resource}
	owner := r.Name
	if ref.ContainerName != "" {
		owner = ref.ContainerName
		value.From += " of container " + owner
	}
	container := findContainer(r.pod, owner)
	if container == nil {
		r.fail("container %s not found", owner)
		return Value{}, false
	}
	bound, resource, _ := strings.Cut(ref.Resource, ".")
	name := corev1.ResourceName(resource)
	amount := container.Resources.Requests[name]
	switch bound {
	case "requests":
	case "limits":
		amount = container.Resources.Limits[name]
		if amount.IsZero() && r.pod.Spec.Resources != nil {
			amount = r.pod.Spec.Resources.Limits[name]
		}
		if amount.IsZero() {
			value.From += " (not set, so all that the node has)"
			return value, true
		}
	default:
		r.fail("unsupported container resource : %s", ref.Resource)
		return Value{}, false
	}
	units, divisor := amount.Value(), max(ref.Divisor.Value(), 1)
	if name == corev1.ResourceCPU {
		units, divisor = amount.MilliValue(), 1000
		if ref.Divisor.Sign() > 0 {
			divisor = ref.Divisor.MilliValue()
		}
	}
	value.Value = strconv.FormatFloat(math.Ceil(float64(units)/float64(divisor)), 'f', 0, 64)
	return value, true
}

// NeedsNode reports whether a container's resourceFieldRef names a limit that is not set.
// A kubelet gives it all that the node has, and Resolve, which knows no node, the empty string.
func NeedsNode(spec *corev1.PodSpec, container string, ref *corev1.ResourceFieldSelector) bool {
	r := resolution{Container: Container{Name: container}, pod: &corev1.Pod{Spec: *spec}}
	value, ok := r.resource(ref)
	return ok && value.Value == ""
}

func findContainer(pod *corev1.Pod, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			if containers[i].Name == name {
				return &containers[i]
			}
		}
	}
	return nil
}
