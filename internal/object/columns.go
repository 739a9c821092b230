package object

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"
)

// Columns is how `kubectl get` lists a kind.
type Columns struct {
	Plain, Wide []string          // headings; the wide ones are shown by `-o wide`
	Cells       func(Typed) []any // one for each heading, the plain ones first
}

type headings = []string

func columnsOf[T Typed](plain, wide headings, cells func(T) []any) *Columns {
	return &Columns{plain, wide, reading(cells)}
}

// DefaultColumns is for a kind that has none of its own.
var DefaultColumns = columnsOf(headings{"Name", "Age"}, nil, func(t Typed) []any { return []any{t.GetName(), age(t)} })

const none = "<none>"

var workloadHeadings = headings{"Containers", "Images", "Selector"}

// Kubernetes' own columns for the common kinds.
var (
	podColumns = columnsOf(headings{"Name", "Ready", "Status", "Restarts", "Age"}, headings{"IP", "Node", "Nominated Node", "Readiness Gates"},
		func(p *corev1.Pod) []any {
			var ready, restarts int32
			for _, c := range p.Status.ContainerStatuses {
				if restarts += c.RestartCount; c.Ready {
					ready++
				}
			}
			return []any{p.Name, ratio(ready, int32(len(p.Spec.Containers))), PodStatus(p), fmt.Sprint(restarts), age(p),
				cmp.Or(p.Status.PodIP, none), cmp.Or(p.Spec.NodeName, none), none, none}
		})
	deploymentColumns = columnsOf(headings{"Name", "Ready", "Up-to-date", "Available", "Age"}, workloadHeadings, func(d *appsv1.Deployment) []any {
		return append(workloadRow(d, ratio(d.Status.ReadyReplicas, *d.Spec.Replicas), d.Status.UpdatedReplicas, d.Status.AvailableReplicas), metav1.FormatLabelSelector(d.Spec.Selector))
	})
	replicaSetColumns = columnsOf(headings{"Name", "Desired", "Current", "Ready", "Age"}, workloadHeadings, func(rs *appsv1.ReplicaSet) []any {
		return append(workloadRow(rs, *rs.Spec.Replicas, rs.Status.Replicas, rs.Status.ReadyReplicas), metav1.FormatLabelSelector(rs.Spec.Selector))
	})
	replicationControllerColumns = columnsOf(headings{"Name", "Desired", "Current", "Ready", "Age"}, workloadHeadings,
		func(rc *corev1.ReplicationController) []any {
			return append(workloadRow(rc, *rc.Spec.Replicas, rc.Status.Replicas, rc.Status.ReadyReplicas), labels.FormatLabels(rc.Spec.Selector))
		})
	statefulSetColumns = columnsOf(headings{"Name", "Ready", "Age"}, headings{"Containers", "Images"}, func(s *appsv1.StatefulSet) []any {
		return workloadRow(s, ratio(s.Status.ReadyReplicas, *s.Spec.Replicas))
	})
	daemonSetColumns = columnsOf(headings{"Name", "Desired", "Current", "Ready", "Up-to-date", "Available", "Node Selector", "Age"}, workloadHeadings,
		func(d *appsv1.DaemonSet) []any {
			s := d.Status
			return append(workloadRow(d, s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberReady,
				s.UpdatedNumberScheduled, s.NumberAvailable, labels.FormatLabels(d.Spec.Template.Spec.NodeSelector)), metav1.FormatLabelSelector(d.Spec.Selector))
		})
	jobColumns = columnsOf(headings{"Name", "Status", "Completions", "Duration", "Age"}, workloadHeadings, func(j *batchv1.Job) []any {
		return append(workloadRow(j, JobStatus(j), jobCompletions(j), jobDuration(j)), metav1.FormatLabelSelector(j.Spec.Selector))
	})
	cronJobColumns = columnsOf(headings{"Name", "Schedule", "Timezone", "Suspend", "Active", "Last Schedule", "Age"}, workloadHeadings,
		func(c *batchv1.CronJob) []any {
			lastRun := none
			if c.Status.LastScheduleTime != nil {
				lastRun = Since(c.Status.LastScheduleTime.Time)
			}
			suspended := map[bool]string{true: "True", false: "False"}[*c.Spec.Suspend]
			return append(workloadRow(c, c.Spec.Schedule, ptr.Deref(c.Spec.TimeZone, none), suspended, len(c.Status.Active), lastRun), none)
		})
	serviceColumns = columnsOf(headings{"Name", "Type", "Cluster-IP", "External-IP", "Port(s)", "Age"}, headings{"Selector"}, func(s *corev1.Service) []any {
		external := cmp.Or(s.Spec.ExternalName, strings.Join(s.Spec.ExternalIPs, ","), none)
		if s.Spec.Type == corev1.ServiceTypeLoadBalancer && external == none {
			external = cmp.Or(commaList(s.Status.LoadBalancer.Ingress, func(i corev1.LoadBalancerIngress) string { return i.IP }), "<pending>")
		}
		ports := commaList(s.Spec.Ports, func(p corev1.ServicePort) string {
			if p.NodePort != 0 {
				return fmt.Sprintf("%d:%d/%s", p.Port, p.NodePort, p.Protocol)
			}
			return fmt.Sprintf("%d/%s", p.Port, p.Protocol)
		})
		return []any{s.Name, s.Spec.Type, cmp.Or(s.Spec.ClusterIP, none), external, cmp.Or(ports, none), age(s), labels.FormatLabels(s.Spec.Selector)}
	})
	ingressColumns = columnsOf(headings{"Name", "Class", "Hosts", "Address", "Ports", "Age"}, nil,
		func(i *networkingv1.Ingress) []any {
			hosts, ports := commaList(i.Spec.Rules, func(rule networkingv1.IngressRule) string { return cmp.Or(rule.Host, "*") }), "80"
			address := commaList(i.Status.LoadBalancer.Ingress, func(at networkingv1.IngressLoadBalancerIngress) string { return cmp.Or(at.IP, at.Hostname) })
			if len(i.Spec.TLS) > 0 {
				ports = "80, 443"
			}
			return []any{i.Name, ptr.Deref(i.Spec.IngressClassName, none), cmp.Or(hosts, "*"), address, ports, age(i)}
		})
	claimColumns = columnsOf(headings{"Name", "Status", "Volume", "Capacity", "Access Modes", "StorageClass", "VolumeAttributesClass", "Age"}, headings{"VolumeMode"},
		func(c *corev1.PersistentVolumeClaim) []any {
			return []any{c.Name, c.Status.Phase, c.Spec.VolumeName, "", "", ptr.Deref(c.Spec.StorageClassName, ""),
				ptr.Deref(c.Spec.VolumeAttributesClassName, "<unset>"), age(c), ptr.Deref(c.Spec.VolumeMode, "<unset>")}
		})
	autoscalerColumns = columnsOf(headings{"Name", "Reference", "Targets", "MinPods", "MaxPods", "Replicas", "Age"}, nil,
		func(t Typed) []any {
			if h, ok := t.(*autoscalingv1.HorizontalPodAutoscaler); ok {
				return autoscalerRow(h, h.Spec.ScaleTargetRef.Kind+"/"+h.Spec.ScaleTargetRef.Name, h.Spec.TargetCPUUtilizationPercentage, h.Spec.MinReplicas, h.Spec.MaxReplicas)
			}
			h := t.(*autoscalingv2.HorizontalPodAutoscaler)
			var cpu *int32
			for _, metric := range h.Spec.Metrics {
				if metric.Resource != nil && metric.Resource.Name == corev1.ResourceCPU {
					cpu = metric.Resource.Target.AverageUtilization
					break
				}
			}
			return autoscalerRow(h, h.Spec.ScaleTargetRef.Kind+"/"+h.Spec.ScaleTargetRef.Name, cpu, h.Spec.MinReplicas, h.Spec.MaxReplicas)
		})
	configMapColumns      = columnsOf(headings{"Name", "Data", "Age"}, nil, func(c *corev1.ConfigMap) []any { return []any{c.Name, len(c.Data) + len(c.BinaryData), age(c)} })
	secretColumns         = columnsOf(headings{"Name", "Type", "Data", "Age"}, nil, func(s *corev1.Secret) []any { return []any{s.Name, s.Type, len(s.Data), age(s)} })
	namespaceColumns      = columnsOf(headings{"Name", "Status", "Age"}, nil, func(n *corev1.Namespace) []any { return []any{n.Name, n.Status.Phase, age(n)} })
	serviceAccountColumns = columnsOf(headings{"Name", "Secrets", "Age"}, nil, func(s *corev1.ServiceAccount) []any { return []any{s.Name, len(s.Secrets), age(s)} })
	eventColumns          = columnsOf(headings{"Last Seen", "Type", "Reason", "Object", "Message"}, headings{"Source", "First Seen", "Count", "Name"},
		func(e *corev1.Event) []any {
			return []any{Since(e.LastTimestamp.Time), e.Type, e.Reason, strings.ToLower(e.InvolvedObject.Kind) + "/" + e.InvolvedObject.Name, e.Message,
				e.Source.Component, Since(e.FirstTimestamp.Time), e.Count, e.Name}
		})
)

