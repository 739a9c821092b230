package notify

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
)

// drifted identifies drift. The value is no part of it, so an autoscaler's every step is not news.
type drifted struct{ object, field, override string }

// driftWatch gathers the fields that begin to drift. It keeps those that heal before they are told of.
type driftWatch struct {
	reporter *report.Reporter
	standing map[drifted]bool
	gathered map[drifted]api.Drift
}

func watchDrift(reporter *report.Reporter, snapshot *state.ReadTxn) *driftWatch {
	return &driftWatch{reporter: reporter, standing: driftIn(snapshot), gathered: map[drifted]api.Drift{}}
}

func driftIn(snapshot *state.ReadTxn) map[drifted]bool {
	found := map[drifted]bool{}
	for id, rows := range state.Drifts.All(snapshot, "") {
		for _, row := range rows {
			found[drifted{id, row.Path.String(), row.Override}] = true
		}
	}
	return found
}

// gather takes in a commit, and reports whether there is anything to flush.
func (w *driftWatch) gather(snapshot *state.ReadTxn) bool {
	before := w.standing
	w.standing = driftIn(snapshot)
	fresh := maps.Clone(w.standing)
	maps.DeleteFunc(fresh, func(key drifted, _ bool) bool { return before[key] })
	if len(fresh) > 0 { // the engine's report applies the ignore rules, but parses files to find lines
		drift, _ := w.reporter.Drift(api.Selection{}, "") // only a selection can be wrong
		for _, d := range drift {
			if key := (drifted{d.Key().ID(), d.Field, d.Override}); fresh[key] {
				w.gathered[key] = d
			}
		}
	}
	return len(w.gathered) > 0
}

// flush returns one message for each source that has gathered drift.
func (w *driftWatch) flush() (messages []message) {
	bySource := map[string][]api.Drift{}
	for _, d := range w.gathered {
		bySource[d.SourceName] = append(bySource[d.SourceName], d)
	}
	clear(w.gathered)
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		messages = append(messages, driftOf(source, bySource[source]))
	}
	return messages
}

func driftOf(source string, drift []api.Drift) message {
	slices.SortFunc(drift, func(a, b api.Drift) int {
		if a.Reference != b.Reference {
			return a.Key().Compare(b.Key())
		}
		return strings.Compare(a.Field, b.Field)
	})
	m := message{
		Event: config.Drifting, Time: time.Now(), Source: source, Count: len(drift),
		Summary: fmt.Sprintf("%s drifted from source %s", reconcile.Count(len(drift), "field"), source),
	}
	for _, d := range listed(drift) {
		m.Drift = append(m.Drift, field{d.Reference, d.App, d.Field, d.Change, d.Actor, d.Reason, d.Override, d.Expires})
		line := fmt.Sprintf("%s %s, by %s", strings.TrimSpace(d.Key().String()+" "+d.Field), d.Change, d.Actor)
		if d.App != "" {
			line = "app " + d.App + ": " + line
		}
		if d.Override != "" {
			line += " in override " + d.Override
		}
		if d.Reason != "" {
			line += ": " + d.Reason
		}
		m.lines = append(m.lines, line)
	}
	return m
}

// pace says how long drift is gathered. The time doubles while drift keeps
// coming, so that a controller that fights the healing can't flood a channel.
type pace struct {
	window time.Duration
	ends   time.Time
}

func (p *pace) next(now time.Time) time.Duration {
	if p.window = min(2*p.window, 5*time.Minute); now.Sub(p.ends) > time.Minute {
		p.window = time.Second
	}
	p.ends = now.Add(p.window)
	return p.window
}
