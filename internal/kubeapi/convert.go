package kubeapi

import (
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// decode returns an object in the request's API version. Of the built-in kinds
// only the HorizontalPodAutoscaler has two; the versions of a custom kind differ in name alone.
func (r *request) decode(o *object.Object) object.Typed {
	typed := o.Decode()
	if r.token.ReadOnly {
		typed = withoutHidden(typed, r.store.Read().Hidden(o.Key))
	}
	if r.inEventsGroup && !r.wantsTable() { // a table's columns are the same in both groups
		return asEventsGroup(typed.(*corev1.Event))
	}
	if o.Version == r.version {
		return typed
	}
	switch scaler := typed.(type) {
	case *autoscalingv1.HorizontalPodAutoscaler:
		typed = scalerAsV2(scaler)
	case *autoscalingv2.HorizontalPodAutoscaler:
		typed = scalerAsV1(scaler)
	}
	typed.GetObjectKind().SetGroupVersionKind(r.gvk())
	return typed
}

// inStoredVersion is the way back from decode, so that a write through another version is no drift in itself.
func (r *request) inStoredVersion(next object.Typed, stored *object.Object) (object.Typed, error) {
	if stored.Version == r.version {
		return next, nil
	}
	switch scaler := next.(type) {
	case *autoscalingv1.HorizontalPodAutoscaler:
		if !fitsV1(stored.Decode().(*autoscalingv2.HorizontalPodAutoscaler)) {
			return nil, notServed("writing %s as autoscaling/v1, which would lose its metrics or behavior; use autoscaling/v2", stored.Key)
		}
		next = scalerAsV2(scaler)
	case *autoscalingv2.HorizontalPodAutoscaler:
		if !fitsV1(scaler) {
			return next, nil
		}
		next = scalerAsV1(scaler)
	}
	next.GetObjectKind().SetGroupVersionKind(stored.GroupVersionKind())
	return next, nil
}

func fitsV1(v2 *autoscalingv2.HorizontalPodAutoscaler) bool {
	return v2.Spec.Behavior == nil && len(v2.Spec.Metrics) == len(scalerAsV2(scalerAsV1(v2)).Spec.Metrics)
}

func scalerAsV2(v1 *autoscalingv1.HorizontalPodAutoscaler) *autoscalingv2.HorizontalPodAutoscaler {
	v2 := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: v1.ObjectMeta, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(v1.Spec.ScaleTargetRef), MinReplicas: v1.Spec.MinReplicas, MaxReplicas: v1.Spec.MaxReplicas,
	}}
	if target := v1.Spec.TargetCPUUtilizationPercentage; target != nil {
		v2.Spec.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: target},
		}}}
	}
	return v2
}

func scalerAsV1(v2 *autoscalingv2.HorizontalPodAutoscaler) *autoscalingv1.HorizontalPodAutoscaler {
	v1 := &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: v2.ObjectMeta, Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(v2.Spec.ScaleTargetRef), MinReplicas: v2.Spec.MinReplicas, MaxReplicas: v2.Spec.MaxReplicas,
	}}
	if i := slices.IndexFunc(v2.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool {
		return m.Resource != nil && m.Resource.Name == corev1.ResourceCPU
	}); i >= 0 {
		v1.Spec.TargetCPUUtilizationPercentage = v2.Spec.Metrics[i].Resource.Target.AverageUtilization
	}
	return v1
}
