package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/client"
	"syncd/internal/reconcile"
)

func (r *remote) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show how each source stands, and the apps that need attention", Args: takes(0, 0),
		Example: "  syncd status\n  syncd status --app apps/web\n  syncd status -o json",
	}
	r.sourceAndAppFlags(command)
	return r.command(command, func(ctx context.Context, _ []string) error {
		if r.source+r.app != "" {
			if _, _, err := r.subject(ctx); err != nil {
				return err
			}
		}
		status, err := r.selectedStatus(ctx)
		if err != nil {
			return err
		}
		return r.printStatus(status)
	})
}

// selectedStatus is the status with only the sources and the app that the flags allow.
func (r *remote) selectedStatus(ctx context.Context) (api.Status, error) {
	status, err := r.Status(ctx)
	status.Sources = slices.DeleteFunc(status.Sources, func(s api.SourceStatus) bool { return r.source != "" && s.Name != r.source })
	if err != nil || r.app == "" {
		return status, err
	}
	apps, err := r.Apps(ctx, client.AppFilter{Source: r.source, Name: r.app})
	var selected []api.SourceStatus
	for _, source := range status.Sources {
		if i := slices.IndexFunc(apps, func(a api.AppStatus) bool { return a.Source == source.Name && !a.Root }); i >= 0 {
			selected = append(selected, source.Only(apps[i]))
		} else if source.Name == r.app {
			selected = append(selected, source)
		}
	}
	status.Sources = selected
	return status, err
}

func (r *remote) printStatus(status api.Status) error {
	return r.print(status, func(out io.Writer) {
		when := "APPLIED"
		if status.Observe {
			when = "READ"
			fmt.Fprint(out, "Observe mode: nothing is written to the cluster.\n\n")
		}
		sources := table{{"SOURCE", "STATE", "REVISION", when, "APPS", "OBJECTS", "DRIFT", "MESSAGE"}}
		for _, s := range status.Sources {
			sources.add(s.Name, string(s.State), api.Short(s.Revision), ago(s.AppliedAt), s.Apps.String(), strconv.Itoa(s.Objects), strconv.Itoa(s.Drift), firstLine(s.Message))
		}
		sources.withoutEmpty("APPS").print(out)
		for _, s := range status.Sources {
			var notices strings.Builder
			if s.Activity != "" {
				printDetail(&notices, "now", s.Activity)
			}
			if own := s.Itself(); own.Rejected != "" {
				printDetail(&notices, string(own.State), "revision "+api.Short(own.Rejected))
			}
			printNotices(&notices, s)
			if notices.Len() > 0 {
				fmt.Fprintf(out, "\n%s:\n%s", s.Name, &notices)
			}
			printAttention(out, s, "\n")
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
