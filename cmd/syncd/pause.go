package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func (r *remote) pauseCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "pause", Short: "Stop a source's revisions and its healing for a while", Args: takes(0, 0),
		Example: `  syncd override pause --ttl 2h --reason "database migration"`,
	}
	r.sourceFlag(command)
	r.reasonFlag(command)
	r.ttlFlag(command)
	r.previewFlags(command)
	return r.command(command, func(ctx context.Context, _ []string) error {
		source, err := r.oneSource(ctx)
		if err = cmp.Or(err, r.checkReason(), r.checkTTL()); err != nil {
			return err
		}
		return r.plainChange(ctx, fmt.Sprintf("paused source %s for %s", source, cmp.Or(r.ttl, "the default time")), func() error {
			status, err := r.Pause(ctx, source, r.reason, r.ttl)
			if err != nil {
				return err
			}
			return r.printStatus(status)
		})
	})
}

func (r *remote) resumeCommand() *cobra.Command {
	command := &cobra.Command{Use: "resume", Short: "End a source's pause", Args: takes(0, 0), Example: "  syncd override resume"}
	r.sourceFlag(command)
	r.previewFlags(command)
	return r.command(command, func(ctx context.Context, _ []string) error {
		source, err := r.oneSource(ctx)
		if err != nil {
			return err
		}
		return r.plainChange(ctx, "resumed source "+source, func() error {
			status, err := r.Resume(ctx, source)
			if err != nil {
				return err
			}
			return r.printStatus(status)
		})
	})
}

// oneSource returns the source that --source names, or the only one.
func (r *remote) oneSource(ctx context.Context) (string, error) {
	names, err := r.sourceNames(ctx, "")
	switch {
	case err != nil:
		return "", err
	case r.source == "" && len(names) == 1:
		return names[0], nil
	case slices.Contains(names, r.source):
		return r.source, nil
	}
	return "", fmt.Errorf("--source must name one of %s", strings.Join(names, ", "))
}
