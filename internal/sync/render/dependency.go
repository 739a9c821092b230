package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// dependencyList finds the dependencies of one chart, as `helm dependency build` does.
type dependencyList struct {
	*build
	chart  *chart.Chart
	folder string
	// parents has the folders of the charts that led here through file://.
	parents []string
	locked  bool // the chart has a lock, and it is current
}

// addDependencies gives a chart the dependencies that it lists, each at the version that it asks for.
// As in Helm, one that is committed or fetched brings its own.
func (b *build) addDependencies(c *chart.Chart, folder string, parents []string) (err error) {
	l := dependencyList{build: b, chart: c, folder: folder, parents: parents, locked: c.Lock != nil && lockIsCurrent(c)}
	listed := c.Metadata.Dependencies
	found := make([]*chart.Chart, len(listed))
	var missing []int
	var refs []input.Ref
	for i, wanted := range listed {
		found[i], err = l.inSource(i)
		if err != nil {
			return err
		}
		if found[i] == nil {
			missing, refs = append(missing, i), append(refs, input.Ref{Kind: input.Chart, URL: wanted.Repository, Name: wanted.Name, Version: l.version(i)})
		}
	}
	for n, reply := range b.daemon.fetch(refs...) {
		i := missing[n]
		if reply.Failure != "" {
			return l.refuseEntry(i, "can't be fetched: "+reply.Failure)
		}
		found[i], err = b.loadArchive(reply)
		if err != nil {
			return err
		}
		if found[i].Name() != listed[i].Name {
			return l.refuseEntry(i, fmt.Sprintf("is published at %s with the name %s in its Chart.yaml; list it by that name", reply.Pin.URL, found[i].Name()))
		}
		if len(parents) == 0 {
			b.fetchedCharts[path.Join(folder, "charts", cmp.Or(listed[i].Alias, listed[i].Name))] = reply.Pin
		}
	}
	setDependencies(c, found)
	return nil
}

// version returns the version or range that an entry asks for.
func (l dependencyList) version(i int) string {
	if l.locked {
		return l.chart.Lock.Dependencies[i].Version
	}
	return l.chart.Metadata.Dependencies[i].Version
}

func (l dependencyList) isAskedFor(i int, c *chart.Chart) bool {
	version := l.version(i)
	return c.Name() == l.chart.Metadata.Dependencies[i].Name &&
		(version == "" || version == c.Metadata.Version || chartutil.IsCompatibleRange(version, c.Metadata.Version))
}

// inSource returns an entry's chart if the source has it, and nil if it is to be fetched.
func (l dependencyList) inSource(i int) (*chart.Chart, error) {
	wanted := l.chart.Metadata.Dependencies[i]
	local, isLocal := strings.CutPrefix(wanted.Repository, "file://")
	if isLocal && l.isInside(l.folder, local) {
		if exists, _ := l.daemon.Stat(path.Join(l.folder, local, chartFile)); exists {
			return l.fromFolder(i, path.Join(l.folder, local))
		}
	}
	committed, instead := l.committed(i)
	switch {
	case committed != nil:
		return committed, nil
	case isLocal && !l.isInside(l.folder, local):
		return nil, l.refuseEntry(i, "can't be read: "+l.outside(l.folder, wanted.Repository))
	case isLocal:
		return nil, l.refuseEntry(i, fmt.Sprintf("is not at %s; name its folder from this chart's", wanted.Repository))
	case wanted.Repository == "":
		return nil, l.refuseEntry(i, fmt.Sprintf("is not in charts/%s, and names no repository; commit that version, or give its repository", instead))
	case isRepositoryName(wanted.Repository):
		return nil, l.refuseEntry(i, fmt.Sprintf("has the repository %s, a name that only the machine which ran `helm repo add` knows; give the repository's URL", wanted.Repository))
	case !strings.Contains(wanted.Repository, "://"):
		return nil, l.refuseEntry(i, fmt.Sprintf("has the repository %s, which is no URL; start it with https://, oci:// or file://", source.Redact(wanted.Repository)))
	case l.chart.Lock != nil && !l.locked:
		lock, list := l.fileNamed("requirements.lock", "Chart.lock"), l.fileNamed("requirements.yaml", chartFile)
		return nil, l.refuse(path.Join(l.folder, lock.Name), 0, fmt.Sprintf("is out of sync with %s; run `helm dependency update`, and commit it", list.Name))
	}
	return nil, nil
}

