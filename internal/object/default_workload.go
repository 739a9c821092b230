package object

import (
	"maps"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func defaultDeployment(deployment *appsv1.Deployment) {
	spec := &deployment.Spec
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, 10)
	fillPointer(&spec.ProgressDeadlineSeconds, 600)
	fill(&spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		fillPointer(&spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		fillPointer(&spec.Strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		fillPointer(&spec.Strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
	}
}

func defaultReplicaSet(set *appsv1.ReplicaSet) { fillPointer(&set.Spec.Replicas, 1) }

func defaultReplicationController(controller *corev1.ReplicationController) {
	fillPointer(&controller.Spec.Replicas, 1)
	if template := controller.Spec.Template; template != nil {
		inherit(&controller.Spec.Selector, template.Labels)
		inherit(&controller.Labels, template.Labels)
	}
}

func inherit(labels *map[string]string, from map[string]string) {
	if len(*labels) == 0 && len(from) > 0 {
		*labels = maps.Clone(from)
	}
}

func defaultStatefulSet(set *appsv1.StatefulSet) {
	spec := &set.Spec
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, 10)
	fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		fillPointer(&strategy.RollingUpdate.Partition, 0)
	}
	fillPointer(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		// Protobuf does not keep these fields, so they would differ from every stored copy.
		spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{}
		defaultClaim(&spec.VolumeClaimTemplates[i])
	}
}

func defaultDaemonSet(set *appsv1.DaemonSet) {
	fillPointer(&set.Spec.RevisionHistoryLimit, 10)
	strategy := &set.Spec.UpdateStrategy
	fill(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		fillPointer(&strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
	}
}

func defaultJob(job *batchv1.Job) {
	spec := &job.Spec
	if spec.Parallelism == nil {
		fillPointer(&spec.Completions, 1)
	}
	fillPointer(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		fillPointer(&spec.BackoffLimit, math.MaxInt32)
	}
	fillPointer(&spec.BackoffLimit, 6)
	fillPointer(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	fillPointer(&spec.Suspend, false)
	fillPointer(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		fillPointer(&spec.PodReplacementPolicy, batchv1.Failed)
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				fill(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	fillPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	inherit(&job.Labels, spec.Template.Labels)
}

func defaultCronJob(job *batchv1.CronJob) {
	fill(&job.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	fillPointer(&job.Spec.Suspend, false)
	fillPointer(&job.Spec.SuccessfulJobsHistoryLimit, 3)
	fillPointer(&job.Spec.FailedJobsHistoryLimit, 1)
}

func defaultAutoscaler(t Typed) {
	const cpuPercent = 80
	switch scaler := t.(type) {
	case *autoscalingv1.HorizontalPodAutoscaler:
		fillPointer(&scaler.Spec.MinReplicas, 1)
		if scaler.Annotations["autoscaling.alpha.kubernetes.io/metrics"] == "" {
			fillPointer(&scaler.Spec.TargetCPUUtilizationPercentage, cpuPercent)
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		spec := &scaler.Spec
		fillPointer(&spec.MinReplicas, 1)
		if len(spec.Metrics) == 0 {
			target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(cpuPercent))}
			spec.Metrics = []autoscalingv2.MetricSpec{{
				Type:     autoscalingv2.ResourceMetricSourceType,
				Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
			}}
		}
		if behavior := spec.Behavior; behavior != nil {
			fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
			allPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
			defaultScalingRules(&behavior.ScaleUp, fourPods, allPods)
			defaultScalingRules(&behavior.ScaleDown, allPods)
			fillPointer(&behavior.ScaleUp.StabilizationWindowSeconds, 0)
		}
	}
}

func defaultScalingRules(rules **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
	fillPointer(rules, autoscalingv2.HPAScalingRules{})
	fillPointer(&(*rules).SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	if len((*rules).Policies) == 0 {
		(*rules).Policies = policies
	}
}
