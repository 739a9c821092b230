package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"syncd/internal/api"
	"syncd/internal/reconcile"
)

// The bounds on what is printed of a source with apps.
const (
	appsShown  = 20
	linesShown = 10 // of each list of one app
)

// notApplied reports whether a sync left an app short of its newest revision. An app that
// is suspended or skipped is as its source asks, so it counts only if the sync was about no other.
func notApplied(result api.Result) bool {
	source := result.Requested()
	return !source.State.IsApplied() && (!source.State.IsLeftOut() || source.Apps.Applied() == 0)
}

// needsSomeone is like notApplied, but false if the apps only wait, and so may land by themselves.
func needsSomeone(result api.Result) bool {
	source := result.Requested()
	return source.State.IsLeftOut() && notApplied(result) || source.Has(api.Partial, api.Failed, api.Refused, api.Held, api.Unreachable, api.Paused, api.Pinned)
}

// printResults says what a sync did.
func printResults(out io.Writer, results []api.Result) {
	for _, result := range results {
		source := result.Requested()
		fmt.Fprintf(out, "%s: %s\n", result.Name, summary(source, result.Changes))
		byApp := map[string][]api.Outcome{}
		for _, change := range result.Changes {
			byApp[change.App] = append(byApp[change.App], change)
		}
		for _, change := range byApp[""] {
			printDetail(out, string(change.Action), change.Object)
		}
		delete(byApp, "")
		printNotices(out, source)
		printChangedApps(out, byApp)
		printAttention(out, source, "")
	}
}

func summary(source api.SourceStatus, changes []api.Outcome) string {
	own, changed := source.Itself(), api.Summarize(changes)
	switch {
	case source.IsApp && len(own.Errors) > 0 && own.State != api.Unreachable:
		return fmt.Sprintf("%s in its own folder, with %s (%s): %s", stateAndRevision(own), reconcile.Count(source.Apps.Total(), "app"), source.Apps, changed)
	case len(source.Apps) > 0 && len(own.Errors) == 0 && (len(source.Errors) == 0 || source.AttentionCount > 0):
		return fmt.Sprintf("%s at %s with %s (%s) and %s: %s", source.State, api.Short(cmp.Or(own.Revision, own.Landing, own.Rejected)),
			reconcile.Count(source.Apps.Total(), "app"), source.Apps, reconcile.Count(source.Objects, "object"), changed)
	case source.State == api.Partial:
		return fmt.Sprintf("partial %s; it stopped after %s, and the next sync carries on", api.Short(source.Rejected), reconcile.Count(len(source.Landed), "object"))
	case len(source.Errors) == 0 && source.State != api.Waiting:
		return fmt.Sprintf("%s at %s with %s: %s", source.State, api.Short(source.Revision), reconcile.Count(source.Objects, "object"), changed)
	case len(changes) > 0 || source.Landing != "":
		return fmt.Sprintf("%s: %s", stateAndRevision(source.Standing), changed)
	}
	return stateAndRevision(source.Standing) + "; nothing was changed"
}

// stateAndRevision reads "held 3f2a9c1", with the revision that has not landed, if it is known.
func stateAndRevision(s api.Standing) string {
	if revision := cmp.Or(s.Rejected, s.Landing); revision != "" {
		return string(s.State) + " " + api.Short(revision)
	}
	return string(s.State)
}

func printChangedApps(out io.Writer, changes map[string][]api.Outcome) {
	for i, app := range slices.Sorted(maps.Keys(changes)) {
		if i == appsShown {
			fmt.Fprintf(out, "and %s changed; see 'syncd history'\n", reconcile.Count(len(changes)-i, "more app"))
			break
		}
		fmt.Fprintf(out, "app %s: %s\n", printable(app), api.Summarize(changes[app]))
		for _, change := range changes[app][:min(len(changes[app]), linesShown)] {
			printDetail(out, string(change.Action), change.Object)
		}
		if more := len(changes[app]) - linesShown; more > 0 {
			printDetail(out, "", fmt.Sprintf("and %d more", more))
		}
	}
}
