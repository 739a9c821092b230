// Package health says whether objects are as their spec asks, and why not. It reads snapshots, and does no I/O.
//
// An object's health has three parts. What its own status says is worked out when it is written,
// and kept in state.Unhealthy. What the runtime has seen of it, and which Pod is the cause,
// change with no write to the object, so they are added on reading.
package health

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// listed is how many unhealthy objects a status names.
const listed = 100

// Finding is a declared object that is not healthy.
type Finding struct {
	App app.ID
	Key object.Key
	state.Health
}

// Failed reports whether waiting will not help.
func (f Finding) Failed() bool { return f.Status == status.FailedStatus.String() }

// OfApp returns an app's unhealthy objects, in key order.
func OfApp(view reconcile.View, id app.ID) []Finding { return find(view, id.Row("")) }

// OfSource returns the unhealthy objects of all of a source's apps.
func OfSource(view reconcile.View, source string) []Finding {
	return find(view, app.RowPrefixes(source)...)
}

// unhealthy is read whole for every status.
var unhealthy = state.Cache[state.Health]{Table: state.Unhealthy}

// find takes the prefixes of some apps' rows.
func find(view reconcile.View, prefixes ...string) (found []Finding) {
	live := view.Store
	wanted := func(id app.ID) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id.Row(""), prefix) })
	}
	if awaitsCluster(live) {
		for id, record := range state.Records.All(live, "") {
			if key, _ := object.ParseID(id); wanted(record.App) && record.IsTracked() {
				found = append(found, Finding{record.App, key, clusterUnseen})
			}
		}
		return found
	}
	for _, prefix := range prefixes {
		for row, health := range unhealthy.All(live, prefix) {
			id, name := app.SplitRow(row)
			key, _ := object.ParseID(name)
			if *health != noStatus || !isPassedOver(live, key) {
				found = append(found, Finding{id, key, *health})
			}
		}
	}
	if live.HasRuntime() {
		return underRuntime(view, found, wanted)
	}
	for _, entry := range live.NotRun() { // one that the first release stored has no row, and no write will give it one
		record := view.Record(entry.Key)
		if !live.Shared && record != nil && record.IsTracked() && wanted(record.App) && !state.Unhealthy.Has(live, record.App.Row(entry.Key.ID())) {
			health, _ := OfStatus(live, entry)
			found = append(found, Finding{record.App, entry.Key, health})
		}
	}
	return found
}

// underRuntime judges afresh the stored findings, and all that a runtime may have something against.
// One server holds few enough workloads to look at each.
func underRuntime(view reconcile.View, stored []Finding, wanted func(app.ID) bool) (found []Finding) {
	suspects := map[object.Key]app.ID{}
	for _, finding := range stored {
		suspects[finding.Key] = finding.App
	}
	for _, kind := range slices.Concat(object.WorkloadKinds(), object.PolicyKinds(), []object.GroupKind{object.Service, object.Ingress}) {
		for entry := range view.Store.List(kind, "") {
			if record := view.Record(entry.Key); record != nil && record.IsTracked() && wanted(record.App) {
				suspects[entry.Key] = record.App
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(suspects), object.Key.Compare) {
		if health, healthy := of(view.Store, key); !healthy {
			found = append(found, Finding{suspects[key], key, health})
		}
	}
	return found
}

// Describe returns the first findings, failed ones first, each with its cause.
func Describe(live *state.ReadTxn, findings []Finding) []api.Health {
	list := []api.Health{}
	for _, finding := range First(findings, listed) {
		list = append(list, describe(live, finding.Key, finding.Health))
	}
	return list
}

// First returns at most n findings, failed ones first.
func First(findings []Finding, n int) []Finding {
	var failed, others []Finding
	for _, finding := range findings {
		if finding.Failed() {
			failed = append(failed, finding)
		} else if len(others) < n {
			others = append(others, finding)
		}
	}
	return slices.Concat(failed, others)[:min(len(findings), n)]
}

func describe(live *state.ReadTxn, key object.Key, health state.Health) api.Health {
	if health.Status != status.UnknownStatus.String() { // what wasn't seen has no known cause
		health = withCause(live, key, health)
	}
	return api.Health{Reference: api.Reference(key), Status: health.Status, Message: live.Hidden(key).Text(health.Message), Ambiguous: live.IsAmbiguous(key)}
}

// Explain says why an object is not healthy or not finished, with its cause. It returns otherwise if the object doesn't show that.
func Explain(live *state.ReadTxn, key object.Key, otherwise string) string {
	health, healthy := of(live, key)
	if healthy || live.Get(key) == nil {
		return otherwise
	}
	return describe(live, key, health).Message
}

// of returns the health of any object, declared or not.
func of(live *state.ReadTxn, key object.Key) (health state.Health, healthy bool) {
	var rules app.Readiness
	if state.HealthRules.Len(live) > 0 {
		record, _ := state.Records.Get(live, key.ID())
		rules, _ = state.HealthRules.Get(live, string(record.App))
	}
	return judge(live, key, rules)
}

// judge is of, by the expressions of any app.
func judge(live *state.ReadTxn, key object.Key, rules app.Readiness) (health state.Health, healthy bool) {
	entry := live.Get(key)
	if entry == nil && awaitsCluster(live) {
		return clusterUnseen, false
	}
	run, expired := reconcile.ExpiredJob(live, key)
	if expired {
		return OfExpiredJob(run), run.Outcome == state.JobSucceeded
	}
	health, healthy = byRules(live, entry, rules)
	if entry != nil && live.HasRuntime() {
		if override, ok := runtimeHealth(live, entry, health); ok {
			return override, false
		}
	}
	return health, healthy
}

// awaitsCluster reports whether nothing has been listed from the cluster since syncd started.
func awaitsCluster(live *state.ReadTxn) bool { return live.Partial && len(live.Kinds()) == 0 }

var clusterUnseen = newHealth(status.UnknownStatus, "the cluster has not been seen since syncd started")

func newHealth(s status.Status, message string) state.Health {
	return state.Health{Status: s.String(), Message: message}
}
