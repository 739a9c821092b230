package main

import (
	"fmt"
	"io"

	"syncd/internal/reconcile"
	"syncd/internal/sync"
)

// printResults says what a sync did. It fails if a source didn't apply.
func printResults(out io.Writer, results []sync.Result) (err error) {
	for _, result := range results {
		switch {
		case len(result.Errors) == 0:
			fmt.Fprintf(out, "%s: %s at %s with %s: %s\n", result.Name, result.State, sync.Short(result.Revision),
				reconcile.Count(result.Objects, "object"), sync.Summarize(result.Changes))
		case result.Rejected != "":
			fmt.Fprintf(out, "%s: %s %s; nothing was changed\n", result.Name, result.State, sync.Short(result.Rejected))
		default:
			fmt.Fprintf(out, "%s: %s; nothing was changed\n", result.Name, result.State)
		}
		for _, change := range result.Changes {
			printDetail(out, string(change.Action), change.Object)
		}
		printNotices(out, result.SourceStatus)
		if len(result.Errors) > 0 {
			err = errReported
		}
	}
	return err
}

func printNotices(out io.Writer, source sync.SourceStatus) {
	for _, notice := range source.Errors {
		printDetail(out, "error", notice.String())
	}
	for _, name := range source.Prunes {
		printDetail(out, "to delete", name)
	}
	if source.State == sync.Held {
		printDetail(out, "to confirm", fmt.Sprintf("run the daemon, then POST /v1/sync?source=%s&confirm=true", source.Name))
	}
	for _, notice := range source.Warnings {
		printDetail(out, "warning", notice.String())
	}
	for _, skipped := range source.Skipped {
		printDetail(out, "skipped", skipped.File+": "+skipped.Reason)
	}
}

func printDetail(out io.Writer, label, text string) {
	fmt.Fprintf(out, "  %-10s  %s\n", label, printable(text))
}
