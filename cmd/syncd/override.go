package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"syncd/internal/api"
)

func (r *remote) overrideCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "override", Short: "Change something by hand, with a reason and a deadline",
		Long: `An override is a change made by hand. It outlasts restarts and unrelated commits,
and is undone at its deadline unless it has become a commit by then.

On a terminal, each change shows what it will do and asks first.`,
		Example: `  syncd override scale deploy/web 5 --ttl 30m --reason "traffic spike"
  syncd override list
  syncd override export 1 | git apply
  syncd override revert 1`,
		Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	addGroup(command, "Change an object:", r.scaleCommand(), r.imageCommand(), r.setEnvCommand(), r.patchCommand(),
		r.editCommand(), r.restartCommand(), r.runNowCommand(), r.createCommand(), r.deleteCommand())
	addGroup(command, "See, keep or end overrides:", r.listCommand(), r.extendCommand(), r.exportCommand(), r.revertCommand())
	addGroup(command, "Pause an app or a source:", r.pauseCommand(), r.resumeCommand())
	return command
}

func (r *remote) listCommand() *cobra.Command {
	return r.command(&cobra.Command{Use: "list", Short: "List the overrides in force", Args: takes(0, 0)}, func(ctx context.Context, _ []string) error {
		overrides, err := r.Overrides(ctx)
		if err != nil {
			return err
		}
		return r.print(map[string]any{"items": overrides}, func(out io.Writer) { printOverrides(out, overrides...) })
	})
}

func printOverrides(out io.Writer, overrides ...api.OverrideStatus) {
	if len(overrides) == 0 {
		fmt.Fprintln(out, "No overrides.")
		return
	}
	rows := table{{"ID", "WHAT", "WHO", "WHY", "SINCE", "ENDS"}}
	for _, o := range overrides {
		rows.add(o.ID, o.Summary, o.Actor, o.Reason, ago(o.Since), until(o.Expires))
	}
	rows.print(out)
}

func (r *remote) extendCommand() *cobra.Command {
	var shorten bool
	command := &cobra.Command{
		Use: "extend ID", Short: "Give an override a later deadline", Example: "  syncd override extend 1 --ttl 2h",
		Args: takes(1, 1), ValidArgsFunction: r.firstArgument(r.overrideIDs),
	}
	command.Flags().StringVar(&r.ttl, "ttl", "", "end after `DURATION` from now (default the time left, plus the daemon's override.ttl)")
	command.Flags().BoolVar(&shorten, "shorten", false, "allow an earlier deadline")
	r.previewFlags(command)
	return r.command(command, func(ctx context.Context, args []string) error {
		if err := r.checkTTL(); err != nil {
			return err
		}
		for {
			err := r.extend(ctx, args[0], api.Extension{TTL: r.ttl, Shorten: shorten, DryRun: true})
			if !errors.Is(err, api.ErrOutdated) {
				return err
			}
			fmt.Fprintln(os.Stderr, outdatedNote)
		}
	})
}

func (r *remote) extend(ctx context.Context, id string, request api.Extension) error {
	overrides, err := r.Overrides(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(overrides, func(o api.OverrideStatus) bool { return o.ID == id })
	if i < 0 {
		return fmt.Errorf("override %q not found; it may have ended", id)
	}
	request.Expires = overrides[i].Expires
	preview, err := r.Extend(ctx, id, request)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("set override %s (%s), which ends %s, to end %s", id, preview.Summary, until(request.Expires), until(preview.Expires))
	return r.plainChange(ctx, summary, func() error {
		request.DryRun = false
		extended, err := r.Extend(ctx, id, request)
		if err != nil {
			return err
		}
		return r.print(extended, func(out io.Writer) { printOverrides(out, extended) })
	})
}

var errEmptyID = errors.New("the ID is empty; 'syncd override list' shows them")

func (r *remote) exportCommand() *cobra.Command {
	return r.command(&cobra.Command{
		Use: "export ID", Short: "Print an override as a patch for git apply", Example: "  syncd override export 1 | git apply",
		Args: takes(1, 1), ValidArgsFunction: r.firstArgument(r.overrideIDs),
	}, func(ctx context.Context, args []string) error {
		if args[0] == "" {
			return errEmptyID
		}
		return r.export(ctx, api.Selection{Override: args[0]})
	})
}

func (r *remote) revertCommand() *cobra.Command {
	var all bool
	var field string
	command := &cobra.Command{
		Use: "revert ID|KIND/NAME|--all", Short: "End overrides, and undo drift",
		Example: `  syncd override revert 1
  syncd override revert deploy/web --field spec.replicas
  syncd override revert --all`,
		Args: takes(0, 1), ValidArgsFunction: r.firstArgument(r.overrideIDs, r.objectNames("")),
	}
	r.namespaceFlag(command)
	r.sourceAndAppFlags(command)
	r.previewFlags(command)
	r.confirmFlag(command)
	command.Flags().BoolVar(&all, "all", false, "revert everything, or all within -n, --source and --app")
	command.Flags().StringVar(&field, "field", "", "revert only `FIELD` of KIND/NAME, as 'syncd drift' writes it")
	return r.command(command, func(ctx context.Context, args []string) (err error) {
		var selection api.Selection
		switch named := len(args) == 1 && strings.Contains(args[0], "/"); {
		case all == (len(args) == 1):
			return errors.New("give exactly one of ID, KIND/NAME and --all")
		case command.Flags().Changed("field") && (!named || field == ""):
			return errors.New("--field takes a field's path, and goes with KIND/NAME")
		case all || named:
			selection, err = r.scope(ctx, args)
		case args[0] == "": // an unset shell variable must not mean everything
			return errEmptyID
		default:
			selection = api.Selection{Source: r.source, App: r.app, Override: args[0]}
		}
		if err != nil {
			return err
		}
		selection.Field = field
		return r.change(ctx, func(dryRun bool, digest string) (api.Effect, error) {
			return r.Revert(ctx, api.Reversion{Selection: selection, DryRun: dryRun, Confirm: r.confirm, Digest: digest})
		}, nil)
	})
}
