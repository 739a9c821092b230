package kubeapi

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"syncd/internal/object"
)

const (
	none     = "<none>"
	workload = ";Containers,Images,Selector"
)

// builtinColumns has Kubernetes' own columns for the common kinds.
var builtinColumns = map[object.GroupKind]columns{
	object.Pod: of("Name,Ready,Status,Restarts,Age;IP,Node,Nominated Node,Readiness Gates", func(p *corev1.Pod) []any {
		var ready, restarts int32
		for _, c := range p.Status.ContainerStatuses {
			if restarts += c.RestartCount; c.Ready {
				ready++
			}
		}
		return []any{p.Name, ratio(ready, int32(len(p.Spec.Containers))), object.PodStatus(p), fmt.Sprint(restarts), age(p),
			cmp.Or(p.Status.PodIP, none), cmp.Or(p.Spec.NodeName, none), none, none}
	}),
	object.Deployment: of("Name,Ready,Up-to-date,Available,Age"+workload, func(d *appsv1.Deployment) []any {
		return wide(d, metav1.FormatLabelSelector(d.Spec.Selector), ratio(d.Status.ReadyReplicas, *d.Spec.Replicas), d.Status.UpdatedReplicas, d.Status.AvailableReplicas)
	}),
	object.ReplicaSet: of("Name,Desired,Current,Ready,Age"+workload, func(rs *appsv1.ReplicaSet) []any {
		return wide(rs, metav1.FormatLabelSelector(rs.Spec.Selector), *rs.Spec.Replicas, rs.Status.Replicas, rs.Status.ReadyReplicas)
	}),
	object.ReplicationController: of("Name,Desired,Current,Ready,Age"+workload, func(rc *corev1.ReplicationController) []any {
		return wide(rc, labels.FormatLabels(rc.Spec.Selector), *rc.Spec.Replicas, rc.Status.Replicas, rc.Status.ReadyReplicas)
	}),
	{Group: "apps", Kind: "StatefulSet"}: of("Name,Ready,Age;Containers,Images", func(s *appsv1.StatefulSet) []any {
		return wide(s, "", ratio(s.Status.ReadyReplicas, *s.Spec.Replicas))[:5]
	}),
	{Group: "apps", Kind: "DaemonSet"}: of("Name,Desired,Current,Ready,Up-to-date,Available,Node Selector,Age"+workload, func(d *appsv1.DaemonSet) []any {
		s := d.Status
		return wide(d, metav1.FormatLabelSelector(d.Spec.Selector), s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberReady,
			s.UpdatedNumberScheduled, s.NumberAvailable, labels.FormatLabels(d.Spec.Template.Spec.NodeSelector))
	}),
	{Group: "batch", Kind: "Job"}: of("Name,Status,Completions,Duration,Age"+workload, func(j *batchv1.Job) []any {
		return wide(j, metav1.FormatLabelSelector(j.Spec.Selector), "NoController", ratio(j.Status.Succeeded, *cmp.Or(j.Spec.Completions, new(int32(1)))), "")
	}),
	{Group: "batch", Kind: "CronJob"}: of("Name,Schedule,Timezone,Suspend,Active,Last Schedule,Age"+workload, func(c *batchv1.CronJob) []any {
		suspended := map[bool]string{true: "True", false: "False"}[*c.Spec.Suspend]
		return wide(c, none, c.Spec.Schedule, orElse(c.Spec.TimeZone, none), suspended, len(c.Status.Active), none)
	}),
	object.Service: of("Name,Type,Cluster-IP,External-IP,Port(s),Age;Selector", func(s *corev1.Service) []any {
		external := cmp.Or(s.Spec.ExternalName, strings.Join(s.Spec.ExternalIPs, ","), none)
		if s.Spec.Type == corev1.ServiceTypeLoadBalancer && external == none {
			external = cmp.Or(joined(s.Status.LoadBalancer.Ingress, func(i corev1.LoadBalancerIngress) string { return i.IP }), "<pending>")
		}
		ports := joined(s.Spec.Ports, func(p corev1.ServicePort) string {
			if p.NodePort != 0 {
				return fmt.Sprintf("%d:%d/%s", p.Port, p.NodePort, p.Protocol)
			}
			return fmt.Sprintf("%d/%s", p.Port, p.Protocol)
		})
		return []any{s.Name, s.Spec.Type, cmp.Or(s.Spec.ClusterIP, none), external, cmp.Or(ports, none), age(s), labels.FormatLabels(s.Spec.Selector)}
	}),
	{Group: "networking.k8s.io", Kind: "Ingress"}: of("Name,Class,Hosts,Address,Ports,Age", func(i *networkingv1.Ingress) []any {
		hosts, ports := joined(i.Spec.Rules, func(rule networkingv1.IngressRule) string { return cmp.Or(rule.Host, "*") }), "80"
		if len(i.Spec.TLS) > 0 {
			ports = "80, 443"
		}
		return []any{i.Name, orElse(i.Spec.IngressClassName, none), cmp.Or(hosts, "*"), "", ports, age(i)}
	}),
	object.PersistentVolumeClaim: of("Name,Status,Volume,Capacity,Access Modes,StorageClass,VolumeAttributesClass,Age;VolumeMode", func(c *corev1.PersistentVolumeClaim) []any {
		return []any{c.Name, c.Status.Phase, c.Spec.VolumeName, "", "", orElse(c.Spec.StorageClassName, ""),
			orElse(c.Spec.VolumeAttributesClassName, "<unset>"), age(c), orElse(c.Spec.VolumeMode, "<unset>")}
	}),
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: of("Name,Reference,Targets,MinPods,MaxPods,Replicas,Age", func(t object.Typed) []any {
		h, ok := t.(*autoscalingv1.HorizontalPodAutoscaler)
		if !ok {
			h = scalerAsV1(t.(*autoscalingv2.HorizontalPodAutoscaler))
		}
		targets := "<unknown>"
		if cpu := h.Spec.TargetCPUUtilizationPercentage; cpu != nil {
			targets = fmt.Sprintf("cpu: <unknown>/%d%%", *cpu)
		}
		return []any{h.Name, h.Spec.ScaleTargetRef.Kind + "/" + h.Spec.ScaleTargetRef.Name, targets, h.Spec.MinReplicas, h.Spec.MaxReplicas, 0, age(h)}
	}),
	object.ConfigMap:         of("Name,Data,Age", func(c *corev1.ConfigMap) []any { return []any{c.Name, len(c.Data) + len(c.BinaryData), age(c)} }),
	object.Secret:            of("Name,Type,Data,Age", func(s *corev1.Secret) []any { return []any{s.Name, s.Type, len(s.Data), age(s)} }),
	object.Namespace:         of("Name,Status,Age", func(n *corev1.Namespace) []any { return []any{n.Name, n.Status.Phase, age(n)} }),
	{Kind: "ServiceAccount"}: of("Name,Secrets,Age", func(s *corev1.ServiceAccount) []any { return []any{s.Name, len(s.Secrets), age(s)} }),
	object.Event: of("Last Seen,Type,Reason,Object,Message;Source,First Seen,Count,Name", func(e *corev1.Event) []any {
		return []any{since(e.LastTimestamp.Time), e.Type, e.Reason, strings.ToLower(e.InvolvedObject.Kind) + "/" + e.InvolvedObject.Name, e.Message,
			e.Source.Component, since(e.FirstTimestamp.Time), e.Count, e.Name}
	}),
}

// wide gives a workload's row: its name, its own cells, its age, and its containers, images and selector.
func wide(t object.Typed, selector string, cells ...any) []any {
	containers := object.PodSpec(t).Containers
	names := joined(containers, func(c corev1.Container) string { return c.Name })
	images := joined(containers, func(c corev1.Container) string { return c.Image })
	return append(append([]any{t.GetName()}, cells...), age(t), names, images, selector)
}

func ratio(part, whole int32) string { return fmt.Sprintf("%d/%d", part, whole) }

func joined[T any](list []T, text func(T) string) string {
	parts := make([]string, len(list))
	for i, element := range list {
		parts[i] = text(element)
	}
	return strings.Join(parts, ",")
}

func orElse[T ~string](value *T, otherwise T) T { return *cmp.Or(value, &otherwise) }
