package sync

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

const unhealthyShown = 100 // of one source

// Health is why a declared object is not as its spec asks.
type Health struct {
	Reference
	Status  string `json:"status"` // as kstatus has it
	Message string `json:"message"`
}

// Failed reports whether waiting will not help.
func (h Health) Failed() bool { return h.Status == status.FailedStatus.String() }

// judge keeps the health of a managed object up to date.
func (w *writer) judge(source string, key object.Key) {
	health, healthy := healthOf(w.view.Store, key)
	state.Unhealthy.PutIf(w.txn, !healthy, state.FileKey(source, key.ID()), health)
}

func healthOf(live *state.ReadTxn, key object.Key) (health state.Health, healthy bool) {
	entry := live.Get(key)
	if entry == nil {
		return state.Health{Status: status.NotFoundStatus.String(), Message: "it doesn't exist"}, false
	}
	if key.Is(object.Service) && controller.HasRuntime(live) {
		for _, condition := range entry.Decode().(*corev1.Service).Status.Conditions { // a runtime gives one only to a Service that it can't serve
			return state.Health{Status: status.InProgressStatus.String(), Message: condition.Message}, false
		}
	}
	if !live.Mirrors() && !slices.Contains(workloadKinds, key.GroupKind()) {
		return health, true // nothing here acts on it, so being stored is all there is
	}
	if entry.RolledOut {
		return health, true // the usual case, and far cheaper than kstatus
	}
	result, err := status.Compute(&unstructured.Unstructured{Object: entry.Tree()})
	if err != nil {
		return state.Health{Status: status.UnknownStatus.String(), Message: err.Error()}, false
	}
	return state.Health{Status: result.Status.String(), Message: result.Message}, result.Status == status.CurrentStatus
}

// unhealthy returns the first of a source's unhealthy objects, failed ones first, and how many there are.
func unhealthy(view reconcile.View, source string) (list []Health, count int) {
	prefix := state.FileKey(source, "")
	list = []Health{}
	for row, health := range state.Unhealthy.All(view.Store, prefix) {
		key, _ := object.ParseID(strings.TrimPrefix(row, prefix))
		item := Health{Reference(key), health.Status, health.Message}
		if count++; item.Failed() {
			list = slices.Insert(list, 0, item)
		} else {
			list = append(list, item)
		}
		list = list[:min(len(list), unhealthyShown)]
	}
	return list, count
}
