package object

import (
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
)

func validateAutoscaler(r *report, t Typed) {
	switch scaler := t.(type) {
	case *autoscalingv1.HorizontalPodAutoscaler:
		spec := &scaler.Spec
		r.scaling(spec.ScaleTargetRef.Kind, spec.ScaleTargetRef.Name, spec.MinReplicas, spec.MaxReplicas)
		atLeast(r, specPath.Child("minReplicas"), spec.MinReplicas, 1)
		atLeast(r, specPath.Child("targetCPUUtilizationPercentage"), spec.TargetCPUUtilizationPercentage, 1)
	case *autoscalingv2.HorizontalPodAutoscaler:
		spec := &scaler.Spec
		r.scaling(spec.ScaleTargetRef.Kind, spec.ScaleTargetRef.Name, spec.MinReplicas, spec.MaxReplicas)
		// The feature gate HPAScaleToZero allows none, given a metric that needs no Pod.
		if slices.ContainsFunc(spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Object != nil || m.External != nil }) {
			atLeast(r, specPath.Child("minReplicas"), spec.MinReplicas, 0)
		} else {
			atLeast(r, specPath.Child("minReplicas"), spec.MinReplicas, 1)
		}
		for i := range spec.Metrics {
			at, metric := specPath.Child("metrics").Index(i), &spec.Metrics[i]
			oneOf(r, at.Child("type"), metric.Type, "Resource", "ContainerResource", "Pods", "Object", "External")
			r.exactlyOne(at, metric, "resource, containerResource, pods, object, external")
		}
	}
}

func (r *report) scaling(kind, name string, least *int32, most int32) {
	r.name(specPath.Child("scaleTargetRef", "kind"), kind, pathSegment)
	r.name(specPath.Child("scaleTargetRef", "name"), name, pathSegment)
	if at := specPath.Child("maxReplicas"); r.required(at, most != 0) && least != nil && most < *least {
		r.add(at, "%d is less than minReplicas", most)
	}
}

func validateDisruptionBudget(r *report, budget *policyv1.PodDisruptionBudget) {
	spec := &budget.Spec
	r.selector(selectorPath, spec.Selector)
	r.share(specPath.Child("minAvailable"), spec.MinAvailable)
	r.share(specPath.Child("maxUnavailable"), spec.MaxUnavailable)
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		r.add(specPath, "has minAvailable and maxUnavailable; keep only one")
	}
}
