package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"syncd/internal/api"
	"syncd/internal/client"
)

func (r *remote) pauseCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "pause", Short: "Stop the revisions and the healing of an app or a source for a while", Args: takes(0, 0),
		Example: `  syncd override pause --ttl 2h --reason "database migration"
  syncd override pause --app apps/db --reason "restoring a backup"`,
	}
	r.sourceAndAppFlags(command)
	r.reasonFlag(command)
	r.ttlFlag(command)
	r.previewFlags(command)
	return r.command(command, func(ctx context.Context, _ []string) error {
		source, label, err := r.subject(ctx)
		if err = cmp.Or(err, r.checkReason(), r.checkTTL()); err != nil {
			return err
		}
		return r.plainChange(ctx, fmt.Sprintf("paused %s for %s", label, cmp.Or(r.ttl, "the default time")), func() error {
			status, err := r.Pause(ctx, api.Pause{Source: source, App: r.app, Reason: r.reason, TTL: r.ttl})
			if err != nil {
				return err
			}
			return r.printStatus(status)
		})
	})
}

func (r *remote) resumeCommand() *cobra.Command {
	command := &cobra.Command{Use: "resume", Short: "End the pause of an app or a source", Args: takes(0, 0), Example: "  syncd override resume"}
	r.sourceAndAppFlags(command)
	r.previewFlags(command)
	return r.command(command, func(ctx context.Context, _ []string) error {
		source, label, err := r.subject(ctx)
		if err != nil {
			return err
		}
		return r.plainChange(ctx, "resumed "+label, func() error {
			status, err := r.Resume(ctx, source, r.app)
			if err != nil {
				return err
			}
			return r.printStatus(status)
		})
	})
}

// subject returns the source that the flags mean, and names the app or the source for a sentence.
func (r *remote) subject(ctx context.Context) (source, label string, err error) {
	if r.app == "" {
		source, err = r.oneSource(ctx)
		return source, "source " + source, err
	}
	apps, err := r.Apps(ctx, client.AppFilter{Source: r.source, Name: r.app})
	switch {
	case err != nil:
		return "", "", err
	case len(apps) == 0:
		return "", "", fmt.Errorf("app %q not found; 'syncd apps' lists the names", r.app)
	case apps[0].Source != apps[len(apps)-1].Source:
		return "", "", fmt.Errorf("sources %s and %s both have an app %s; add --source", apps[0].Source, apps[len(apps)-1].Source, r.app)
	}
	return apps[0].Source, "app " + apps[0].Name, nil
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
