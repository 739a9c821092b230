package health

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file finds cautions: objects that are not known to work, and that no sync waits for, because time is unlikely to help.

// statusPatience is how long a new custom resource may lack a status before waits pass over
// it. Some kinds never get one, though their CRD has the subresource: Istio's, for example.
const statusPatience = time.Minute

var noStatus = newHealth(status.UnknownStatus, "no controller has given it a status; check that its operator runs")

// expectsStatus reports whether a custom resource's CRD has the status subresource, or may have, since no CRDs are in sight.
func expectsStatus(live *state.ReadTxn, key object.Key) bool {
	for crd := range live.List(object.CRD, "") {
		if _, group, _ := strings.Cut(crd.Key.Name, "."); crd.StatusKind == key.Kind && group == key.Group {
			return true
		}
	}
	return live.Count(object.CRD) == 0
}

// isPassedOver reports whether an object without a status has been waited for long enough.
func isPassedOver(live *state.ReadTxn, key object.Key) bool {
	entry := live.Get(key)
	return entry != nil && time.Since(entry.Decode().GetCreationTimestamp().Time) >= statusPatience
}

// Cautions returns, by app, the declared objects that are not known to work although no wait is for them.
func (s *Suspects) Cautions(watches Watches, view reconcile.View) map[app.ID]object.Problems {
	live, why := view.Store, map[object.Key]string{}
	for row, health := range state.Unhealthy.All(live, "") {
		_, id := app.SplitRow(row)
		if key, _ := object.ParseID(id); health == noStatus && isPassedOver(live, key) {
			why[key] = health.Message
		}
	}
	services, pods := s.in(live)
	if len(services) > 0 && watches.WatchError(object.Pod) == nil {
		for _, key := range services {
			why[key] = "no Pod matches its selector"
		}
	}
	for _, run := range live.FailedRuns() {
		root := live.Root(run)
		failure := lastRunFailure(live, root)
		if failure != "" {
			why[root.Key] = failure
		}
	}
	checked := map[object.Key]bool{}
	for _, key := range pods {
		pod := live.Get(key)
		if pod == nil || !pod.Ready {
			continue
		}
		if root := live.Root(pod); !checked[root.Key] {
			checked[root.Key] = true
			if lacks := WhyBlocked(watches, live, root); lacks != "" {
				why[root.Key] = cannotRestart + lacks
			}
		}
	}
	found := map[app.ID]object.Problems{}
	for _, key := range slices.SortedFunc(maps.Keys(why), object.Key.Compare) {
		if record := view.Record(key); record != nil {
			problem := object.Problem{File: record.File, Line: record.Line, Object: key.String(), Message: live.Hidden(key).Text(why[key])}
			found[record.App] = append(found[record.App], problem)
		}
	}
	return found
}
