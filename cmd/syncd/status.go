package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/reconcile"
)

func (r *remote) statusCommand() *cobra.Command {
	return r.command(&cobra.Command{
		Use: "status", Short: "Show how each source stands", Args: takes(0, 0),
		Example: "  syncd status\n  syncd status -o json",
	}, func(ctx context.Context, _ []string) error {
		status, err := r.Status(ctx)
		if err != nil {
			return err
		}
		return r.printStatus(status)
	})
}

func (r *remote) printStatus(status api.Status) error {
	return r.print(status, func(out io.Writer) {
		when := "APPLIED"
		if status.Observe {
			when = "READ"
			fmt.Fprint(out, "Observe mode: nothing is written to the cluster.\n\n")
		}
		sources := table{{"SOURCE", "STATE", "REVISION", when, "OBJECTS", "DRIFT", "MESSAGE"}}
		for _, s := range status.Sources {
			sources.add(s.Name, string(s.State), api.Short(s.Revision), ago(s.AppliedAt), strconv.Itoa(s.Objects), strconv.Itoa(s.Drift), firstLine(s.Message))
		}
		sources.print(out)
		for _, s := range status.Sources {
			var notices strings.Builder
			if s.Activity != "" {
				printDetail(&notices, "now", s.Activity)
			}
			if s.Rejected != "" {
				printDetail(&notices, string(s.State), "revision "+api.Short(s.Rejected))
			}
			if printNotices(&notices, s); notices.Len() > 0 {
				fmt.Fprintf(out, "\n%s:\n%s", s.Name, &notices)
			}
		}
		fmt.Fprintln(out)
		if status.Runtime != nil && status.Runtime.Error != "" {
			fmt.Fprintln(out, "Podman can't be used:", printable(status.Runtime.Error))
		}
		printPods(out, status.Pods)
		if status.Overrides > 0 {
			fmt.Fprintf(out, "%s in force; see 'syncd override list'\n", reconcile.Count(status.Overrides, "override"))
		}
	})
}

func printPods(out io.Writer, pods api.PodCounts) {
	fmt.Fprintf(out, "Pods: %d, of which %d ready and %d stale\n", pods.Total, pods.Ready, pods.Stale)
}
