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
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

const none = "<none>"

var workloadHeadings = headings{"Containers", "Images", "Selector"}

// builtinColumns has Kubernetes' own columns for the common kinds.
var builtinColumns = map[object.GroupKind]columns{
	object.Pod: of(headings{"Name", "Ready", "Status", "Restarts", "Age"}, headings{"IP", "Node", "Nominated Node", "Readiness Gates"},
		func(p *corev1.Pod) []any {
			var ready, restarts int32
			for _, c := range p.Status.ContainerStatuses {
				if restarts += c.RestartCount; c.Ready {
					ready++
				}
			}
			return []any{p.Name, ratio(ready, int32(len(p.Spec.Containers))), object.PodStatus(p), fmt.Sprint(restarts), age(p),
				cmp.Or(p.Status.PodIP, none), cmp.Or(p.Spec.NodeName, none), none, none}
		}),
	object.Deployment: of(headings{"Name", "Ready", "Up-to-date", "Available", "Age"}, workloadHeadings, func(d *appsv1.Deployment) []any {
		return append(workloadRow(d, ratio(d.Status.ReadyReplicas, *d.Spec.Replicas), d.Status.UpdatedReplicas, d.Status.AvailableReplicas), metav1.FormatLabelSelector(d.Spec.Selector))
	}),
	object.ReplicaSet: of(headings{"Name", "Desired", "Current", "Ready", "Age"}, workloadHeadings, func(rs *appsv1.ReplicaSet) []any {
		return append(workloadRow(rs, *rs.Spec.Replicas, rs.Status.Replicas, rs.Status.ReadyReplicas), metav1.FormatLabelSelector(rs.Spec.Selector))
	}),
	object.ReplicationController: of(headings{"Name", "Desired", "Current", "Ready", "Age"}, workloadHeadings,
		func(rc *corev1.ReplicationController) []any {
			return append(workloadRow(rc, *rc.Spec.Replicas, rc.Status.Replicas, rc.Status.ReadyReplicas), labels.FormatLabels(rc.Spec.Selector))
		}),
	{Group: "apps", Kind: "StatefulSet"}: of(headings{"Name", "Ready", "Age"}, headings{"Containers", "Images"}, func(s *appsv1.StatefulSet) []any {
		return workloadRow(s, ratio(s.Status.ReadyReplicas, *s.Spec.Replicas))
	}),
	{Group: "apps", Kind: "DaemonSet"}: of(headings{"Name", "Desired", "Current", "Ready", "Up-to-date", "Available", "Node Selector", "Age"}, workloadHeadings,
		func(d *appsv1.DaemonSet) []any {
			s := d.Status
			return append(workloadRow(d, s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberReady,
				s.UpdatedNumberScheduled, s.NumberAvailable, labels.FormatLabels(d.Spec.Template.Spec.NodeSelector)), metav1.FormatLabelSelector(d.Spec.Selector))
		}),
	{Group: "batch", Kind: "Job"}: of(headings{"Name", "Status", "Completions", "Duration", "Age"}, workloadHeadings, func(j *batchv1.Job) []any {
		return append(workloadRow(j, "NoController", ratio(j.Status.Succeeded, ptr.Deref(j.Spec.Completions, 1)), ""), metav1.FormatLabelSelector(j.Spec.Selector))
	}),
	{Group: "batch", Kind: "CronJob"}: of(headings{"Name", "Schedule", "Timezone", "Suspend", "Active", "Last Schedule", "Age"}, workloadHeadings,
		func(c *batchv1.CronJob) []any {
			suspended := map[bool]string{true: "True", false: "False"}[*c.Spec.Suspend]
			return append(workloadRow(c, c.Spec.Schedule, ptr.Deref(c.Spec.TimeZone, none), suspended, len(c.Status.Active), none), none)
		}),
	object.Service: of(headings{"Name", "Type", "Cluster-IP", "External-IP", "Port(s)", "Age"}, headings{"Selector"}, func(s *corev1.Service) []any {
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
	{Group: "networking.k8s.io", Kind: "Ingress"}: of(headings{"Name", "Class", "Hosts", "Address", "Ports", "Age"}, nil,
		func(i *networkingv1.Ingress) []any {
			hosts, ports := joined(i.Spec.Rules, func(rule networkingv1.IngressRule) string { return cmp.Or(rule.Host, "*") }), "80"
			if len(i.Spec.TLS) > 0 {
				ports = "80, 443"
			}
			return []any{i.Name, ptr.Deref(i.Spec.IngressClassName, none), cmp.Or(hosts, "*"), "", ports, age(i)}
		}),
	object.PersistentVolumeClaim: of(headings{"Name", "Status", "Volume", "Capacity", "Access Modes", "StorageClass", "VolumeAttributesClass", "Age"}, headings{"VolumeMode"},
		func(c *corev1.PersistentVolumeClaim) []any {
			return []any{c.Name, c.Status.Phase, c.Spec.VolumeName, "", "", ptr.Deref(c.Spec.StorageClassName, ""),
				ptr.Deref(c.Spec.VolumeAttributesClassName, "<unset>"), age(c), ptr.Deref(c.Spec.VolumeMode, "<unset>")}
		}),
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: of(headings{"Name", "Reference", "Targets", "MinPods", "MaxPods", "Replicas", "Age"}, nil,
		func(t object.Typed) []any {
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
	object.ConfigMap:         of(headings{"Name", "Data", "Age"}, nil, func(c *corev1.ConfigMap) []any { return []any{c.Name, len(c.Data) + len(c.BinaryData), age(c)} }),
	object.Secret:            of(headings{"Name", "Type", "Data", "Age"}, nil, func(s *corev1.Secret) []any { return []any{s.Name, s.Type, len(s.Data), age(s)} }),
	object.Namespace:         of(headings{"Name", "Status", "Age"}, nil, func(n *corev1.Namespace) []any { return []any{n.Name, n.Status.Phase, age(n)} }),
	{Kind: "ServiceAccount"}: of(headings{"Name", "Secrets", "Age"}, nil, func(s *corev1.ServiceAccount) []any { return []any{s.Name, len(s.Secrets), age(s)} }),
	object.Event: of(headings{"Last Seen", "Type", "Reason", "Object", "Message"}, headings{"Source", "First Seen", "Count", "Name"},
		func(e *corev1.Event) []any {
			return []any{since(e.LastTimestamp.Time), e.Type, e.Reason, strings.ToLower(e.InvolvedObject.Kind) + "/" + e.InvolvedObject.Name, e.Message,
				e.Source.Component, since(e.FirstTimestamp.Time), e.Count, e.Name}
		}),
}

// workloadRow gives a workload's name, its own cells, its age, and its containers and images.
func workloadRow(t object.Typed, cells ...any) []any {
	containers := object.PodSpec(t).Containers
	names := joined(containers, func(c corev1.Container) string { return c.Name })
	images := joined(containers, func(c corev1.Container) string { return c.Image })
	return append(append([]any{t.GetName()}, cells...), age(t), names, images)
}

func ratio(part, whole int32) string { return fmt.Sprintf("%d/%d", part, whole) }

func joined[T any](list []T, text func(T) string) string {
	parts := make([]string, len(list))
	for i, element := range list {
		parts[i] = text(element)
	}
	return strings.Join(parts, ",")
}
