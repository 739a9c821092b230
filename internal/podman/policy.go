package podman

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/config"
	"syncd/internal/ingress"
	"syncd/internal/object"
)

// ordinaryCapabilities are those of Kubernetes' baseline standard, but for MKNOD. Any other makes a container privileged.
var ordinaryCapabilities = strings.Fields("AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT")

// Refusals lists the access to the host that an object's Pods ask for and the settings don't
// allow, and the limits on connections that it asks for and Podman can't enforce.
func Refusals(settings config.Podman, t object.Typed) (problems object.Problems) {
	served, isIngress := t.(*networkingv1.Ingress)
	if isIngress {
		refused, _ := ingress.Problems(served)
		return refused
	}
	if service, ok := t.(*corev1.Service); ok {
		return unreadableRanges(service)
	} else if object.Restricts(t) {
		return object.Problems{{Message: object.NetworkPolicyNotEnforced}}
	}
	spec, prefix := runnable(t)
	if spec == nil {
		return nil
	}
	refuse := func(taken, allowed bool, setting, field string) {
		if taken && !allowed {
			problems = append(problems, object.Problem{Field: prefix + field, Message: fmt.Sprintf("gives the Pod a hold on the host; remove it, or set %s = true in [podman]", setting)})
		}
	}
	refuse(spec.HostNetwork, settings.AllowHostNamespaces, "allow_host_namespaces", "hostNetwork")
	refuse(spec.HostPID, settings.AllowHostNamespaces, "allow_host_namespaces", "hostPID")
	refuse(spec.HostIPC, settings.AllowHostNamespaces, "allow_host_namespaces", "hostIPC")
	for _, volume := range spec.Volumes {
		refuse(volume.HostPath != nil, settings.AllowHostPaths, "allow_host_paths", "volumes[name="+volume.Name+"].hostPath")
	}
	for i, c := range object.Containers(spec) {
		if security := c.SecurityContext; security != nil {
			field := containerField(spec, i) + "securityContext."
			refuse(ptr.Deref(security.Privileged, false), settings.AllowPrivileged, "allow_privileged", field+"privileged")
			refuse(security.Capabilities != nil && slices.ContainsFunc(security.Capabilities.Add, func(capability corev1.Capability) bool {
				return !slices.Contains(ordinaryCapabilities, strings.TrimPrefix(strings.ToUpper(string(capability)), "CAP_"))
			}), settings.AllowPrivileged, "allow_privileged", field+"capabilities.add")
		}
	}
	return problems
}

// runnable returns the spec of the Pods that an object runs here, with its place in the object, or nil.
func runnable(t object.Typed) (spec *corev1.PodSpec, prefix string) {
	if pod, ok := t.(*corev1.Pod); ok {
		return &pod.Spec, "spec."
	} else if object.KeyOf(t).Is(object.CronJob) {
		return object.PodSpec(t), "spec.jobTemplate.spec.template.spec."
	} else if _, _, controlled := object.Claims(t); controlled {
		return object.PodSpec(t), "spec.template.spec."
	}
	return nil, ""
}

// containerField names the container at an index of the init containers and the others together.
func containerField(spec *corev1.PodSpec, i int) string {
	if i < len(spec.InitContainers) {
		return "initContainers[name=" + spec.InitContainers[i].Name + "]."
	}
	return "containers[name=" + spec.Containers[i-len(spec.InitContainers)].Name + "]."
}
