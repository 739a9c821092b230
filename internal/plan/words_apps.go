package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// headlineOfApps says what the revision does to a source with apps.
func (r *Report) headlineOfApps() string {
	refused, held := r.countApps(Refused), r.countApps(Held)
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if refused > 0 {
		say("Refused: %d of %s, with %s.", refused, reconcile.Count(len(r.Apps), "app"), reconcile.Count(len(r.Errors), "error"))
	}
	if held > 0 {
		say("Held for confirmation: %s.", reconcile.Count(held, "app"))
	}
	warnings := tally{noun: "new warning"}
	if r.isCheck() {
		warnings.noun = "warning"
	}
	warnings.add(len(r.Warnings), "")
	switch effects, warned := r.effects(), strings.TrimSpace(warnings.text); {
	case refused == len(r.Apps):
		say("Nothing would change.")
	case r.isCheck():
		say("Valid: %s with %s.", reconcile.Count(len(r.Apps)-refused, "app"), joinPresent(" and ", reconcile.Count(r.Objects, "object"), warned))
	case effects != "":
		say("In %d of %s: %s.", len(r.splitByApp()), reconcile.Count(len(r.Apps), "app"), joinPresent("; ", effects, warned))
	case len(r.Reencrypted) > 0:
		say("%s changed, with effects that a plan can't see.", reconcile.Count(len(r.Reencrypted), "encrypted file"))
	default:
		say("No object changes.")
	}
	return strings.Join(sentences, " ")
}

// splitByApp returns the part of the report about each app to which something happens. A move is part of both its apps'.
func (r *Report) splitByApp() map[string]*Report {
	parts := map[string]*Report{}
	of := func(app string) *Report {
		if parts[app] == nil {
			parts[app] = &Report{}
		}
		return parts[app]
	}
	for _, change := range r.Changes {
		of(change.App).Changes = append(of(change.App).Changes, change)
	}
	for _, move := range r.Moves {
		of(move.From).Moves, of(move.To).Moves = append(of(move.From).Moves, move), append(of(move.To).Moves, move)
	}
	for _, hook := range r.Hooks {
		of(hook.App).Hooks = append(of(hook.App).Hooks, hook)
	}
	for _, effect := range r.Pods {
		of(effect.App).Pods = append(of(effect.App).Pods, effect)
	}
	for _, effect := range r.Env {
		of(effect.App).Env = append(of(effect.App).Env, effect)
	}
	return parts
}

// appSections has a section for each app to which something happens. Those that lose an object come first.
func (r *Report) appSections() (sections []section) {
	parts, apps := r.splitByApp(), map[string]App{}
	for _, a := range r.Apps {
		if apps[a.Name] = a; a.WaitingFor != "" && parts[a.Name] == nil {
			parts[a.Name] = &Report{}
		}
	}
	rank := func(name string) int {
		if changes := parts[name].Changes; len(changes) > 0 {
			return min(slices.Index(actions, changes[0].Action), slices.Index(actions, state.Configured))
		}
		return len(actions)
	}
	for _, name := range slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		a := apps[name]
		a.Name = cmp.Or(name, "(none)") // a Pod that has lost its workload has no app
		sections = append(sections, parts[name].sectionOf(a))
	}
	return sections
}

// sectionOf words the part of a report that is about one app.
func (r *Report) sectionOf(a App) section {
	s := section{app: a.Name, title: cmp.Or(r.effects(), "no object changes")}
	if a.Outcome == Held {
		s.title = "held; once confirmed, " + s.title
	}
	if a.Removed {
		s.title = "its folder is gone; " + s.title
	}
	if a.WaitingFor != "" {
		s.add('!', 0, a.WaitingFor)
	}
	s.lines = append(s.lines, r.objectSection().lines...)
	for _, move := range r.Moves {
		if move.To == a.Name {
			s.add('~', 0, fmt.Sprintf("%s moves here from app %s", move.Key(), move.From))
		} else {
			s.add('~', 0, fmt.Sprintf("%s moves to app %s", move.Key(), move.To))
		}
	}
	s.lines = slices.Concat(s.lines, r.hookSection().lines, r.podSection().lines, r.envSection().lines)
	return s
}

// waveSection names the waves of each app that has several and that the revision changes.
func (r *Report) waveSection() section {
	s, changed := section{title: "Waves"}, r.splitByApp()
	for _, a := range r.Apps {
		if a.Waves == nil || changed[a.Name] == nil {
			continue
		}
		var waves []string
		for _, wave := range a.Waves {
			waves = append(waves, strconv.Itoa(wave))
		}
		subject := "The source"
		if r.byApp {
			subject = "App " + a.Name
		}
		s.add(' ', 0, fmt.Sprintf("%s lands in waves %s, each once the one before is healthy", subject, strings.Join(waves, ", ")))
	}
	return s
}
