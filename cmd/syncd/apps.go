package main

import (
	"context"
	"fmt"
	"io"
	"path"
	"strconv"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/client"
	"syncd/internal/state"
)

func (r *remote) appsCommand() *cobra.Command {
	var filter client.AppFilter
	command := &cobra.Command{
		Use: "apps [TEXT]", Short: "List the apps, or those with TEXT in their name", Args: takes(0, 1), ValidArgsFunction: r.firstArgument(r.appNames),
		Example: `  syncd apps
  syncd apps teams/pay/
  syncd apps --parent kustomization/flux-system/apps
  syncd apps --attention    those that are not synced or not healthy`,
	}
	r.sourceFlag(command)
	// Not --state, which is the state folder in every command.
	command.Flags().StringVar(&filter.State, "only", "", "only the apps in `STATE`, such as refused")
	command.Flags().BoolVar(&filter.Attention, "attention", false, "only the apps that are not synced or not healthy")
	command.Flags().StringVar(&filter.Parent, "parent", "", "only the apps whose pointers the app `NAME` declares")
	var states []string
	for _, state := range api.States {
		states = append(states, string(state))
	}
	completeFlag(command, "only", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "parent", r.completion(r.appNames))
	return r.command(command, func(ctx context.Context, args []string) error {
		filter.Source = r.source
		if len(args) == 1 {
			filter.Search = args[0]
		}
		apps, err := r.Apps(ctx, filter)
		if err != nil {
			return err
		}
		return r.print(map[string]any{"items": apps}, func(out io.Writer) { printApps(out, apps) })
	})
}

func printApps(out io.Writer, apps []api.AppStatus) {
	if len(apps) == 0 {
		fmt.Fprintln(out, "No apps match.")
		return
	}
	rows := table{{"SOURCE", "APP", "KIND", "STATE", "REVISION", "CHANGED", "OBJECTS", "UNHEALTHY", "DRIFT", "INPUTS", "WHY"}}
	for _, a := range apps {
		rows.add(a.Source, a.Name, string(a.Kind), string(a.State), api.Short(a.RevisionName()), ago(a.AppliedAt),
			strconv.Itoa(a.Objects), strconv.Itoa(a.UnhealthyCount), strconv.Itoa(a.Drift), inputsInBrief(a.Inputs), firstLine(a.Reason()))
	}
	rows.withoutEmpty("INPUTS").withoutEmpty("WHY").print(out)
}

// inputsInBrief reads "podinfo 6.7.1 and 2 more".
func inputsInBrief(inputs state.Inputs) string {
	if len(inputs) == 0 {
		return ""
	}
	first := path.Base(inputs[0].Label()) + " " + inputs[0].Got()
	if len(inputs) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(inputs)-1)
}
