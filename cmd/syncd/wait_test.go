package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"syncd/internal/api"
)

func TestAwaitHealth(t *testing.T) {
	web := func(status string) api.Standing {
		return api.Standing{State: api.Synced, Objects: 2, UnhealthyCount: 1, Unhealthy: []api.Health{
			{Reference: api.Reference{Kind: "Pod", Namespace: "default", Name: "web"}, Status: status, Message: "why"},
		}}
	}
	for _, tt := range []struct {
		looks       []api.Standing // the last one repeats
		shown, want string
	}{
		{[]api.Standing{web("InProgress"), web("InProgress"), {State: api.Synced}}, "1 of 2 objects not healthy", "<nil>"},
		{[]api.Standing{web("InProgress"), {State: api.Refused}}, "is InProgress", "newest revision\napps: refused"},
		{[]api.Standing{web("InProgress"), {State: api.Held}}, "is InProgress", "newest revision\napps: held"},
		{[]api.Standing{web("InProgress"), {State: api.Pinned}}, "is InProgress", "newest revision\napps: pinned"},
		{[]api.Standing{{State: api.Pending}}, "apps: pending", "not healthy after 1m0s"},
		{[]api.Standing{{State: api.Pending}, {State: api.Drifted}}, "apps: pending", "<nil>"},
		{[]api.Standing{web("InProgress"), web("Failed")}, "is InProgress", "web is Failed: why"},
		{[]api.Standing{web("InProgress")}, "is InProgress", "not healthy after 1m0s"},
		{[]api.Standing{{State: api.Unreachable, Errors: []api.Notice{{Message: "no route"}}}}, "unreachable", "no route"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			step := -1
			err := awaitApps(t.Context(), func(context.Context) (api.Status, error) {
				step = min(step+1, len(tt.looks)-1)
				return api.Status{Sources: []api.SourceStatus{{Name: "apps", Standing: tt.looks[step]}}}, nil
			}, time.Minute, &out)
			if !strings.Contains(fmt.Sprint(err), tt.want) || strings.Count(out.String(), tt.shown) != 1 {
				t.Errorf("got %v after %q, want %s after %q once", err, &out, tt.want, tt.shown)
			}
		})
	}
}

func TestAPartialResultSaysWhatLanded(t *testing.T) {
	var out strings.Builder
	printResults(&out, []api.Result{{SourceStatus: api.SourceStatus{Name: "apps", Standing: api.Standing{
		State: api.Partial, Rejected: "abcdef1", Landed: []string{"ConfigMap default/a"}, Errors: []api.Notice{{Message: "quota"}},
	}}}})
	const want = `apps: partial abcdef1; it stopped after 1 object, and the next sync carries on
  error       quota
  landed      ConfigMap default/a
`
	if out.String() != want {
		t.Errorf("got %s", &out)
	}
}
