package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	values "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// helm renders the chart at the source's path as `helm upgrade --install` would.
func (b *build) helm(settings config.Helm) error {
	c, err := b.loadChart()
	if err != nil {
		return err
	}
	given, err := b.values(settings)
	if err != nil {
		return err
	}
	b.Namespace = cmp.Or(settings.Namespace, object.DefaultNamespace)
	files, err := b.template(chartJob{
		chart: c, values: given, release: cmp.Or(settings.Release, c.Name()), namespace: b.Namespace,
		kubeVersion: settings.KubeVersion, apiVersions: settings.APIVersions, includeCRDs: true, installed: b.task.HasTarget,
	})
	maps.Copy(b.files, files)
	return err
}

// chartJob is a chart with what it is rendered for.
type chartJob struct {
	chart              *chart.Chart
	values             map[string]any
	release, namespace string
	kubeVersion        string // empty is the target's
	apiVersions        []string
	includeCRDs        bool
	skipSchema         bool
	// installed says that it is a release on the target. Otherwise it renders as under `helm template`: as a first install that sees nothing.
	installed bool
}

// template returns a chart's manifests, by the path of the file that each came from. Paths start at b.root.
func (b *build) template(j chartJob) (map[string]string, error) {
	c, release := j.chart, &source.Release{Name: j.release, Namespace: j.namespace, Number: 1, Install: true}
	if err := chartutil.ValidateReleaseName(j.release); err != nil {
		return nil, b.refuseChart(err)
	}
	if j.installed {
		release = b.daemon.release(j)
		b.Release = release
	}
	revision := release.Number
	if b.underArgo() {
		release.Number = numberOf(j)
	}
	if err := chartutil.ProcessDependencies(c, j.values); err != nil {
		return nil, b.refuseChart(err)
	}
	crds, err := b.crdFiles(c)
	if err != nil {
		return nil, err
	}
	capabilities, own, err := b.capabilities(j, crds)
	if err != nil {
		return nil, b.refuseChart(err)
	}
	random := b.newRandom(release)
	random.functions["syncdFiles"] = b.replaceFiles
	if j.installed {
		random.functions["lookup"] = b.lookup
	}
	if b.unchecked {
		random.functions["fail"] = func(string) string { return "" }
	}
	if readsFiles(c) {
		b.findEmptied(c)
	}
	if err := b.prepare(c, random, hasPlaceholders(c)); err != nil {
		return nil, err
	}
	checked := b.unchecked || j.skipSchema
	execute := func() (map[string]string, error) {
		options := common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: revision, IsInstall: release.Install, IsUpgrade: !release.Install}
		top, err := values.ToRenderValuesWithSchemaValidation(c, j.values, options, capabilities, true)
		if coalesced, _ := top["Values"].(common.Values); err == nil && !checked && !fitsSchemas(c, coalesced) {
			top, err = values.ToRenderValuesWithSchemaValidation(c, j.values, options, capabilities, false)
		}
		if err != nil {
			return nil, b.refuse(path.Join(b.root, "values.schema.json"), 0, b.scrub(err.Error()))
		}
		checked, random.draws = true, nil
		rendered, err := engine.Engine{CustomTemplateFuncs: random.functions}.RenderWithContext(context.Background(), c, top)
		if err != nil {
			return nil, b.refuseTemplate(err)
		}
		return b.manifestsOf(rendered)
	}
	files, err := execute()
	if err == nil {
		files, err = keepOwnCRDs(capabilities, own, crds, files, execute)
	}
	if err == nil && !b.daemon.settled {
		earlier := b.Regenerated // of another chart in the app
		b.Regenerated = nil
		files, err = b.settleGenerated(random, release, b.seesTarget(j), files, execute)
		b.Regenerated = append(earlier, b.Regenerated...) //nolint:gocritic // it keeps their order
	}
	if err == nil && j.includeCRDs {
		maps.Copy(files, crds)
	}
	return files, err
}

// underArgo reports whether the build is an Application's. Argo CD runs `helm template` with what the cluster serves:
// there is no release and no lookup. Generated values are still kept, and taken over from the target.
func (b *build) underArgo() bool { return b.task.Recipe != nil && b.task.Recipe.Application != nil }

