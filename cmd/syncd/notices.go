package main

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"syncd/internal/api"
	"syncd/internal/reconcile"
)

// printNotices says what is wrong with a source itself, and gives the warnings of all its apps.
func printNotices(out io.Writer, source api.SourceStatus) {
	own, limit := source.Itself(), math.MaxInt
	if source.Apps.Total() > 1 {
		limit = appsShown
	}
	if source.AttentionCount == 0 { // no app is to blame, as when none has objects
		own.Errors = source.Errors
	}
	printStanding(out, own, "--source "+source.Name, math.MaxInt)
	if source.NotFollowed > 0 {
		printDetail(out, "note", reconcile.Count(source.NotFollowed, "pointer")+" of Flux or Argo CD not followed; set follow = true to have syncd apply what they name")
	}
	printSome(out, "warning", api.Distinct(source.Warnings), limit, func(n api.Notice) string {
		if n.File == "" && n.App != "" {
			return "app " + n.App + ": " + n.String()
		}
		return n.String()
	})
	printSome(out, "skipped", source.Skipped, limit, func(s api.SkippedFile) string { return s.File + ": " + s.Reason })
}

// printAttention says what is wrong with each app of a source, with gap before each. The lists of a single app are whole.
func printAttention(out io.Writer, source api.SourceStatus, gap string) {
	shown, limit := source.Attention[:min(len(source.Attention), appsShown)], linesShown
	if source.AttentionCount == 1 {
		limit = math.MaxInt
	}
	for _, app := range shown {
		if app.PausedWithSource {
			app.Pause = nil
		}
		heading := stateAndRevision(app.Standing)
		switch app.State {
		case api.Synced:
			heading = "synced, but not healthy"
		case api.Incomplete:
			heading = "incomplete, since syncd doesn't act on all that it declares"
		case api.Drifted:
			heading = "drifted in " + reconcile.Count(app.Drift, "field")
		}
		fmt.Fprintf(out, "%sapp %s: %s\n", gap, printable(app.Name), heading)
		printStanding(out, app.Standing, fmt.Sprintf("--source %s --app %s", source.Name, shellWord(app.Name)), limit)
	}
	if more := source.AttentionCount - len(shown); more > 0 {
		fmt.Fprintf(out, "%sand %s; see 'syncd apps --attention', and 'syncd status --app NAME'\n", gap, reconcile.Count(more, "more app"))
	}
	if held := source.Apps.Held(); held > 1 {
		deletes := ""
		if len(source.Prunes) > 0 {
			deletes = ", and would delete " + reconcile.Count(len(source.Prunes), "object")
		}
		fmt.Fprintf(out, "%s%d apps are held%s. To confirm them all: syncd sync --source %s --confirm %s\n", gap, held, deletes, source.Name, api.Short(source.Revision))
	}
}

// printStanding says what keeps an app or a source from being synced and healthy. Flags name it in a remedy.
func printStanding(out io.Writer, s api.Standing, flags string, limit int) {
	itself := func(name string) string { return name }
	if s.Unlanded != nil && s.Unlanded.Message != "" && s.State == api.Held {
		printDetail(out, "commit", fmt.Sprintf("%s by %s: %s", api.Short(s.Rejected), s.Unlanded.Author, firstLine(s.Unlanded.Message)))
	}
	printSome(out, "error", s.Errors, limit, api.Notice.String)
	switch {
	case s.WaitingFor == "", s.State == api.Failed: // the error of a failed app says what it waited for
	case s.State.IsLeftOut():
		printDetail(out, "because", s.WaitingFor)
	default:
		printDetail(out, "waiting", s.WaitingFor)
	}
	printSome(out, "left out", s.NotActedOn, limit, api.Notice.String)
	printSome(out, "landed", s.Landed, limit, itself)
	printUnhealthy(out, s)
	printSome(out, "to delete", s.Prunes, limit, itself)
	if s.Unlanded != nil && s.Unlanded.ChangeCount > 0 {
		printDetail(out, "to change", fmt.Sprintf("%s; see 'syncd history %d'", reconcile.Count(s.Unlanded.ChangeCount, "object"), s.Unlanded.Entry))
	}
	if s.State == api.Held {
		printDetail(out, "to confirm", fmt.Sprintf("syncd sync %s --confirm %s", flags, api.Short(s.Rejected)))
	}
	if pause := s.Pause; pause != nil {
		printDetail(out, "paused", fmt.Sprintf("by %s, ends %s", because(pause.Actor, pause.Reason), until(pause.Expires)))
		printDetail(out, "to resume", "syncd override resume "+flags)
	}
	if pin := s.Pin; pin != nil {
		printDetail(out, "pinned", fmt.Sprintf("rolled back from %s by %s, %s", api.Short(pin.From), because(pin.Actor, pin.Reason), ago(pin.Since)))
		if pin.Waiting != "" {
			printDetail(out, "waiting", "revision "+api.Short(pin.Waiting))
		}
		printDetail(out, "to release", "syncd rollback --release "+flags)
	}
}

// unhealthyShown bounds every list of unhealthy objects, since just after a first sync every workload is on it.
const unhealthyShown = 10

func printUnhealthy(out io.Writer, s api.Standing) {
	listed := s.Unhealthy[:min(len(s.Unhealthy), unhealthyShown)] // what has failed comes first
	for _, health := range listed {
		printDetail(out, "unhealthy", health.String())
	}
	if more := s.UnhealthyCount - len(listed); more > 0 {
		printDetail(out, "unhealthy", fmt.Sprintf("and %d more", more))
	}
}

func printSome[T any](out io.Writer, label string, items []T, limit int, text func(T) string) {
	for _, item := range items[:min(len(items), limit)] {
		printDetail(out, label, text(item))
	}
	if len(items) > limit {
		printDetail(out, label, fmt.Sprintf("and %d more", len(items)-limit))
	}
}

func printDetail(out io.Writer, label, text string) {
	fmt.Fprintf(out, "  %-10s  %s\n", label, printable(text))
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes a folder's name, so that a command with it is safe to paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
