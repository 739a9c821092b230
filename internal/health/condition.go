package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Condition is how one live object stands, as the page says it. It is stricter than
// an object's health, which is only whether a sync has anything left to wait for.
type Condition string

// The conditions.
const (
	Healthy    Condition = "healthy"
	Unhealthy  Condition = "unhealthy"   // a Health says why
	NotRunning Condition = "not running" // nothing here acts on its kind
	Stored     Condition = "stored"      // it has no status to go by
)

// warningStatus is the status of what is as its spec asks, and still needs attention.
const warningStatus = "Warning"

const cannotRestart = "it runs, but a new Pod could not start: "

// Watches says what of a target can't be seen.
type Watches interface {
	// Fault says why the target can't be reached, and WatchError why its objects of one kind aren't known.
	Fault() error
	WatchError(kind object.GroupKind) error
}

// ConditionOf says how an object stands. The Health says why, and is nil unless the condition is Unhealthy.
func ConditionOf(watches Watches, live *state.ReadTxn, key object.Key) (Condition, *api.Health) {
	unhealthy := func(status, message string) (Condition, *api.Health) {
		return Unhealthy, &api.Health{Reference: api.Reference(key), Status: status, Message: live.Hidden(key).Text(message)}
	}
	record, _ := state.Records.Get(live, key.ID())
	if record.Handling == state.Unsent || record.Handling == state.LeftAlone && live.Get(key) == nil {
		return Stored, nil
	}
	if watches.Fault() != nil {
		return unhealthy(status.UnknownStatus.String(), "the cluster can't be reached, so this is how it was last seen")
	} else if err := watches.WatchError(key.GroupKind()); err != nil {
		return unhealthy(status.UnknownStatus.String(), err.Error())
	}
	if health, healthy := of(live, key); !healthy {
		return Unhealthy, new(describe(live, key, health))
	}
	entry := live.Get(key)
	if entry == nil { // a Job that succeeded, and was removed after its time to live
		return Healthy, nil
	}
	typed := entry.Decode()
	service, isService := typed.(*corev1.Service)
	selects := isService && object.SelectsPods(service)
	if event, ok := typed.(*corev1.Event); ok && event.Type == corev1.EventTypeWarning {
		return unhealthy(warningStatus, joinParts(event.Reason, event.Message))
	} else if selects && !hasReadyPod(live, service) {
		return unhealthy(warningStatus, "no ready Pod matches its selector")
	}
	failure := lastRunFailure(live, entry)
	if failure != "" {
		return unhealthy(warningStatus, failure)
	}
	if slices.ContainsFunc(live.Pods(entry), func(pod *state.Entry) bool { return !pod.Finished }) {
		if why := WhyBlocked(watches, live, entry); why != "" {
			return unhealthy(warningStatus, cannotRestart+why)
		} else if _, earlier := PodsByTemplate(live, entry); len(earlier) > 0 {
			return unhealthy(warningStatus, "some of its Pods are of an earlier template")
		}
	}
	switch {
	case IsInert(live, key.GroupKind()):
		return NotRunning, nil
	case selects || key.Is(object.Ingress) && live.HasRuntime() || object.HasController(key.GroupKind()) || live.Controlled(key.GroupKind()) && holdsValue(object.TreeOf(typed)["status"]):
		return Healthy, nil
	}
	return Stored, nil
}

func hasReadyPod(live *state.ReadTxn, service *corev1.Service) bool {
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for pod := range live.List(object.Pod, service.Namespace) {
		if pod.Ready && selector.Matches(pod.Labels) {
			return true
		}
	}
	return false
}

// holdsValue is false for nil, and for maps that hold only empty maps, as an Ingress's status does until it is served.
func holdsValue(value any) bool {
	tree, ok := value.(object.Tree)
	for _, inner := range tree {
		if holdsValue(inner) {
			return true
		}
	}
	return !ok && value != nil
}
