package main

import (
	"fmt"
	"io"
	"strings"

	"syncd/internal/api"
	"syncd/internal/reconcile"
)

// notApplied reports whether a sync left a source short of its newest revision.
func notApplied(result api.Result) bool {
	return len(result.Errors) > 0 || result.Pause != nil || result.Pin != nil || result.State == api.Waiting
}

// printResults says what a sync did.
func printResults(out io.Writer, results []api.Result) {
	for _, result := range results {
		switch {
		case result.State == api.Partial:
			fmt.Fprintf(out, "%s: partial %s; it stopped after %s, and the next sync carries on\n", result.Name, api.Short(result.Rejected),
				reconcile.Count(len(result.Landed), "object"))
		case len(result.Errors) == 0 && result.State != api.Waiting:
			fmt.Fprintf(out, "%s: %s at %s with %s: %s\n", result.Name, result.State, api.Short(result.Revision),
				reconcile.Count(result.Objects, "object"), api.Summarize(result.Changes))
		case result.Rejected != "":
			fmt.Fprintf(out, "%s: %s %s; nothing was changed\n", result.Name, result.State, api.Short(result.Rejected))
		default:
			fmt.Fprintf(out, "%s: %s; nothing was changed\n", result.Name, result.State)
		}
		for _, change := range result.Changes {
			printDetail(out, string(change.Action), change.Object)
		}
		printNotices(out, result.SourceStatus)
	}
}

func printNotices(out io.Writer, source api.SourceStatus) {
	for _, notice := range source.Errors {
		printDetail(out, "error", notice.String())
	}
	if source.WaitingFor != "" {
		printDetail(out, "waiting", source.WaitingFor)
	}
	for _, name := range source.Landed {
		printDetail(out, "landed", name)
	}
	printUnhealthy(out, source)
	for _, name := range source.Prunes {
		printDetail(out, "to delete", name)
	}
	if source.State == api.Held {
		printDetail(out, "to confirm", fmt.Sprintf("syncd sync --source %s --confirm %s", source.Name, api.Short(source.Rejected)))
	}
	if pause := source.Pause; pause != nil {
		printDetail(out, "paused", fmt.Sprintf("by %s, ends %s", because(pause.Actor, pause.Reason), until(pause.Expires)))
		printDetail(out, "to resume", "syncd override resume --source "+source.Name)
	}
	if pin := source.Pin; pin != nil {
		printDetail(out, "pinned", fmt.Sprintf("rolled back from %s by %s, %s", api.Short(pin.From), because(pin.Actor, pin.Reason), ago(pin.Since)))
		if pin.Waiting != "" {
			printDetail(out, "waiting", "revision "+api.Short(pin.Waiting))
		}
		printDetail(out, "to release", "syncd rollback --release --source "+source.Name)
	}
	for _, notice := range source.Warnings {
		printDetail(out, "warning", notice.String())
	}
	for _, skipped := range source.Skipped {
		printDetail(out, "skipped", skipped.File+": "+skipped.Reason)
	}
}

// unhealthyShown bounds a source's list, since just after a first sync every workload is on it.
const unhealthyShown = 10

func printUnhealthy(out io.Writer, source api.SourceStatus) {
	listed := source.Unhealthy[:min(len(source.Unhealthy), unhealthyShown)] // what has failed comes first
	for _, health := range listed {
		printDetail(out, "unhealthy", strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", health.Key(), health.Status, health.Message), ": "))
	}
	if more := source.UnhealthyCount - len(listed); more > 0 {
		printDetail(out, "unhealthy", fmt.Sprintf("and %d more", more))
	}
}

func printDetail(out io.Writer, label, text string) {
	fmt.Fprintf(out, "  %-10s  %s\n", label, printable(text))
}
