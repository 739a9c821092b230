package sync

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// An object's health has three parts. What its own status says is worked out when
// it is written, and kept in state.Unhealthy. What the runtime has seen of it, and
// which Pod is the cause, change with no write to the object, so they are added on reading.

const unhealthyShown = 100 // of one source

// Health is why a declared object is not as its spec asks.
type Health struct {
	Reference
	Status  string `json:"status"` // as kstatus has it
	Message string `json:"message"`
}

// Failed reports whether waiting will not help.
func (h Health) Failed() bool { return h.Status == status.FailedStatus.String() }

// judge keeps the stored health of a managed object up to date.
func (w *writer) judge(source string, key object.Key) {
	health, healthy := statusHealth(w.view.Store, w.view.Store.Get(key))
	state.Unhealthy.PutIf(w.txn, !healthy, state.FileKey(source, key.ID()), health)
}

// healthOf returns the health of any object, declared or not.
func healthOf(live *state.ReadTxn, key object.Key) (health state.Health, healthy bool) {
	entry := live.Get(key)
	if entry == nil && awaitsCluster(live) {
		return clusterUnseen, false
	}
	health, healthy = statusHealth(live, entry)
	if entry != nil && live.HasRuntime() {
		if override, ok := runtimeHealth(live, entry, health); ok {
			return override, false
		}
	}
	if !healthy {
		health = withCause(live, key, health)
	}
	return health, healthy
}

// awaitsCluster reports whether nothing has been listed from the cluster since syncd started.
func awaitsCluster(live *state.ReadTxn) bool { return live.Mirrors() && len(live.Kinds()) == 0 }

var clusterUnseen = newHealth(status.UnknownStatus, "the cluster has not been seen since syncd started")

func newHealth(s status.Status, message string) state.Health {
	return state.Health{Status: s.String(), Message: message}
}

// unhealthy returns the first of a source's unhealthy objects, failed ones first, and how many there are.
func unhealthy(view reconcile.View, source string) (list []Health, count int) {
	live := view.Store
	if awaitsCluster(live) {
		return unseenObjects(live, source)
	}
	list = []Health{}
	add := func(key object.Key, health state.Health) {
		item := Health{Reference(key), health.Status, health.Message}
		if count++; item.Failed() {
			list = slices.Insert(list, 0, item)
		} else {
			list = append(list, item)
		}
		list = list[:min(len(list), unhealthyShown)]
	}
	if live.HasRuntime() {
		for _, key := range runtimeSuspects(view, source) {
			if health, healthy := healthOf(live, key); !healthy {
				add(key, health)
			}
		}
		return list, count
	}
	prefix := state.FileKey(source, "")
	for row, health := range state.Unhealthy.All(live, prefix) {
		key, _ := object.ParseID(strings.TrimPrefix(row, prefix))
		add(key, health)
	}
	for i, item := range list {
		list[i].Message = withCause(live, item.Key(), state.Health{Message: item.Message}).Message
	}
	return list, count
}

// runtimeSuspects returns, in order, the objects of a source that may be unhealthy
// under a runtime. One server holds few enough workloads to look at each.
func runtimeSuspects(view reconcile.View, source string) []object.Key {
	keys, prefix := map[object.Key]bool{}, state.FileKey(source, "")
	for row := range state.Unhealthy.Keys(view.Store, prefix) {
		key, _ := object.ParseID(strings.TrimPrefix(row, prefix))
		keys[key] = true
	}
	for _, kind := range slices.Concat(workloadKinds, notRunKinds, []object.GroupKind{object.Service, object.NetworkPolicy}) {
		for entry := range view.Store.List(kind, "") {
			if record := view.Record(entry.Key); record != nil && record.Source == source {
				keys[entry.Key] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(keys), object.Key.Compare)
}

// unseenObjects is unhealthy for a cluster that has yet to answer.
func unseenObjects(live *state.ReadTxn, source string) (list []Health, count int) {
	list = []Health{}
	known, _ := state.Sources.Get(live, source)
	for id, record := range state.Records.All(live, "") {
		if len(list) >= min(known.Objects, unhealthyShown) {
			break
		}
		if key, _ := object.ParseID(id); record.Source == source {
			list = append(list, Health{Reference(key), clusterUnseen.Status, clusterUnseen.Message})
		}
	}
	return list, known.Objects
}
