package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"syncd/internal/api"
	"syncd/internal/report"
)

var (
	appsInState  = describe("source_apps", "Apps in each state. A source without apps counts as one.", "source", "state")
	appState     = describe("app_state", "1 for the state of an app that is not synced or not healthy. Other apps have no series.", "source", "app", "state")
	appUnhealthy = describe("app_unhealthy_objects", "Objects that are not healthy, of an app that has any.", "source", "app")
)

// collectApps gives series only to the apps that need attention, since there may be thousands.
func collectApps(out chan<- prometheus.Metric, reporter *report.Reporter, source api.SourceStatus) {
	counts := source.Apps
	if !source.HasApps() {
		counts = api.StateCounts{source.State: 1}
	}
	for _, state := range api.States {
		out <- gauge(appsInState, counts[state], source.Name, string(state))
	}
	if source.State == api.Synced && source.UnhealthyCount == 0 {
		return
	}
	list, _ := reporter.Apps(report.AppQuery{Source: source.Name, Attention: true, Limit: api.MaxLimit}) // empty if the source has just left
	seen := map[string]bool{}
	for _, app := range list.Items {
		name := strings.ToValidUTF8(app.Name, "?")
		if seen[name] {
			continue // a series that came twice would fail the whole scrape
		}
		seen[name] = true
		out <- gauge(appState, 1, source.Name, name, string(app.State))
		if app.UnhealthyCount > 0 {
			out <- gauge(appUnhealthy, app.UnhealthyCount, source.Name, name)
		}
	}
}
