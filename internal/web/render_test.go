package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
)

func TestClusterStates(t *testing.T) {
	web := api.Reference{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"}
	failed := api.Health{Reference: web, Status: "Failed", Message: "<b>deadline</b>"}
	drift := []api.Drift{{Reference: web, Field: "spec.replicas", Expires: new(time.Now())}}
	overview := func(source api.Standing) overviewPage {
		source.Revision = "aaaaaaa"
		return overviewPage{Status: api.Status{Target: "kubernetes", Sources: []api.SourceStatus{{Standing: source}}}, Drift: drift}
	}
	drifted := overview(api.Standing{State: api.Drifted, Drift: 1})
	detail := objectPage{Detail: report.Detail{Key: web.Key(), Live: "kind: Deployment", Health: &failed}, Drift: drift}
	writes := []string{"landed", "Heals", `method="post"`, `"/revert`, `"/change`, `"/pause`}
	for _, tt := range []struct {
		name, template string
		observe        bool
		data           any
		want, unwanted []string
	}{
		{"partial", "overview", false, overview(api.Standing{State: api.Partial, Rejected: "bbbbbbb", Landed: []string{"ConfigMap default/a"}, Errors: []api.Notice{{Message: "quota"}}}),
			[]string{"bbbbbbb</code> stopped midway", "ConfigMap default/a", "quota", "last whole revision"}, []string{"nothing changed", "Still on"}},
		{"waiting", "overview", false, overview(api.Standing{State: api.Waiting, WaitingFor: "git is in a rebase"}), []string{"git is in a rebase"}, []string{"could not be stored"}},
		{"held, and no deletion", "overview", false, overview(api.Standing{State: api.Held, Rejected: "bbbbbbb"}), []string{">Confirm<"}, []string{"and delete"}},
		{"commits", "entry", false, entryPage{HistoryEntry: api.HistoryEntry{Commits: []state.Revision{{ID: "ccccccc", Author: "ana"}}}}, []string{"ccccccc", "by ana"}, nil},
		{"unreachable", "overview", false, overview(api.Standing{State: api.Unreachable}), []string{"or the cluster"}, nil},
		{"unhealthy", "overview", false, overview(api.Standing{State: api.Synced, Unhealthy: []api.Health{failed}, UnhealthyCount: 1}),
			[]string{"1 object is not healthy", "Failed", "&lt;b&gt;deadline"}, nil},
		{"applying", "overview", false, drifted, []string{"landed", "Heals", `"/revert`, "Sync now"}, []string{"Observe mode"}},
		{"observing", "overview", true, drifted, []string{"writes nothing", "1 field differs", "Export"}, writes},
		{"observed object", "object", true, detail, []string{"Failed", "deadline"}, writes},
		{"observed drift", "drift", true, driftPage{Drift: drift, Total: 1}, []string{"Only reported"}, writes},
		{"observed objects", "objects", true, objectsPage{}, []string{"Search"}, writes},
	} {
		var out strings.Builder
		if err := parseTemplates(tt.observe, false).ExecuteTemplate(&out, tt.template+".html", &page{Data: tt.data, URL: &url.URL{}}); err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		for _, text := range tt.want {
			if !strings.Contains(out.String(), text) {
				t.Errorf("%s lacks %q: %s", tt.name, text, &out)
			}
		}
		for _, text := range tt.unwanted {
			if strings.Contains(out.String(), text) {
				t.Errorf("%s has %q: %s", tt.name, text, &out)
			}
		}
	}
}

func TestAnUnreachableClusterIsABadGateway(t *testing.T) {
	if code := statusOf(fmt.Errorf("%w: connection refused", reconcile.ErrUnreachable)); code != http.StatusBadGateway {
		t.Errorf("got %d", code)
	}
}
