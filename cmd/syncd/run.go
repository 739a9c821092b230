package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/state"
)

func runCommand() *cobra.Command {
	var flags config.Flags
	var once bool
	command := &cobra.Command{
		Use:   "run [SOURCE]",
		Short: "Sync the sources and serve the status page (the default)",
		Long: `syncd keeps a system equal to the Kubernetes YAML in a git repository or a
directory. A revision lands whole or not at all, and the status page says which.

A SOURCE that is a plain path is watched as a directory, uncommitted edits
included. A URL, a bare repository or --ref means git, and --chart or an oci://
URL a published chart or artifact. Without a SOURCE, syncd takes its sources
from ./config.toml.`,
		Example: `  syncd ./manifests                          watch a directory
  syncd git@example.com:ops/apps.git         follow a repository's default branch
  syncd . --ref main --path clusters/prod    follow a branch, and one folder of it
  syncd ./manifests --once                   sync, print what changed, and exit
  syncd oci://example.com/charts --chart web --ref 1.x --values web.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				flags.Source = args[0]
			}
			var reload *reloader
			if !once { // first, since opening a large store takes a while
				reload = catchHangups(flags)
			}
			settings, err := config.Load(flags)
			if err != nil {
				return err
			}
			return run(command.Context(), settings, once, reload, command.OutOrStdout())
		},
	}
	set := command.Flags()
	set.SortFlags = false
	set.StringVar(&flags.Config, "config", "", "read settings from `FILE` (default ./config.toml, if it exists)")
	set.StringVar(&flags.Ref, "ref", "", "follow `REF`: a branch, tag or commit (default the remote's HEAD)")
	set.StringVar(&flags.Path, "path", "", "read only the folder `DIR` within the source")
	set.StringArrayVar(&flags.Apps, "apps", nil, "make an app of each folder that matches `GLOB`, from the path; may be repeated")
	pointerFlags(command, &flags)
	chartFlags(command, &flags)
	set.StringVar(&flags.State, "state", "", "keep the store, the token and the git cache in `DIR` (default .syncd)")
	set.StringVar(&flags.Listen, "listen", "", "serve the page and the API on `ADDR` (default 127.0.0.1:7070)")
	set.StringVar(&flags.KubeListen, "kube-listen", "", "serve the Kubernetes API, for kubectl, on `ADDR` (default "+config.DefaultKubeListen+")")
	set.BoolVar(&once, "once", false, "sync once and exit: 0 if every app applied and every source has objects, else 1")
	return command
}

func run(ctx context.Context, settings *config.Config, once bool, reload *reloader, out io.Writer) error {
	log := zap.NewNop()
	if !once {
		log = newLogger()
	}
	store, err := state.Open(settings.State)
	if err != nil {
		return err
	}
	defer store.Close()
	d, err := assemble(settings, store, log)
	if err != nil {
		return err
	}
	defer d.engine.Close()
	if !once {
		return d.serve(ctx, settings, reload, log)
	}
	outcomes, err := d.engine.Sync(ctx, api.SyncRequest{Retry: true})
	if err == nil && settings.Target.Runtime != config.PodmanRuntime { // no Pod starts without the daemon, so nothing would become healthy
		err = d.engine.Settle(ctx, outcomes)
	}
	if err != nil {
		return err
	}
	results := d.reporter.Results(outcomes)
	d.reporter.RequireObjects(results)
	printResults(out, results)
	printPods(out, d.reporter.Status().Pods)
	if slices.ContainsFunc(results, notApplied) {
		if settings.Target.Runtime == config.PodmanRuntime {
			fmt.Fprintln(out, "--once starts no container, so a step that waits for one goes on only when the daemon runs.")
		}
		return errReported
	}
	return nil
}
