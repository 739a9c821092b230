package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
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

// helm renders as `helm template --include-crds` does.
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
	release := common.ReleaseOptions{Name: cmp.Or(settings.Release, c.Name()), Namespace: b.Namespace, Revision: 1, IsInstall: true}
	capabilities, err := capabilitiesFor(c, settings)
	if err = cmp.Or(err, chartutil.ValidateReleaseName(release.Name), chartutil.ProcessDependencies(c, given)); err != nil {
		return b.refuseChart(err)
	}
	random := &stableRandom{
		release: release.Namespace + "/" + release.Name,
		stored:  b.daemon.generatedValue,
		keep:    func(key string, value json.RawMessage) { b.generated[key], b.daemon.generated[key] = value, value },
		started: func(template string) { b.daemon.send(progress{b.pathOf(template)}) },
	}
	random.makeFunctions()
	random.functions["syncdFiles"] = b.replaceFiles
	if b.unchecked {
		random.functions["fail"] = func(string) string { return "" }
	}
	if readsFiles(c) {
		b.findEmptied(c)
	}
	if err := b.prepare(c, random, hasPlaceholders(c)); err != nil {
		return err
	}
	top, err := values.ToRenderValuesWithSchemaValidation(c, given, release, capabilities, b.unchecked)
	if err != nil {
		return b.refuse(path.Join(b.root, "values.schema.json"), 0, b.scrub(err.Error()))
	}
	rendered, err := engine.Engine{CustomTemplateFuncs: random.functions}.RenderWithContext(context.Background(), c, top)
	if err != nil {
		return b.refuseTemplate(err)
	}
	for name, text := range rendered {
		if len(text) > source.MaxFileSize {
			return b.refuse(b.pathOf(name), 0, fmt.Sprintf("renders to more than the limit of %d MiB for one file; split it", source.MaxFileSize>>20))
		} else if path.Base(name) != "NOTES.txt" && strings.TrimSpace(text) != "" {
			b.files[b.pathOf(name)] = text
		}
	}
	for _, crd := range c.CRDObjects() {
		content, err := b.actual(b.pathOf(crd.Filename), crd.File.Data, asYAML)
		if err != nil {
			return err
		}
		b.files[b.pathOf(crd.Filename)] = string(content)
	}
	return nil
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

func capabilitiesFor(c *chart.Chart, settings config.Helm) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	version, err := common.ParseKubeVersion("v" + strings.TrimPrefix(cmp.Or(settings.KubeVersion, object.KubernetesVersion), "v"))
	if err != nil {
		return nil, err
	}
	capabilities.KubeVersion, capabilities.APIVersions = *version, slices.Concat(capabilities.APIVersions, settings.APIVersions)
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, and is rendered for %s; set kube_version", wanted, version)
	}
	return capabilities, nil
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
	if refersElsewhere(c.Schema) {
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
