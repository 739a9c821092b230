package render

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"syncd/internal/object"
	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
)

// This file does what `kustomize build --enable-helm` runs helm for. Each template's output becomes one more of the kustomization's resources.

// helmEntry is one entry of a kustomization's helmCharts.
type helmEntry struct {
	*kustomizeFiles
	*types.HelmChart
	kustomization string
	line          func() int
	// home is where Kustomize looks for the chart, and would unpack it, from the kustomization's folder.
	home string
}

func (k *kustomizeFiles) helmEntries(name string, text []byte, z *types.Kustomization) (entries []helmEntry) {
	for i := range z.HelmCharts {
		c := &z.HelmCharts[i]
		home := cmp.Or(cmp.Or(z.HelmGlobals, &types.HelmGlobals{}).ChartHome, types.HelmDefaultHome)
		if c.Repo != "" && c.Version != "" {
			home = path.Join(home, c.Name+"-"+c.Version)
		}
		line := func() int { return manifest.Locator(text)(1, fmt.Sprintf("helmCharts[%d]", i)) }
		entries = append(entries, helmEntry{k, c, name, line, path.Join(home, c.Name)})
	}
	return entries
}

func (e helmEntry) ref() input.Ref {
	ref := input.Ref{Kind: input.Chart, URL: e.Repo, Name: e.Name, Version: e.Version}
	if e.Devel && e.Version == "" {
		ref.Version = ">0.0.0-0"
	}
	return ref
}

func (e helmEntry) folder() string { return path.Dir(e.kustomization) }

func (e helmEntry) isCommitted() bool {
	if !e.isInside(e.folder(), e.home) {
		return false
	}
	_, isFolder := e.daemon.Stat(path.Join(e.folder(), e.home))
	return isFolder
}

func (e helmEntry) refuseEntry(reason string) error {
	return e.refuse(e.kustomization, e.line(), strings.TrimSpace("the chart "+e.Name+" "+e.Version)+" "+reason)
}

// chartRefs returns the charts that are plainly to be fetched.
func chartRefs(entries []helmEntry) (refs []input.Ref) {
	for _, e := range entries {
		if e.Repo != "" && e.Name != "" && !e.isCommitted() {
			refs = append(refs, e.ref())
		}
	}
	return refs
}

// inflate renders a chart, and returns the entries of resources that stand for it. The namespace is for a chart that names none.
func (e helmEntry) inflate(namespace string) (resources []string, err error) {
	release := cmp.Or(e.ReleaseName, e.NameTemplate, "release-name")
	switch {
	case e.Name == "":
		return nil, e.refuseEntry("has no name; give one")
	case strings.Contains(release, "{{"):
		return nil, e.refuseEntry("has a nameTemplate, which could give it another name each time; give a releaseName")
	}
	c, folder, err := e.load()
	if err != nil {
		return nil, err
	}
	values, err := e.mergedValues(c)
	if err != nil {
		return nil, err
	}
	defer func(root string) { e.root = root }(e.root)
	e.root = folder
	err = e.completeChart(c)
	if err != nil {
		return nil, err
	}
	files, err := e.template(chartJob{
		chart: c, values: values, release: release, namespace: cmp.Or(e.Namespace, namespace, object.DefaultNamespace),
		kubeVersion: cmp.Or(e.KubeVersion, e.task.Helm.KubeVersion), apiVersions: e.ApiVersions, includeCRDs: e.IncludeCRDs,
	})
	if err != nil {
		return nil, err
	}
	for _, template := range slices.Sorted(maps.Keys(files)) {
		text, err := e.asResources(files[template])
		if err != nil {
			return nil, e.refuse(template, 0, "Kustomize can't read what this renders to: "+e.scrub(err.Error()))
		}
		entry := fmt.Sprintf("[template %d]", len(e.inflated))
		file := path.Join(e.folder(), entry)
		e.made[file], e.inflated[file], resources = text, inflatedTemplate{template, e.kustomization}, append(resources, entry)
		for _, spelling := range e.spellings[e.folder()] {
			e.origins[path.Join(spelling, entry)] = file
		}
	}
	return resources, nil
}

// inflatedTemplate is where such an entry came from.
type inflatedTemplate struct{ template, kustomization string }

// load returns the chart with its folder. A committed copy is used only if it is the version asked for.
func (e helmEntry) load() (c *chart.Chart, folder string, err error) {
	if e.isCommitted() {
		folder = path.Join(e.folder(), e.home)
		c, err = e.loadFolder(folder)
		if err != nil || e.Version == "" || chartutil.IsCompatibleRange(e.Version, c.Metadata.Version) {
			return c, folder, err
		}
	}
	switch {
	case e.Repo == "" && c != nil:
		return nil, "", e.refuseEntry(fmt.Sprintf("is not what %s holds, which is %s; commit that version, or give its repo", folder, c.Metadata.Version))
	case e.Repo == "" && !e.isInside(e.folder(), e.home):
		return nil, "", e.refuseEntry("can't be read: " + e.outside(e.folder(), e.home))
	case e.Repo == "":
		return nil, "", e.refuseEntry(fmt.Sprintf("is not in %s, and has no repo; commit it there, or give its repo", e.home))
	}
	reply := e.daemon.fetch(e.ref())[0]
	if reply.Failure != "" {
		return nil, "", e.refuseEntry("can't be fetched: " + reply.Failure)
	}
	c, err = e.loadArchive(reply)
	return c, reply.Path, err
}

// asResources leaves out the hooks that are to be skipped, and marks the rest so that Kustomize leaves their namespace alone.
func (e helmEntry) asResources(rendered string) ([]byte, error) {
	objects, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes([]byte(rendered))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, o := range objects {
		events, isHook := o.GetAnnotations()["helm.sh/hook"]
		isTest := slices.ContainsFunc(strings.Split(strings.ToLower(events), ","), func(event string) bool {
			return slices.Contains([]string{"test", "test-success"}, strings.TrimSpace(event))
		})
		if isHook && e.SkipHooks || isTest && e.SkipTests {
			continue
		}
		err = o.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true"))
		if err != nil {
			return nil, err
		}
		text, err := o.RNode.String()
		if err != nil {
			return nil, err
		}
		out.WriteString("---\n" + text)
	}
	return out.Bytes(), nil
}

// visit is a folder that Kustomize is yet to build, with the namespace that its charts inherit.
type visit struct{ folder, namespace string }

// enter returns the namespace of a kustomization, or else of the nearest one that led to it.
// One folder may be built several times, so this follows Kustomize, which goes depth first and takes components last.
func (k *kustomizeFiles) enter(folder string, z *types.Kustomization) (namespace string) {
	namespace = z.Namespace
	if i := slices.IndexFunc(k.visits, func(v visit) bool { return v.folder == folder }); i >= 0 {
		namespace, k.visits = cmp.Or(namespace, k.visits[i].namespace), k.visits[i+1:]
	}
	var next []visit
	for _, entry := range slices.Concat(z.Resources, z.Components) {
		if _, isFolder := k.daemon.Stat(path.Join(folder, entry)); isFolder {
			next = append(next, visit{path.Clean(k.daemon.Resolve(path.Join(folder, entry))), namespace})
		}
	}
	k.visits = append(next, k.visits...)
	return namespace
}