// workloadRow gives a workload's name, its own cells, its age, and its containers and images.
func workloadRow(t Typed, cells ...any) []any {
	containers := PodSpec(t).Containers
	names := commaList(containers, func(c corev1.Container) string { return c.Name })
	images := commaList(containers, func(c corev1.Container) string { return c.Image })
	return append(append([]any{t.GetName()}, cells...), age(t), names, images)
}

// JobStatus is the one word that says how a Job stands.
func JobStatus(job *batchv1.Job) string {
	switch end := JobEnd(job); {
	case end != nil:
		return string(end.Type)
	case ptr.Deref(job.Spec.Suspend, false):
		return "Suspended"
	case job.Status.StartTime == nil:
		return "NotStarted"
	}
	return "Running"
}

func jobCompletions(job *batchv1.Job) string {
	if job.Spec.Completions == nil && ptr.Deref(job.Spec.Parallelism, 1) > 1 {
		return fmt.Sprintf("%d/1 of %d", job.Status.Succeeded, *job.Spec.Parallelism)
	}
	return ratio(job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1))
}

func jobDuration(job *batchv1.Job) string {
	switch status := job.Status; {
	case status.StartTime == nil:
		return ""
	case status.CompletionTime == nil:
		return Since(status.StartTime.Time)
	default:
		return duration.HumanDuration(status.CompletionTime.Sub(status.StartTime.Time))
	}
}

func autoscalerRow(t Typed, reference string, cpu, minPods *int32, maxPods int32) []any {
	targets := "<unknown>"
	if cpu != nil {
		targets = fmt.Sprintf("cpu: <unknown>/%d%%", *cpu)
	}
	return []any{t.GetName(), reference, targets, minPods, maxPods, 0, age(t)}
}

func ratio(part, whole int32) string { return fmt.Sprintf("%d/%d", part, whole) }

func commaList[T any](list []T, text func(T) string) string {
	parts := make([]string, len(list))
	for i, element := range list {
		parts[i] = text(element)
	}
	return strings.Join(parts, ",")
}

func age(t Typed) string { return Since(t.GetCreationTimestamp().Time) }

// Since words the time that has passed as kubectl does, such as "5m".
func Since(t time.Time) string {
	if t.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(time.Since(t))
}
