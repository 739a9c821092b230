package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"syncd/internal/sync"
)

func TestAwaitHealth(t *testing.T) {
	web := func(status string) sync.SourceStatus {
		return sync.SourceStatus{Name: "apps", State: sync.Synced, Objects: 2, UnhealthyCount: 1, Unhealthy: []sync.Health{
			{Reference: sync.Reference{Kind: "Pod", Namespace: "default", Name: "web"}, Status: status, Message: "why"},
		}}
	}
	for _, tt := range []struct {
		looks       []sync.SourceStatus // the last one repeats
		shown, want string
	}{
		{[]sync.SourceStatus{web("InProgress"), web("InProgress"), {State: sync.Synced}}, "1 of 2 objects not healthy", "<nil>"},
		{[]sync.SourceStatus{web("InProgress"), {Name: "apps", State: sync.Refused}}, "is InProgress", "newest revision\napps: refused"},
		{[]sync.SourceStatus{web("InProgress"), {Name: "apps", State: sync.Held}}, "is InProgress", "newest revision\napps: held"},
		{[]sync.SourceStatus{web("InProgress"), {Name: "apps", State: sync.Pinned}}, "is InProgress", "newest revision\napps: pinned"},
		{[]sync.SourceStatus{{Name: "apps", State: sync.Pending}}, "apps: pending", "not healthy after 1m0s"},
		{[]sync.SourceStatus{{Name: "apps", State: sync.Pending}, {State: sync.Drifted}}, "apps: pending", "<nil>"},
		{[]sync.SourceStatus{web("InProgress"), web("Failed")}, "is InProgress", "web is Failed: why"},
		{[]sync.SourceStatus{web("InProgress")}, "is InProgress", "not healthy after 1m0s"},
		{[]sync.SourceStatus{{State: sync.Unreachable, Errors: []sync.Notice{{Message: "no route"}}}}, "unreachable", "no route"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			step := -1
			err := awaitHealth(t.Context(), func(context.Context) (sync.Status, error) {
				step = min(step+1, len(tt.looks)-1)
				return sync.Status{Sources: tt.looks[step : step+1]}, nil
			}, time.Minute, &out)
			if !strings.Contains(fmt.Sprint(err), tt.want) || strings.Count(out.String(), tt.shown) != 1 {
				t.Errorf("got %v after %q, want %s after %q once", err, &out, tt.want, tt.shown)
			}
		})
	}
}

func TestAPartialResultSaysWhatLanded(t *testing.T) {
	var out strings.Builder
	printResults(&out, []sync.Result{{SourceStatus: sync.SourceStatus{
		Name: "apps", State: sync.Partial, Rejected: "abcdef1", Landed: []string{"ConfigMap default/a"}, Errors: []sync.Notice{{Message: "quota"}},
	}}})
	const want = `apps: partial abcdef1; it stopped after 1 object, and the next sync carries on
  error       quota
  landed      ConfigMap default/a
`
	if out.String() != want {
		t.Errorf("got %s", &out)
	}
}
