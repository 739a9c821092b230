package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"syncd/internal/api"
)

func (r *remote) rollbackCommand() *cobra.Command {
	var release, noHooks bool
	command := &cobra.Command{
		Use: "rollback REVISION|--release", Short: "Pin an app or a source to an earlier revision",
		Example: `  syncd rollback 3f2a9c1 --reason "checkout fails"
  syncd rollback 3f2a9c1 --app apps/web
  syncd rollback --release    follow the source again`,
		Args: takes(0, 1), ValidArgsFunction: r.firstArgument(r.appliedRevisions),
	}
	r.sourceAndAppFlags(command)
	r.reasonFlag(command)
	r.previewFlags(command)
	command.Flags().BoolVar(&release, "release", false, "end the rollback, and sync")
	command.Flags().BoolVar(&noHooks, "no-hooks", false, "run no pre-rollback or post-rollback hook")
	command.Flags().BoolVar(&r.confirm, "confirm", false, "allow what would hold a revision")
	return r.command(command, func(ctx context.Context, args []string) error {
		if release == (len(args) == 1) {
			return errors.New("give either a REVISION from 'syncd history', or --release")
		}
		if release {
			return r.release(ctx)
		}
		return r.change(ctx, func(dryRun bool, digest string) (api.Effect, error) {
			defer showActivity(ctx, r.selectedStatus, os.Stderr)()
			return r.Rollback(ctx, api.Rollback{Source: r.source, App: r.app, Revision: args[0], Reason: r.reason, Confirm: r.confirm, NoHooks: noHooks, DryRun: dryRun, Digest: digest})
		}, nil)
	})
}

func (r *remote) release(ctx context.Context) error {
	source, _, err := r.subject(ctx)
	if err != nil {
		return err
	}
	var preview api.Effect
	var results []api.Result
	send := func(dryRun bool, _ string) (_ api.Effect, err error) {
		defer showActivity(ctx, r.selectedStatus, os.Stderr)()
		if dryRun {
			preview, err = r.PreviewRelease(ctx, source, r.app)
		} else { // with the digest even if no one saw it, since a confirmation is of one effect
			results, err = r.Release(ctx, source, r.app, preview.Digest, r.confirm)
		}
		return preview, err
	}
	switch {
	case r.dryRun:
		return r.change(ctx, send, nil)
	case r.asks() || r.confirm:
		_, err = applyPreviewed(send, os.Stderr, r.approver(ctx, nil))
	default: // with no preview, so that a source that can't be read is released too
		stop := showActivity(ctx, r.selectedStatus, os.Stderr)
		results, err = r.Release(ctx, source, r.app, "", false)
		stop()
	}
	if err != nil {
		return err
	}
	return r.reportResults(results)
}
