package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"syncd/internal/sync"
)

func (r *remote) rollbackCommand() *cobra.Command {
	var release, confirm bool
	command := &cobra.Command{
		Use: "rollback REVISION|--release", Short: "Pin a source to an earlier revision",
		Example: `  syncd rollback 3f2a9c1 --reason "checkout fails"
  syncd rollback --release    follow the source again`,
		Args: takes(0, 1), ValidArgsFunction: r.firstArgument(r.appliedRevisions),
	}
	r.sourceFlag(command)
	r.reasonFlag(command)
	r.previewFlags(command)
	command.Flags().BoolVar(&release, "release", false, "end the rollback, and sync")
	command.Flags().BoolVar(&confirm, "confirm", false, "allow deletions that would hold a revision")
	return r.command(command, func(ctx context.Context, args []string) error {
		if release == (len(args) == 1) {
			return errors.New("give either a REVISION from 'syncd history', or --release")
		}
		if release {
			return r.release(ctx)
		}
		return r.change(ctx, func(dryRun bool) (sync.Effect, error) {
			return r.Rollback(ctx, sync.Rollback{Source: r.source, Revision: args[0], Reason: r.reason, Confirm: confirm, DryRun: dryRun})
		}, func(preview sync.Effect) error {
			if len(preview.Holds) == 0 || confirm {
				return nil
			}
			printEffect(os.Stderr, preview)
			return errors.New("nothing was changed; to allow these deletions, add --confirm")
		})
	})
}

func (r *remote) release(ctx context.Context) error {
	source, err := r.oneSource(ctx)
	if err != nil {
		return err
	}
	return r.plainChange(ctx, fmt.Sprintf("released source %s, and applied its newest revision", source), func() error {
		results, err := r.Release(ctx, source)
		if err != nil {
			return err
		}
		return r.reportResults(results)
	})
}
