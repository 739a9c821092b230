package controller

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"syncd/internal/object"
)

// What the Deployment asked for when a ReplicaSet was last scaled, without and with its surge.
const (
	desiredAnnotation = "deployment.kubernetes.io/desired-replicas"
	maxAnnotation     = "deployment.kubernetes.io/max-replicas"
)

// maxSteps is roughly the most steps that a rolling update of simulated Pods takes.
const maxSteps = 50

// bounds returns how many Pods a rolling update may add, and how many it may lack.
func (r *rollout) bounds() (surge, unavailable int32) {
	rolling, replicas := r.Spec.Strategy.RollingUpdate, int(*r.Spec.Replicas)
	if rolling == nil || replicas == 0 {
		return 0, 0
	}
	above, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, replicas, true) // both are validated
	below, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	if above == 0 && below == 0 {
		below = 1
	}
	return int32(min(above, object.MaxReplicas)), int32(min(below, replicas))
}

func (r *rollout) scale(rs *appsv1.ReplicaSet, replicas int32) {
	if was := *rs.Spec.Replicas; was != replicas {
		direction := "up"
		if replicas < was {
			direction = "down"
		}
		r.scalings = append(r.scalings, fmt.Sprintf("Scaled %s replica set %s from %d to %d", direction, rs.Name, was, replicas))
		if rs.ResourceVersion != "" {
			rs.Generation++
		}
	}
	rs.Spec.Replicas = &replicas
	surge, _ := r.bounds()
	object.Annotate(rs, desiredAnnotation, strconv.Itoa(int(*r.Spec.Replicas)))
	object.Annotate(rs, maxAnnotation, strconv.Itoa(int(*r.Spec.Replicas+surge)))
}

// roll is one step of a rolling update: grow the current ReplicaSet as far as
// the surge allows, or else shrink the old ones as far as availability allows.
// So if the new Pods never become available, the old ones stay.
func (r *rollout) roll() {
	wanted, have := *r.Spec.Replicas, *r.current.Spec.Replicas
	surge, unavailable := r.bounds()
	// Simulated Pods are available at once, so nobody sees the steps. Thousands of them would take quadratic time.
	if have > 0 && r.instant && availableReplicas(r.current) == have {
		surge = max(surge, wanted/maxSteps)
	}
	room := wanted + surge - sum(r.all(), specReplicas)
	if next := min(wanted, have+max(0, room)); next != have || r.current.ResourceVersion == "" {
		r.scale(r.current, next)
		return
	}
	minimum := wanted - unavailable
	// Old Pods that aren't available go first, since losing them costs nothing.
	budget := sum(r.old, specReplicas) + availableReplicas(r.current) - minimum
	spare := sum(r.all(), availableReplicas) - minimum
	if budget <= 0 {
		return
	}
	r.shrinkOld(budget, func(rs *appsv1.ReplicaSet) int32 { return specReplicas(rs) - availableReplicas(rs) })
	r.shrinkOld(spare, specReplicas)
}

func (r *rollout) shrinkOld(budget int32, most func(*appsv1.ReplicaSet) int32) {
	for _, rs := range r.old {
		if by := min(budget, most(rs)); by > 0 {
			r.scale(rs, specReplicas(rs)-by)
			budget -= by
		}
	}
}

// stopOld empties the old ReplicaSets, and reports whether their Pods are gone.
func (r *rollout) stopOld() bool {
	running := sum(r.old, specReplicas) + sum(r.old, statusReplicas)
	r.shrinkOld(running, specReplicas)
	return running == 0
}

func (r *rollout) active() []*appsv1.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(r.all()), func(rs *appsv1.ReplicaSet) bool { return specReplicas(rs) == 0 })
}

// resized reports whether the Deployment's replicas changed since its ReplicaSets were scaled.
func (r *rollout) resized() bool {
	return slices.ContainsFunc(r.active(), func(rs *appsv1.ReplicaSet) bool {
		return rs.Annotations[desiredAnnotation] != "" && numberAnnotation(rs, desiredAnnotation) != int(*r.Spec.Replicas)
	})
}

// resize follows the Deployment's replicas without moving the rollout on. In
// mid-rollout each ReplicaSet keeps its share, and the largest takes the remainder.
func (r *rollout) resize() {
	active, wanted := r.active(), *r.Spec.Replicas
	if all := r.all(); len(active) == 0 && len(all) > 0 {
		active = all[len(all)-1:]
	}
	if len(active) == 1 {
		r.scale(active[0], wanted)
	}
	if len(active) <= 1 || !r.resized() {
		return
	}
	surge, _ := r.bounds()
	left, total := wanted+surge, sum(active, specReplicas)
	slices.SortStableFunc(active, func(a, b *appsv1.ReplicaSet) int { return int(specReplicas(a) - specReplicas(b)) })
	for i, rs := range active {
		share := left
		if i < len(active)-1 {
			share = min(left, int32(math.Round(float64(specReplicas(rs))*float64(wanted+surge)/float64(total))))
		}
		r.scale(rs, share)
		left -= share
	}
}

func sum(sets []*appsv1.ReplicaSet, count func(*appsv1.ReplicaSet) int32) (total int32) {
	for _, rs := range sets {
		total += count(rs)
	}
	return total
}

func specReplicas(rs *appsv1.ReplicaSet) int32      { return *rs.Spec.Replicas }
func statusReplicas(rs *appsv1.ReplicaSet) int32    { return rs.Status.Replicas }
func readyReplicas(rs *appsv1.ReplicaSet) int32     { return rs.Status.ReadyReplicas }
func availableReplicas(rs *appsv1.ReplicaSet) int32 { return rs.Status.AvailableReplicas }
