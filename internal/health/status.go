package health

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// OfStatus goes by an object's own status. The entry is nil for one that doesn't exist.
func OfStatus(live *state.ReadTxn, entry *state.Entry) (health state.Health, healthy bool) {
	switch {
	case entry == nil:
		return newHealth(status.NotFoundStatus, "it doesn't exist"), false
	case !live.Controlled(entry.Key.GroupKind()):
		return health, true // no controller here gives it a status
	case entry.RolledOut:
		return health, true // the usual case, and far cheaper than kstatus
	}
	typed := entry.Decode()
	why := object.WhyNotRun(typed)
	if why != "" && !live.Shared {
		return newHealth(status.FailedStatus, "it doesn't run: "+why), false
	}
	typed.SetManagedFields(nil) // they are slow to convert
	tree := object.TreeOf(typed)
	result, err := status.Compute(&unstructured.Unstructured{Object: tree})
	if err != nil {
		return newHealth(status.UnknownStatus, err.Error()), false
	}
	job, isJob := typed.(*batchv1.Job)
	if isJob && result.Status == status.FailedStatus && object.JobEnd(job) != nil {
		result.Message = joinParts(result.Message, object.JobEnd(job).Message)
	}
	if result.Status != status.CurrentStatus {
		return newHealth(result.Status, result.Message), false
	}
	if health, ok := currentButUnhealthy(typed); ok {
		return health, false
	}
	if !object.HasSchema(typed) && !holdsValue(tree["status"]) && expectsStatus(live, entry.Key) {
		return noStatus, false
	}
	return newHealth(result.Status, result.Message), true
}

// currentButUnhealthy covers what kstatus calls Current because its controller has
// caught up with its spec, although it has failed, is unfinished or lacks ready Pods.
func currentButUnhealthy(typed object.Typed) (health state.Health, found bool) {
	tooFew := func(ready int32, wanted *int32) (state.Health, bool) {
		if wanted == nil || ready >= *wanted {
			return health, false
		}
		return newHealth(status.InProgressStatus, fmt.Sprintf("Ready: %d/%d", ready, *wanted)), true
	}
	switch t := typed.(type) {
	case *corev1.Pod:
		return newHealth(status.FailedStatus, "Pod has failed"), t.Status.Phase == corev1.PodFailed
	case *batchv1.Job:
		complete := slices.ContainsFunc(t.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
		})
		s := t.Status
		return newHealth(status.InProgressStatus, fmt.Sprintf("Job has not finished: %d active, %d succeeded, %d failed", s.Active, s.Succeeded, s.Failed)), !complete
	case *corev1.ReplicationController: // kstatus has no rule for the kind
		return tooFew(t.Status.AvailableReplicas, t.Spec.Replicas)
	case *appsv1.StatefulSet: // with OnDelete, kstatus counts no Pods
		return tooFew(t.Status.ReadyReplicas, t.Spec.Replicas)
	}
	return health, false
}

// UnobservedKinds names the declared kinds that would have a status on a
// cluster, and get none here. Their objects are neither healthy nor unhealthy.
func UnobservedKinds(live *state.ReadTxn) (names []string) {
	for _, kind := range live.KindsNamed("") {
		// A Service is as ready here as on a cluster once it has its address.
		if !IsInert(live, kind) || kind == object.Service {
			continue
		}
		for id := range state.Records.Keys(live, kind.Kind+"/"+kind.Group+"/") {
			key, _ := object.ParseID(id)
			if entry := live.Get(key); entry != nil {
				if blank := object.New(entry.GroupVersionKind()); !object.HasSchema(blank) || object.TreeOf(blank)["status"] != nil {
					names = append(names, kind.Kind)
				}
				break
			}
		}
	}
	return names
}

// OfDeletion is the health of an object that a cluster is still deleting.
func OfDeletion(deletion state.Deletion) state.Health {
	return newHealth(status.TerminatingStatus, reconcile.StillDeleting(deletion.Finalizers))
}

// OfExpiredJob is the health of an expired Job that is not known to have succeeded.
func OfExpiredJob(run state.JobRun) state.Health {
	const remedy = "; change its manifest to run it again"
	if run.Outcome == state.JobFailed {
		return newHealth(status.FailedStatus, "it failed ("+run.Message+"), and has since been removed"+remedy)
	}
	return newHealth(status.UnknownStatus, "it was removed while syncd wasn't watching, and may have run to its end"+remedy)
}

// IsInert reports whether a cluster would act on a kind that is only stored here.
func IsInert(live *state.ReadTxn, kind object.GroupKind) bool {
	if app.IsDelivery(kind) && followsPointers(live) {
		return false
	}
	served := live.HasRuntime() && (kind == object.Service || kind == object.Ingress || kind == object.PersistentVolumeClaim)
	return !served && !live.Controlled(kind) && !slices.Contains(readByControllers, kind)
}

// followsPointers reports whether a pointer has become an app.
func followsPointers(live *state.ReadTxn) bool {
	for _, stored := range state.Apps.All(live, "") {
		if stored.Pointer != nil {
			return true
		}
	}
	return false
}

var readByControllers = []object.GroupKind{object.ConfigMap, object.Secret, object.Namespace, object.Event, object.CRD}
