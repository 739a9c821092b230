package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"syncd/internal/api"
	"syncd/internal/state"
)

func TestALongRequestPrintsEachNewActivity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		activities, out := []string{"Planning", "Planning", "", "Writing"}, new(strings.Builder)
		stop := showActivity(t.Context(), func(context.Context) (api.Status, error) {
			now := activities[0]
			activities = activities[1:]
			return api.Status{Sources: []api.SourceStatus{{Activity: now}}}, nil
		}, out)
		time.Sleep(4*activityEvery + time.Millisecond)
		stop()
		if out.String() != "Planning\nWriting\n" {
			t.Errorf("it printed %q", out)
		}
	})
}

func TestALargeEffectEndsWithItsTotals(t *testing.T) {
	effect, out := api.Effect{}, new(strings.Builder)
	for i := range 100 {
		effect.Changes = append(effect.Changes, api.ObjectChange{Reference: api.Reference{Kind: "ConfigMap", Name: fmt.Sprint("c", i)}, Action: state.Configured})
	}
	effect.Changes[99].Action = state.Deleted
	printEffect(out, effect)
	if !strings.HasSuffix(out.String(), "c29\n              and 70 more, which -o json lists\n  in all      ConfigMap: 99 configured, 1 deleted\n") {
		t.Errorf("it printed %s", out)
	}
}
