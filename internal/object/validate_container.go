package object

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (r *report) container(at *field.Path, c *corev1.Container, hostNetwork bool, volumes map[string]bool) {
	r.name(at.Child("name"), c.Name, dnsLabel)
	r.required(at.Child("image"), c.Image != "")
	oneOf(r, at.Child("imagePullPolicy"), c.ImagePullPolicy, "Always", "IfNotPresent", "Never")
	oneOf(r, at.Child("terminationMessagePolicy"), c.TerminationMessagePolicy, "File", "FallbackToLogsOnError")
	r.containerPorts(at.Child("ports"), c.Ports, hostNetwork)
	r.env(at, c)
	r.resources(at.Child("resources"), c.Resources)
	r.mounts(at.Child("volumeMounts"), c.VolumeMounts, volumes)
	r.probe(at, "livenessProbe", c.LivenessProbe)
	r.probe(at, "readinessProbe", c.ReadinessProbe)
	r.probe(at, "startupProbe", c.StartupProbe)
	if c.Lifecycle != nil {
		r.hook(at.Child("lifecycle", "postStart"), c.Lifecycle.PostStart)
		r.hook(at.Child("lifecycle", "preStop"), c.Lifecycle.PreStop)
	}
}

func (r *report) containerPorts(at *field.Path, ports []corev1.ContainerPort, hostNetwork bool) {
	names := map[string]bool{}
	for i, port := range ports {
		at := at.Index(i)
		if port.Name != "" {
			r.spelling(at.Child("name"), port.Name, portName)
			r.unique(at.Child("name"), port.Name, names)
		}
		r.port(at.Child("containerPort"), port.ContainerPort)
		r.protocol(at.Child("protocol"), port.Protocol)
		if port.HostPort != 0 {
			r.port(at.Child("hostPort"), port.HostPort)
			if hostNetwork && port.HostPort != port.ContainerPort {
				r.add(at.Child("hostPort"), "must equal containerPort when hostNetwork is true")
			}
		}
	}
}

func (r *report) port(at *field.Path, port int32) { r.between(at, &port, 1, 65535) }

func (r *report) protocol(at *field.Path, protocol corev1.Protocol) {
	oneOf(r, at, protocol, "TCP", "UDP", "SCTP")
}

func (r *report) portOrName(at *field.Path, port intstr.IntOrString) {
	switch {
	case port.Type == intstr.Int:
		r.port(at, port.IntVal)
	case port.IntValue() > 0:
		r.add(at, "%s is read as a port's name; remove the quotes", quoted(port.StrVal))
	default:
		r.name(at, port.StrVal, portName)
	}
}

func (r *report) resources(at *field.Path, resources corev1.ResourceRequirements) {
	r.amounts(at.Child("limits"), resources.Limits)
	r.amounts(at.Child("requests"), resources.Requests)
	for name, request := range resources.Requests {
		if limit, ok := resources.Limits[name]; ok && request.Cmp(limit) > 0 {
			r.add(at.Child("requests").Key(string(name)), "%s is more than the limit of %s", request.String(), limit.String())
		}
	}
}

func (r *report) amounts(at *field.Path, amounts corev1.ResourceList) {
	for name, amount := range amounts {
		at := at.Key(string(name))
		if strings.Contains(string(name), "/") {
			r.spelling(at, string(name), labelKey)
		} else if !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			oneOf(r, at, name, "cpu", "memory", "ephemeral-storage")
		}
		if amount.Sign() < 0 {
			r.add(at, "%s is negative", amount.String())
		}
	}
}

func (r *report) mounts(at *field.Path, mounts []corev1.VolumeMount, volumes map[string]bool) {
	paths := map[string]bool{}
	for i, mount := range mounts {
		at := at.Index(i)
		if r.required(at.Child("name"), mount.Name != "") && !volumes[mount.Name] {
			r.add(at.Child("name"), "%s is not one of the Pod's volumes", quoted(mount.Name))
		}
		r.required(at.Child("mountPath"), mount.MountPath != "")
		r.unique(at.Child("mountPath"), mount.MountPath, paths)
		r.innerPath(at.Child("subPath"), mount.SubPath)
		r.innerPath(at.Child("subPathExpr"), mount.SubPathExpr)
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			r.add(at, "has subPath and subPathExpr; keep only one")
		}
	}
}

func (r *report) probe(container *field.Path, name string, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	at := container.Child(name)
	r.exactlyOne(at, &probe.ProbeHandler, "exec, httpGet, tcpSocket, grpc")
	r.actions(at, probe.Exec, probe.HTTPGet, probe.TCPSocket)
	if probe.GRPC != nil {
		r.port(at.Child("grpc", "port"), probe.GRPC.Port)
	}
	atLeast(r, at.Child("initialDelaySeconds"), &probe.InitialDelaySeconds, 0)
	atLeast(r, at.Child("timeoutSeconds"), &probe.TimeoutSeconds, 1)
	atLeast(r, at.Child("periodSeconds"), &probe.PeriodSeconds, 1)
	atLeast(r, at.Child("failureThreshold"), &probe.FailureThreshold, 1)
	atLeast(r, at.Child("successThreshold"), &probe.SuccessThreshold, 1)
	if name != "readinessProbe" && probe.SuccessThreshold > 1 {
		r.add(at.Child("successThreshold"), "must be 1 in a %s", name)
	}
}

func (r *report) hook(at *field.Path, hook *corev1.LifecycleHandler) {
	if hook != nil {
		r.exactlyOne(at, hook, "exec, httpGet, sleep")
		r.actions(at, hook.Exec, hook.HTTPGet, hook.TCPSocket)
	}
}

func (r *report) actions(at *field.Path, exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
	if exec != nil {
		r.required(at.Child("exec", "command"), len(exec.Command) > 0)
	}
	if get != nil {
		r.portOrName(at.Child("httpGet", "port"), get.Port)
		oneOf(r, at.Child("httpGet", "scheme"), get.Scheme, "HTTP", "HTTPS")
	}
	if socket != nil {
		r.portOrName(at.Child("tcpSocket", "port"), socket.Port)
	}
}
