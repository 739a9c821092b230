package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/reconcile"
)

const healthInterval = 250 * time.Millisecond

// awaitHealth asks for the status until all objects are healthy, and writes to out whenever that moves.
func awaitHealth(ctx context.Context, current func(context.Context) (api.Status, error), timeout time.Duration, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var shown string
	for ctx.Err() == nil {
		status, err := current(ctx)
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		sources := status.Sources
		switch progress := outstanding(sources); {
		case progress == "":
			printVerdict(out, status)
			return nil
		case slices.ContainsFunc(sources, func(s api.SourceStatus) bool { return slices.ContainsFunc(s.Unhealthy, api.Health.Failed) }):
			return fmt.Errorf("an object has failed\n%s", progress)
		case progress != shown:
			shown = progress
			fmt.Fprintln(out, progress)
		}
		select {
		case <-ctx.Done():
		case <-time.After(healthInterval):
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New(strings.TrimSpace(fmt.Sprintf("not healthy after %s; the revision stays applied\n%s", timeout, shown)))
	}
	return errors.New("stopped waiting; the revision stays applied")
}

// printVerdict ends a wait. It calls every object healthy only if there are some, and each was seen to be.
func printVerdict(out io.Writer, status api.Status) {
	var doubts strings.Builder
	if len(status.Unobserved) > 0 {
		fmt.Fprintf(&doubts, " Passed over, since nothing here runs them or gives them a status: %s.", printable(strings.Join(status.Unobserved, ", ")))
	}
	for _, source := range status.Sources {
		if source.Objects == 0 {
			fmt.Fprintf(&doubts, "\n%s: it declares no objects", source.Name)
		} else if source.Cautions > 0 {
			fmt.Fprintf(&doubts, "\n%s: %d of %s not known to work", source.Name, source.Cautions, reconcile.Count(source.Objects, "object"))
		}
		for _, notice := range source.Warnings[:min(source.Cautions, len(source.Warnings), unhealthyShown)] {
			fmt.Fprintf(&doubts, "\n  %s", printable(notice.String()))
		}
		left := leftOut(source)
		if left != "" {
			fmt.Fprintf(&doubts, "\n%s: passed over: %s", source.Name, left)
		}
	}
	if doubts.Len() == 0 {
		fmt.Fprintln(out, "Every object is healthy.")
	} else {
		fmt.Fprintf(out, "Nothing is left to wait for.%s\n", &doubts)
	}
}

// leftOut says what of a source syncd has not applied although it waits for nothing, and is empty if there is none.
func leftOut(source api.SourceStatus) string {
	var parts []string
	for _, state := range []api.State{api.Suspended, api.Skipped} {
		if source.Has(state) {
			parts = append(parts, reconcile.Count(max(1, source.Apps[state]), string(state)+" app"))
		}
	}
	if len(source.NotActedOn) > 0 {
		parts = append(parts, "what syncd doesn't act on")
	}
	if source.NotFollowed > 0 {
		parts = append(parts, reconcile.Count(source.NotFollowed, "pointer")+" that syncd doesn't follow")
	}
	return strings.Join(parts, ", ")
}

// outstanding describes what is still waited for, and is empty if nothing is.
func outstanding(sources []api.SourceStatus) string {
	var text strings.Builder
	for _, source := range sources {
		switch {
		case !source.State.IsApplied() && !source.State.IsLeftOut(): // its objects' health says nothing of its newest revision
			fmt.Fprintf(&text, "%s: %s\n", source.Name, source.State)
			for _, notice := range source.Errors {
				printDetail(&text, "error", notice.String())
			}
		case source.UnhealthyCount > 0:
			fmt.Fprintf(&text, "%s: %d of %s not healthy\n", source.Name, source.UnhealthyCount, reconcile.Count(source.Objects, "object"))
		}
		printUnhealthy(&text, source.Standing)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
