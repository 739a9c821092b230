package object

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// defaultPodRequests gives a Pod with limits of its own the requests of its
// containers, or failing those its limits.
func defaultPodRequests(spec *corev1.PodSpec) {
	if spec.Resources == nil || len(spec.Resources.Limits) == 0 {
		return
	}
	request := func(name corev1.ResourceName, amount resource.Quantity) {
		if spec.Resources.Requests == nil {
			spec.Resources.Requests = corev1.ResourceList{}
		}
		if _, ok := spec.Resources.Requests[name]; !ok {
			spec.Resources.Requests[name] = amount.DeepCopy()
		}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if amount, ok := peakRequest(spec, name); ok {
			request(name, amount)
		}
	}
	for name, limit := range spec.Resources.Limits {
		request(name, limit)
	}
}

// peakRequest is the most that the containers ask for at one time: an init
// container runs beside only the sidecars that precede it.
func peakRequest(spec *corev1.PodSpec, name corev1.ResourceName) (peak resource.Quantity, requested bool) {
	var running resource.Quantity
	start := func(c *corev1.Container, stays bool) {
		amount, ok := c.Resources.Requests[name]
		requested = requested || ok
		total := running.DeepCopy()
		total.Add(amount)
		if total.Cmp(peak) > 0 {
			peak = total
		}
		if stays {
			running = total
		}
	}
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		start(c, c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways)
	}
	for i := range spec.Containers {
		start(&spec.Containers[i], true)
	}
	return peak, requested
}
