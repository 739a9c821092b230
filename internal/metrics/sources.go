package metrics

import (
	"maps"
	"slices"
	gosync "sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/state"
	"syncd/internal/sync"
)

var (
	sourceState = describe("source_state", "1 for the state that the source is in, and 0 for the others.", "source", "state")
	lastSuccess = describe("source_last_success_timestamp_seconds", "When a sync of the source last ended with no app refused, held, failed or unreachable; 0 for never.", "source")
	objects     = describe("source_objects", "Objects that the applied revision declares.", "source")
	drift       = describe("source_drifted_fields", "Fields that differ from the source, overridden ones included.", "source")

	outcomes = []string{string(state.Applied), string(api.Refused), string(api.Held), string(api.Failed), string(api.Partial), string(api.Unreachable)}
)

// sources holds what the engine doesn't keep of each source.
type sources struct {
	engine *sync.Engine
	mu     gosync.Mutex
	byName map[string]*source
}

type source struct {
	attempts    *prometheus.CounterVec
	durations   prometheus.Histogram
	lastSuccess int64
	scraped     bool
}

// named returns a source's series, which begin at zero so that increase() sees a first failure. mu must be held.
func (s *sources) named(name string) *source {
	if s.byName[name] == nil {
		labels := prometheus.Labels{"source": name}
		s.byName[name] = &source{
			attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
				Name: "syncd_sync_attempts_total", Help: "Syncs of the source that had a revision to land, or failed.", ConstLabels: labels,
			}, []string{"outcome"}),
			durations: prometheus.NewHistogram(prometheus.HistogramOpts{
				Name: "syncd_sync_duration_seconds", Help: "How long attempts took, fetching included.", ConstLabels: labels,
				Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120},
			}),
		}
		for _, outcome := range outcomes {
			s.byName[name].attempts.WithLabelValues(outcome)
		}
	}
	return s.byName[name]
}

func (s *sources) count(attempt sync.Attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	series := s.named(attempt.Source)
	series.attempts.WithLabelValues(attempt.Outcome).Inc()
	series.durations.Observe(attempt.Took.Seconds())
}

func (s *sources) collect(out chan<- prometheus.Metric, statuses []api.SourceStatus) {
	s.forgetDeparted()
	stuck := stuckApps(s.engine.States(s.engine.View())) // after the statuses, so that it knows of every round that they do
	for _, status := range statuses {
		series := s.refresh(status, stuck[status.Name])
		series.attempts.Collect(out)
		out <- series.durations
		out <- gauge(lastSuccess, series.lastSuccess, status.Name)
		out <- gauge(objects, status.Objects, status.Name)
		out <- gauge(drift, status.Drift, status.Name)
		for _, each := range api.States {
			var is int
			if each == status.State {
				is = 1
			}
			out <- gauge(sourceState, is, status.Name, string(each))
		}
	}
}

// stuckApps returns, by source, when each app that can't land its newest revision last applied one.
func stuckApps(sources []sync.SourceState) map[string][]time.Time {
	stuck := map[string][]time.Time{}
	for _, s := range sources {
		for _, a := range append(s.Children, s.Root) {
			// A source that can't be reached is not stuck: the time of its last check stays as it is.
			ownFault := len(a.Errors) > 0 && (a.State != api.Unreachable || s.Root.State != api.Unreachable)
			if ownFault || a.Stored.Rejected != nil {
				stuck[s.Settings.Name] = append(stuck[s.Settings.Name], a.Stored.AppliedAt)
			}
		}
	}
	return stuck
}

// refresh returns a copy of a source's series. A poll that finds nothing new is a
// success too, or a quiet repository would raise alarms. Such polls are not stored,
// so a restart falls back on the last apply, and never makes a failing source look well.
func (s *sources) refresh(status api.SourceStatus, stuck []time.Time) source {
	s.mu.Lock()
	defer s.mu.Unlock()
	series := s.named(status.Name)
	switch {
	case len(stuck) == 0:
		series.lastSuccess = max(series.lastSuccess, status.AppliedAt.Unix(), status.CheckedAt.Unix()) // the zero time is negative
	case !series.scraped || !status.HasApps():
		series.lastSuccess = max(series.lastSuccess, slices.MinFunc(stuck, time.Time.Compare).Unix())
	}
	series.scraped = true
	return *series
}

func (s *sources) forgetDeparted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	configured := s.engine.Sources()
	maps.DeleteFunc(s.byName, func(name string, _ *source) bool {
		return !slices.ContainsFunc(configured, func(c config.Source) bool { return c.Name == name })
	})
}
