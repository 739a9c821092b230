package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/object"
)

func (r *remote) driftCommand() *cobra.Command {
	var exitCode, patch bool
	command := &cobra.Command{
		Use: "drift [KIND/NAME]", Short: "Show what differs from the sources, and who did it",
		Example: `  syncd drift
  syncd drift --exit-code                       exit with 2 if there is drift
  syncd drift deploy/web --patch | git apply    keep what was done by hand`,
		Args: takes(0, 1), ValidArgsFunction: r.firstArgument(r.objectNames("")),
	}
	r.namespaceFlag(command)
	r.sourceAndAppFlags(command)
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 2 if there is drift")
	command.Flags().BoolVar(&patch, "patch", false, "print a patch that makes the source declare the drift")
	return r.command(command, func(ctx context.Context, args []string) error {
		selection, err := r.scope(ctx, args)
		if err != nil {
			return err
		}
		drift, err := r.Drift(ctx, selection)
		if err != nil {
			return err
		}
		if patch {
			err = r.export(ctx, selection)
		} else {
			err = r.reportDrift(ctx, selection, drift)
		}
		if err == nil && exitCode && len(drift) > 0 {
			return errDiffers
		}
		return err
	})
}

// scope selects the one object that the arguments name, or without any, all that the flags allow.
func (r *remote) scope(ctx context.Context, args []string) (api.Selection, error) {
	if len(args) == 0 {
		return api.Selection{Source: r.source, App: r.app, Namespace: r.namespace}, nil
	}
	selection, err := r.selection(args[0])
	if err != nil {
		return selection, err
	}
	return r.Narrow(ctx, selection)
}

func (r *remote) reportDrift(ctx context.Context, selection api.Selection, drift []api.Drift) (err error) {
	unmanaged := []api.Listed{}
	if selection.Source+selection.App == "" {
		if unmanaged, err = r.Unmanaged(ctx, selection); err != nil {
			return err
		}
	}
	return r.print(map[string]any{"items": drift, "unmanaged": unmanaged}, func(out io.Writer) {
		printDrift(out, drift)
		if len(unmanaged) > 0 {
			fmt.Fprintln(out, "\nUnmanaged (no source declares them):")
		}
		var keys []object.Key
		for _, item := range unmanaged {
			keys = append(keys, item.Key())
		}
		const listed = 20 // a cluster has many of its own, which would scroll the drift away
		for _, label := range object.Labels(keys)[:min(len(keys), listed)] {
			fmt.Fprintln(out, " ", printable(label))
		}
		if len(keys) > listed {
			fmt.Fprintf(out, "  and %d more, which -o json lists\n", len(keys)-listed)
		}
	})
}

func printDrift(out io.Writer, drift []api.Drift) {
	if len(drift) == 0 {
		fmt.Fprintln(out, "No drift.")
		return
	}
	rows := table{{"APP", "OBJECT", "FIELD", "CHANGE", "SOURCE", "LIVE", "WHO", "WHY", "SINCE", "HEALS", "FILE"}}
	for _, d := range drift {
		heals := "never"
		switch {
		case d.Stuck != "":
			heals = "stuck: " + d.Stuck
		case d.Expires != nil:
			heals = until(*d.Expires)
		case d.HealsAfterPause:
			heals = "after the pause"
		case d.Unhealed != "":
			heals = "never: " + d.Unhealed
		}
		rows.add(d.App, d.Label(), d.Field, string(d.Change), clipped(jsonText(d.Source)), clipped(jsonText(d.Live)),
			d.Actor, clipped(d.Reason), ago(d.Since), heals, object.Place(d.File, d.Line))
	}
	rows.withoutEmpty("APP").print(out)
}

// export keeps standard output to the patch alone, so that it can be piped to git.
func (r *remote) export(ctx context.Context, selection api.Selection) error {
	export, err := r.Export(ctx, selection)
	if err != nil {
		return err
	}
	return r.print(export, func(out io.Writer) {
		fmt.Fprint(out, export.Patch)
		for _, left := range export.Left {
			fmt.Fprintln(os.Stderr, "left out:", printable(left))
		}
		if export.Patch == "" && len(export.Left) == 0 {
			fmt.Fprintln(os.Stderr, "The source needs no change, so the patch is empty.")
		}
	})
}