// committed returns the newest copy in charts/ that an entry allows. Without one, it words the versions that are there.
func (l dependencyList) committed(i int) (newest *chart.Chart, instead string) {
	var others []string
	for _, c := range l.chart.Dependencies() {
		switch {
		case c.Name() != l.chart.Metadata.Dependencies[i].Name:
		case !l.isAskedFor(i, c):
			others = append(others, c.Metadata.Version)
		case newest == nil || chartutil.IsCompatibleRange(">"+newest.Metadata.Version, c.Metadata.Version):
			newest = c
		}
	}
	if others != nil {
		slices.Sort(others)
		instead = ", which has " + strings.Join(others, " and ")
	}
	return newest, instead
}

// fromFolder loads a file:// dependency, with its own.
func (l dependencyList) fromFolder(i int, folder string) (*chart.Chart, error) {
	parents := append(slices.Clip(l.parents), l.daemon.Resolve(l.folder))
	if slices.Contains(parents, l.daemon.Resolve(folder)) {
		return nil, l.refuseEntry(i, "depends on itself; take it off one of the lists")
	}
	c, err := l.loadFolder(folder)
	if err != nil {
		return nil, err
	}
	if !l.isAskedFor(i, c) {
		return nil, l.refuseEntry(i, fmt.Sprintf("is not what %s holds, which is %s %s; ask for that, and run `helm dependency update` if there is a lock", folder, c.Name(), c.Metadata.Version))
	}
	return c, l.addDependencies(c, folder, parents)
}

// fileNamed returns the first of these files that the chart has. It must have one.
func (l dependencyList) fileNamed(names ...string) *common.File {
	for _, name := range names {
		if file := rawFile(l.chart, name); file != nil {
			return file
		}
	}
	return nil
}

// rawFile returns nil if a chart has no such file.
func rawFile(c *chart.Chart, name string) *common.File {
	i := slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	return c.Raw[i]
}

func (l dependencyList) refuseEntry(i int, reason string) error {
	list := l.fileNamed("requirements.yaml", chartFile)
	line := manifest.Locator(list.Data)(1, fmt.Sprintf("dependencies[%d]", i))
	subject := strings.TrimSpace(l.chart.Metadata.Dependencies[i].Name + " " + l.version(i))
	return l.refuse(path.Join(l.folder, list.Name), line, fmt.Sprintf("the dependency %s %s", subject, reason))
}

// setDependencies replaces the committed copies of the listed charts by those that were found, one for each entry.
func setDependencies(c *chart.Chart, found []*chart.Chart) {
	all := slices.DeleteFunc(slices.Clone(c.Dependencies()), func(committed *chart.Chart) bool {
		return slices.ContainsFunc(found, func(f *chart.Chart) bool { return f.Name() == committed.Name() })
	})
	for i, wanted := range c.Metadata.Dependencies {
		// Helm gives an entry the first chart in its range, so the range must admit this one and no other.
		version := found[i].Metadata.Version
		hasRival := slices.ContainsFunc(found, func(f *chart.Chart) bool { return f.Name() == wanted.Name && f.Metadata.Version != version })
		if hasRival || !chartutil.IsCompatibleRange(wanted.Version, version) {
			wanted.Version = version
		}
		all = append(all, found[i])
	}
	c.SetDependencies(all...)
}

// loadArchive reads a fetched chart.
func (b *build) loadArchive(fetched fetchReply) (*chart.Chart, error) {
	members, err := b.archiveMembers(fetched.Path, fetched.Content, "ask for another version")
	if err != nil {
		return nil, err
	}
	loaded := chartContent{build: b}
	for _, member := range members {
		err = loaded.add(member.Name, path.Join(fetched.Path, member.Name), member.Data)
		if err != nil {
			return nil, err
		}
	}
	return b.loadFiles(fetched.Path, loaded.files)
}
