package plan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// verdictOfApps says what the revision does to a source with apps.
func (r *Report) verdictOfApps() string {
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
		say("Valid: %s with %s.", reconcile.Count(held+r.countApps(Applies), "app"), joinPresent(" and ", reconcile.Count(r.Objects, "object"), warned))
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
// A change to a pointer goes with its effects, in the app that the pointer makes, unless the app that declares it is held.
func (r *Report) splitByApp() map[string]*Report {
	parts := map[string]*Report{}
	of := func(app string) *Report {
		if parts[app] == nil {
			parts[app] = &Report{}
		}
		return parts[app]
	}
	made, changed := map[api.Reference]string{}, map[string]bool{}
	for _, a := range r.Apps {
		if a.Pointer != nil {
			made[*a.Pointer] = a.Name
		}
	}
	for _, change := range r.Changes {
		changed[change.App] = true
	}
	held := map[string]bool{}
	for _, hold := range r.Holds {
		held[hold.App] = true
	}
	for _, change := range r.Changes {
		child := made[api.Reference(change.Key())]
		if change.Action == state.Configured && changed[child] && child != change.App && !held[change.App] {
			change.toldBelow = true
			of(child).Changes = slices.Insert(of(child).Changes, 0, change)
		} else {
			of(change.App).Changes = append(of(change.App).Changes, change)
		}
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
		apps[a.Name] = a
		if a.WaitingFor != "" && a.Outcome == Applies && parts[a.Name] == nil {
			parts[a.Name] = &Report{}
		}
	}
	rank := func(name string) int {
		least := len(actions)
		for _, change := range parts[name].Changes {
			least = min(least, slices.Index(actions, change.Action), slices.Index(actions, state.Configured))
		}
		return least
	}
	for _, change := range r.Inputs {
		if part := parts[change.App]; part != nil {
			part.Inputs = append(part.Inputs, change)
		}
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
	for _, change := range r.Inputs {
		if a.Pointer != nil && change.Before != nil && change.After != nil {
			s.title = strings.Replace(change.String(), change.After.Label(), path.Base(change.After.Label()), 1) + "; " + s.title
		}
	}
	switch {
	case a.Outcome == Held && a.Manual:
		s.title = "synced by hand; once confirmed, " + s.title
	case a.Outcome == Held:
		s.title = "held; once confirmed, " + s.title
	}
	switch {
	case a.Removed && a.Pointer != nil:
		s.title = "its " + a.Pointer.Kind + " is gone; " + s.title
	case a.Removed:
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

// leftOutSection names the apps that are suspended or skipped, and in a check, which has no section for each app, those that wait.
func (r *Report) leftOutSection() section {
	var lines []line
	var apps []string
	for _, a := range r.Apps {
		switch {
		case a.Outcome == Skipped:
			lines, apps = append(lines, line{mark: '!', text: "skipped: " + a.WaitingFor}), append(apps, a.Name)
		case a.Outcome == Suspended, a.WaitingFor != "" && r.isCheck():
			lines, apps = append(lines, line{mark: '!', text: a.WaitingFor}), append(apps, a.Name)
		}
	}
	s := section{title: "Not applied"}
	s.addGrouped("app", lines, apps)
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