func (b *build) seesTarget(j chartJob) bool { return j.installed || b.underArgo() && b.task.HasTarget }

// numberOf stands in for the number of a release, by which a Job with a generated name gets a new one when the chart or its values change.
func numberOf(j chartJob) int {
	sum := fnv.New32a()
	sumChart(sum, j.chart, readsFiles(j.chart))
	sumValues(sum, j.values)
	return int(sum.Sum32() >> 1)
}

// pathOf turns Helm's name for a file, which starts with the chart's name, into its path in the source.
func (b *build) pathOf(name string) string {
	_, rest, _ := strings.Cut(name, "/")
	return path.Join(b.root, rest)
}

func (b *build) values(settings config.Helm) (map[string]any, error) {
	merged := map[string]any{}
	for _, given := range settings.Values {
		name := path.Join(b.root, given)
		if path.IsAbs(given) || !filepath.IsLocal(name) {
			return nil, b.refuse(given, 0, "this values file is outside the source; make the source the whole repository, and the chart's folder its path")
		}
		content, err := b.read(name, asYAML)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && settings.Optional:
			continue
		case missing:
			return nil, b.refuse(name, 0, "this values file does not exist; name it from the chart's folder")
		case err != nil:
			return nil, b.refuse(name, 0, err.Error())
		}
		screened, err := b.screen(name, content)
		if err != nil {
			return nil, err
		}
		layer, err := loader.LoadValues(bytes.NewReader(screened))
		if err != nil {
			return nil, b.refuse(name, 0, b.scrub(err.Error()))
		}
		merged = loader.MergeMaps(merged, layer)
	}
	return merged, nil
}

// prepare readies a chart and the dependencies that are enabled: each template is decrypted and
// annotated, and no schema is left that would have Helm fetch another.
func (b *build) prepare(c *chart.Chart, random *stableRandom, replaceFiles bool) error {
	c.Templates = slices.Clone(c.Templates) // an alias shares them with the chart that it is a copy of
	for i, template := range c.Templates {
		name := path.Join(c.ChartFullPath(), template.Name)
		content, err := b.actual(b.pathOf(name), template.Data, asYAML)
		if err != nil {
			return err
		}
		if content = random.annotate(name, manifest.WithoutMark(content)); replaceFiles {
			content = append(fmt.Appendf(nil, "{{syncdFiles %q .}}", c.ChartFullPath()), content...)
		}
		c.Templates[i] = &common.File{Name: template.Name, Data: content}
	}
	if c.Schema != nil && schemaOf(c.Schema).refersElsewhere {
		c.Schema = nil
		b.warn(b.pathOf(path.Join(c.ChartFullPath(), "values.schema.json")), "refers to a schema elsewhere, which syncd does not fetch, so the values were not checked")
	}
	for _, dependency := range c.Dependencies() {
		if err := b.prepare(dependency, random, replaceFiles); err != nil {
			return err
		}
	}
	return nil
}

// hasPlaceholders reports whether any file that the templates of a chart could read is an LFS pointer or ciphertext.
func hasPlaceholders(c *chart.Chart) bool {
	return slices.ContainsFunc(c.Files, func(f *common.File) bool { return isPlaceholder(f.Data) }) || slices.ContainsFunc(c.Dependencies(), hasPlaceholders)
}

func (b *build) refuseChart(err error) error {
	return b.refuse(path.Join(b.root, chartFile), 0, b.scrub(err.Error()))
}

var templatePlace = regexp.MustCompile(`(?s)^.*(?:^|[\s(])([^\s("]+/templates/[^\s:]+):(\d+)(?::\d+)?\)?:?\s*(?:executing "[^"]*" )?(.*)`)

// refuseTemplate places an error in the innermost template that it names. Helm gives the place only as text.
func (b *build) refuseTemplate(err error) error {
	place := templatePlace.FindStringSubmatch(err.Error())
	if place == nil {
		return b.refuseChart(err)
	}
	line, _ := strconv.Atoi(place[2]) // too long a number is no line
	return b.refuse(b.pathOf(place[1]), line, "Helm: "+b.scrub(siteSuffix.ReplaceAllString(place[3], "")))
}
