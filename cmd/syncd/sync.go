package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"syncd/internal/api"
)

func (r *remote) syncCommand() *cobra.Command {
	var request api.SyncRequest
	var wait bool
	var timeout time.Duration
	command := &cobra.Command{
		Use: "sync", Short: "Look at the sources now, and exit with 1 unless they applied", Args: takes(0, 0),
		Example: `  git push && syncd sync
  syncd sync --wait               also wait for every wave, and until every object is healthy
  syncd sync --app apps/web       only this app decides the exit status
  syncd sync --confirm 3f2a9c1    let a held revision delete what it lists
  syncd sync --revert             also end overrides and restore drifted fields`,
	}
	r.sourceAndAppFlags(command)
	command.Flags().BoolVar(&request.Revert, "revert", false, "also end overrides, and restore declared fields and missing objects")
	command.Flags().StringVar(&request.Revision, "confirm", "", "apply the held `REVISION`")
	command.Flags().BoolVar(&wait, "wait", false, "then wait until every step has landed and every object is healthy")
	command.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "with --wait, give up `DURATION` after the sync")
	completeFlag(command, "confirm", r.completion(r.heldRevisions))
	return r.command(command, func(ctx context.Context, _ []string) error {
		request.Source, request.App, request.Confirm = r.source, r.app, command.Flags().Changed("confirm")
		if request.Confirm && len(request.Revision) < 4 {
			return errors.New("--confirm needs at least four characters of the held revision; 'syncd status' shows it")
		}
		if command.Flags().Changed("timeout") && (!wait || timeout <= 0) {
			return errors.New("--timeout needs --wait and a duration above zero, as in --wait --timeout 10m")
		}
		results, err := r.Sync(ctx, request)
		if err != nil {
			return err
		}
		err = r.reportResults(results)
		onlyWaits := errors.Is(err, errReported) && !slices.ContainsFunc(results, needsSomeone)
		if !wait || err != nil && !onlyWaits {
			return err
		}
		return awaitApps(ctx, r.selectedStatus, timeout, command.ErrOrStderr())
	})
}

func (r *remote) reportResults(results []api.Result) error {
	err := r.print(map[string]any{"sources": results}, func(out io.Writer) { printResults(out, results) })
	if err == nil && slices.ContainsFunc(results, notApplied) {
		return errReported
	}
	return err
}
