package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"syncd/internal/api"
)

// awaitApps waits until every app has landed its last step and is healthy, and writes to out what it waits for whenever that changes.
func awaitApps(ctx context.Context, status func(context.Context) (api.Status, error), timeout time.Duration, out io.Writer) error {
	deadline := time.Now().Add(timeout)
	var waits string
	err := awaitHealth(ctx, func(ctx context.Context) (api.Status, error) {
		found, err := status(ctx)
		if err != nil {
			return found, err
		}
		if err := stoppedApps(found.Sources); err != nil {
			return found, err
		}
		if now := describeWaits(found.Sources); now != waits {
			waits = now
			fmt.Fprint(out, waits)
		}
		return found, nil
	}, timeout, out)
	if err != nil && waits != "" && !time.Now().Before(deadline) {
		return fmt.Errorf("still waiting after %s; the daemon goes on\n%s", timeout, strings.TrimSuffix(waits, "\n"))
	}
	return err
}

// stoppedApps returns an error that names the apps which stay short of their newest revision until someone acts.
func stoppedApps(sources []api.SourceStatus) error {
	var text strings.Builder
	for _, source := range sources {
		if source.Has(api.Failed, api.Refused, api.Held, api.Paused, api.Pinned) {
			fmt.Fprintf(&text, "\n%s: %s\n", source.Name, source.State)
			printNotices(&text, source)
			printAttention(&text, source, "")
		}
	}
	if text.Len() == 0 {
		return nil
	}
	return fmt.Errorf("an app has stopped short of its newest revision%s", strings.TrimSuffix(text.String(), "\n"))
}

// describeWaits has a line for each app that waits, up to a bound.
func describeWaits(sources []api.SourceStatus) string {
	var text strings.Builder
	for _, source := range sources {
		if own := source.Itself(); own.WaitingFor != "" && !own.State.IsLeftOut() {
			fmt.Fprintf(&text, "%s: %s\n", source.Name, printable(own.WaitingFor))
		}
		waiting := slices.DeleteFunc(slices.Clone(source.Attention), func(a api.AppStatus) bool { return a.State != api.Waiting })
		waiting = waiting[:min(len(waiting), linesShown)]
		for _, app := range waiting {
			fmt.Fprintf(&text, "app %s: %s\n", printable(app.Name), printable(app.WaitingFor))
		}
		if more := source.Apps[api.Waiting] - len(waiting); more > 0 {
			fmt.Fprintf(&text, "and %d more of source %s\n", more, source.Name)
		}
	}
	return text.String()
}
