package sync

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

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

// conditionOf returns a Health only with Unhealthy.
func (e *Engine) conditionOf(live *state.ReadTxn, key object.Key) (Condition, *Health) {
	unhealthy := func(status, message string) (Condition, *Health) {
		return Unhealthy, &Health{Reference(key), status, live.Hidden(key).Text(message)}
	}
	if e.target.Fault() != nil {
		return unhealthy(status.UnknownStatus.String(), "the cluster can't be reached, so this is how it was last seen")
	} else if err := e.target.Blind(key.GroupKind()); err != nil {
		return unhealthy(status.UnknownStatus.String(), err.Error())
	}
	if health, healthy := healthOf(live, key); !healthy {
		return unhealthy(health.Status, health.Message)
	}
	entry := live.Get(key)
	typed := entry.Decode()
	service, isService := typed.(*corev1.Service)
	selects := isService && object.SelectsPods(service)
	if event, ok := typed.(*corev1.Event); ok && event.Type == corev1.EventTypeWarning {
		return unhealthy(warningStatus, joinParts(event.Reason, event.Message))
	} else if selects && !hasReadyPod(live, service) {
		return unhealthy(warningStatus, "no ready Pod matches its selector")
	}
	if slices.ContainsFunc(podsOf(live, entry), func(pod *state.Entry) bool { return !pod.Finished }) {
		if why := e.whyBlocked(live, entry); why != "" {
			return unhealthy(warningStatus, "it runs, but a new Pod could not start: "+why)
		} else if _, earlier := podsByTemplate(live, entry); len(earlier) > 0 {
			return unhealthy(warningStatus, "some of its Pods are of an earlier template")
		}
	}
	switch {
	case e.isInert(live, key.GroupKind()):
		return NotRunning, nil
	case selects || slices.Contains(workloadKinds, key.GroupKind()) || live.Mirrors() && holdsValue(object.TreeOf(typed)["status"]):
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
