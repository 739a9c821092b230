package report

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/sync"
)

// The bounds of a Tree, which keep the overview small however many apps there are.
const (
	foldersShown = 10
	appsShown    = 24 // of each folder
)

// Tree is the apps of one source, the worst first.
type Tree struct {
	Causes Causes
	// Branches has the apps that declare pointers and come from none, and MoreBranches counts those that are not listed.
	Branches     []*Branch
	MoreBranches int
	// Folders has the apps that the source's globs match.
	Folders []Folder
	// Rest counts the apps of the MoreFolders that are not listed.
	MoreFolders int
	Rest        api.StateCounts
}

// Folder is the apps whose own folders are in the same one.
type Folder struct {
	Path      string // "." for the source's path
	Counts    api.StateCounts
	Unhealthy int // apps
	Apps      []BriefApp
	MoreApps  int
}

// BriefApp is an app in a Tree.
type BriefApp struct {
	Name, Base string
	State      api.State
	Unhealthy  bool
}

// Trees returns the tree of each source that has apps.
func (r *Reporter) Trees() map[string]Tree {
	view, trees := r.engine.View(), map[string]Tree{}
	states := r.engine.States(view)
	if !slices.ContainsFunc(states, hasApps) {
		return trees
	}
	facts := r.gather(view, states)
	for _, s := range states {
		var apps []BriefApp
		for _, a := range s.Children {
			if a.Parent == "" {
				apps = append(apps, facts.brief(a))
			}
		}
		tree := treeOf(apps)
		tree.Causes = facts.causes(s)
		if len(apps) < len(s.Children) {
			tree.Branches, tree.MoreBranches = facts.branches(s)
		}
		trees[s.Settings.Name] = tree
	}
	return trees
}

func treeOf(apps []BriefApp) Tree {
	slices.SortFunc(apps, func(a, b BriefApp) int { return cmp.Or(compareNeed(a, b), strings.Compare(a.Name, b.Name)) })
	byPath := map[string]Folder{}
	for _, a := range apps {
		folder, found := byPath[path.Dir(a.Name)]
		if !found {
			folder = Folder{Path: path.Dir(a.Name), Counts: api.StateCounts{}}
		}
		folder.Counts[a.State]++
		if a.Unhealthy {
			folder.Unhealthy++
		}
		if len(folder.Apps) < appsShown {
			folder.Apps = append(folder.Apps, a)
		} else {
			folder.MoreApps++
		}
		byPath[folder.Path] = folder
	}
	folders := slices.SortedFunc(maps.Values(byPath), func(a, b Folder) int {
		return cmp.Or(compareNeed(a.Apps[0], b.Apps[0]), strings.Compare(a.Path, b.Path))
	})
	shown := min(len(folders), foldersShown)
	tree := Tree{Folders: folders[:shown], MoreFolders: len(folders) - shown, Rest: api.StateCounts{}}
	for _, folder := range folders[shown:] {
		for state, count := range folder.Counts {
			tree.Rest[state] += count
		}
	}
	return tree
}

// compareNeed puts first the app that needs attention more. Bad health comes before a pause, a pin or drift, which someone chose or knows of.
func compareNeed(a, b BriefApp) int {
	rank := func(app BriefApp) api.State {
		if app.Unhealthy && app.State.Compare(api.Waiting) > 0 {
			return api.Waiting
		}
		return app.State
	}
	return cmp.Or(rank(a).Compare(rank(b)), a.State.Compare(b.State))
}

func (f *appFacts) brief(a sync.AppState) BriefApp {
	name := a.ID.Name()
	return BriefApp{Name: name, Base: path.Base(name), State: f.stateOf(a), Unhealthy: len(f.unhealthy[a.ID]) > 0}
}
