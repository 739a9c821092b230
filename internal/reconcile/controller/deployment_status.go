package controller

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

const (
	progressing = "ReplicaSetUpdated"
	paused      = "DeploymentPaused"
)

func (t *Txn) updateStatus(r *rollout) {
	before, status, sets := r.Status, &r.Status, r.all()
	status.ObservedGeneration = r.Generation
	status.Replicas = sum(sets, statusReplicas)
	status.ReadyReplicas = sum(sets, readyReplicas)
	status.AvailableReplicas = sum(sets, availableReplicas)
	status.UnavailableReplicas = max(0, sum(sets, specReplicas)-status.AvailableReplicas)
	status.UpdatedReplicas = 0
	subject := fmt.Sprintf("Deployment %q", r.Name)
	if r.current != nil {
		status.UpdatedReplicas = r.current.Status.Replicas
		subject = fmt.Sprintf("ReplicaSet %q", r.current.Name)
	}

	if _, unavailable := r.bounds(); status.AvailableReplicas >= *r.Spec.Replicas-unavailable {
		t.setCondition(status, appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		t.setCondition(status, appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}

	last := condition(status, appsv1.DeploymentProgressing)
	deadline := time.Duration(*r.Spec.ProgressDeadlineSeconds) * time.Second
	moved := status.UpdatedReplicas > before.UpdatedReplicas ||
		status.Replicas-status.UpdatedReplicas < before.Replicas-before.UpdatedReplicas ||
		status.ReadyReplicas > before.ReadyReplicas || status.AvailableReplicas > before.AvailableReplicas
	switch {
	case r.Spec.Paused:
		t.setCondition(status, last.Type, corev1.ConditionUnknown, paused, "Deployment is paused")
	case r.complete():
		t.setCondition(status, last.Type, corev1.ConditionTrue, object.RolloutComplete, subject+" has successfully progressed.")
	case last.Reason == object.RolloutComplete && status.Replicas == status.UpdatedReplicas && r.current != nil && r.current.ResourceVersion != "":
		// The rollout is over. Pods that come and go since are no part of it.
	case moved || last.Reason == "" || last.Reason == paused || last.Reason == object.RolloutComplete || status.ObservedGeneration != before.ObservedGeneration:
		t.setCondition(status, last.Type, corev1.ConditionTrue, progressing, subject+" is progressing.")
		last.LastUpdateTime = t.now
	case last.Reason == progressing && deadline < math.MaxInt32*time.Second && t.now.Sub(last.LastUpdateTime.Time) > deadline:
		t.setCondition(status, last.Type, corev1.ConditionFalse, "ProgressDeadlineExceeded", subject+" has timed out progressing.")
		t.recordEvent(r.Deployment, pendingEvent{warning: true, reason: last.Reason, message: last.Message})
	}
	if last.Reason == progressing && deadline < math.MaxInt32*time.Second {
		t.wakeAt(object.KeyOf(r.Deployment), last.LastUpdateTime.Add(deadline+time.Second))
	}
}

func (r *rollout) complete() bool {
	wanted, status := *r.Spec.Replicas, r.Status
	return r.current != nil && status.UpdatedReplicas == wanted && status.Replicas == wanted && status.AvailableReplicas == wanted
}

// condition returns the condition of a type, adding an empty one if need be.
func condition(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	i := slices.IndexFunc(status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == kind })
	if i < 0 {
		i = len(status.Conditions)
		status.Conditions = append(status.Conditions, appsv1.DeploymentCondition{Type: kind})
	}
	return &status.Conditions[i]
}

func (t *Txn) setCondition(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType, value corev1.ConditionStatus, reason, message string) {
	c := condition(status, kind)
	if c.Status != value {
		c.LastTransitionTime = t.now
	}
	if c.Status != value || c.Reason != reason || c.Message != message {
		c.Status, c.Reason, c.Message, c.LastUpdateTime = value, reason, message, t.now
	}
}
