package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"syncd/internal/api"
	"syncd/internal/reconcile"
)

// activityEvery is how often a long request's progress is asked for. A quick one prints none.
const activityEvery = time.Second

// showActivity prints what the daemon is at whenever that changes, until stop is called.
func showActivity(ctx context.Context, status func(context.Context) (api.Status, error), out io.Writer) (stop func()) {
	shown := map[string]string{}
	return reconcile.Every(ctx, activityEvery, func(ctx context.Context) {
		now, _ := status(ctx) // the request itself reports a daemon that has gone
		for _, source := range now.Sources {
			if source.Activity != "" && source.Activity != shown[source.Name] {
				shown[source.Name] = source.Activity
				fmt.Fprintln(out, printable(source.Activity))
			}
		}
	})
}
