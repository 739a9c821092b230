package sync_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"syncd/internal/api"
)

// folder is one of a tree's, to which a pointer in another may lead.
type folder struct {
	parent  string // empty while no pointer leads to it
	renames int
}

func TestAnObjectThatStaysInATreeOfPointersIsNeverDeleted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newTrial(t)
		inCluster(w.settings)
		w.restart()
		places := []string{"cluster", "a", "b", "c"} // a pointer leads to a later one
		folders, tenants := map[string]*folder{"a": {}, "b": {}, "c": {}}, make([]tenant, 3)
		isReached := func(place string) bool {
			for place != "cluster" && place != "" {
				place = folders[place].parent
			}
			return place != ""
		}
		commit := func(broken string) {
			files := map[string]string{"cluster/root.yaml": configMap("root", "")}
			for _, name := range places[1:] {
				if f := folders[name]; isReached(name) {
					files[name+"/own.yaml"] = configMap("own-"+name, "")
					files[f.parent+"/"+name+".yaml"] = kustomization(fmt.Sprint(name, f.renames), "path: ./"+name)
				}
			}
			for i, o := range tenants {
				if isReached(o.app) {
					files[fmt.Sprintf("%s/c%d.yaml", o.app, i)] = configMap(fmt.Sprint("c", i), fmt.Sprintf("k: v%d", o.value))
				}
			}
			if isReached(broken) {
				files[broken+"/typo.yaml"] = "kind: ["
			}
			w.publish(files)
			for range 2 { // the second confirms what the first was held for
				w.look(api.SyncRequest{Confirm: true})
			}
			for i, o := range tenants {
				now := w.get(fmt.Sprint("ConfigMap/c", i), uid)
				if isReached(o.app) && o.uid != "" && now != o.uid {
					t.Fatalf("c%d had the UID %s, and now has %q; the apps are %s", i, o.uid, now, w.apps())
				}
				if tenants[i].uid = now; !isReached(o.app) {
					tenants[i].uid = ""
				}
			}
		}
		for range 2 {
			for i, name := range places[1:] {
				folders[name].parent = rapid.SampledFrom(append(slices.Clone(places[:i+1]), "")).Draw(t, "parent")
				folders[name].renames += rapid.IntRange(0, 1).Draw(t, "renamed")
			}
			for i := range tenants {
				tenants[i].app, tenants[i].value = rapid.SampledFrom(places).Draw(t, "place"), tenants[i].value+1
			}
			if broken := rapid.SampledFrom(append([]string{"", ""}, places...)).Draw(t, "typo"); broken != "" {
				commit(broken)
			}
			if rapid.IntRange(0, 3).Draw(t, "restart") == 3 {
				w.restart()
			}
			commit("")
			var want []string
			for i, o := range tenants {
				if isReached(o.app) {
					want = append(want, fmt.Sprint("c", i))
				}
			}
			for _, name := range slices.DeleteFunc(slices.Clone(places[1:]), func(name string) bool { return !isReached(name) }) {
				want = append(want, "own-"+name)
			}
			if w.expect("ConfigMap", names, strings.Join(append(want, "root"), " ")); w.Status().Sources[0].State != api.Synced {
				t.Fatalf("the apps are %s: %+v", w.apps(), w.Status().Sources[0].Attention)
			}
		}
	})
}
