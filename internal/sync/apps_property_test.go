package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"syncd/internal/api"
	"syncd/internal/report"
)

// tenant is a ConfigMap that commits move from app to app.
type tenant struct {
	app         string // empty while no app declares it
	wave, value int
	uid         string // that it must keep, if it has one and has been declared ever since
}

// tree is the files of some apps, of which some have a typo.
func tree(tenants []tenant, broken map[string]bool) map[string]string {
	files := map[string]string{"README.md": "text"}
	for i, o := range tenants {
		if path := fmt.Sprintf("apps/%s/c%d.yaml", o.app, i); o.app != "" {
			if files[path] = inWave(o.wave, configMap(fmt.Sprint("c", i), fmt.Sprintf("k: v%d", o.value))); broken[o.app] {
				files[path] += "]"
			}
		}
	}
	return files
}

func TestAnObjectThatStaysDeclaredIsNeverDeleted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newTrial(t)
		withApps(w.settings)
		w.restart()
		tenants, broken, apps := make([]tenant, 5), map[string]bool{}, []string{"a", "b", "c"}
		commit := func() {
			w.publish(tree(tenants, broken))
			for range 2 { // the second confirms what the first was held for
				w.look(api.SyncRequest{Confirm: true})
			}
			for i, o := range tenants {
				now := w.get(fmt.Sprint("ConfigMap/c", i), uid)
				if o.app != "" && o.uid != "" && now != o.uid {
					t.Fatalf("c%d had the UID %s, and now has %q; the apps are %s", i, o.uid, now, w.apps())
				}
				if tenants[i].uid = now; o.app == "" {
					tenants[i].uid = ""
				}
			}
		}
		for range rapid.IntRange(2, 6).Draw(t, "commits") {
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(tenants)-1), 1, 4).Draw(t, "changed") {
				o := &tenants[i]
				o.app, o.wave, o.value = rapid.SampledFrom(append(apps, "")).Draw(t, "app"), rapid.IntRange(0, 2).Draw(t, "wave"), o.value+1
			}
			broken[rapid.SampledFrom(apps).Draw(t, "edited")] = rapid.Bool().Draw(t, "typo")
			if rapid.IntRange(0, 3).Draw(t, "restart") == 3 {
				w.restart()
			}
			commit()
		}
		clear(broken)
		commit()
		var values []string
		declared := map[string]int{}
		for _, o := range tenants {
			if o.app != "" {
				values, declared["apps/"+o.app] = append(values, fmt.Sprint("v", o.value)), declared["apps/"+o.app]+1
			}
		}
		w.expect("ConfigMap", ".data.k", strings.Join(values, " "))
		list, err := w.Apps(report.AppQuery{Limit: len(apps)})
		w.must(err)
		for _, a := range list.Items {
			if a.State != api.Synced || a.Objects != declared[a.Name] || len(list.Items) != len(declared) {
				t.Fatalf("%s is %s with %d objects, and the files declare %v", a.Name, a.State, a.Objects, declared)
			}
		}
	})
}
