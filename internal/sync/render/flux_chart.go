package render

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"syncd/internal/app"
)

// This file gives a HelmRelease its chart, as Flux would have packaged it.

// fluxChart loads a chart, and makes its folder the build's root.
func (b *build) fluxChart(wanted app.FluxChart) (c *chart.Chart, err error) {
	if wanted.Packaged {
		c, err = b.packagedChart(wanted.Source.Origin)
	} else {
		c, err = b.chartInArtifact(wanted)
	}
	if err != nil {
		return nil, err
	}
	err = b.replaceValues(c, wanted)
	if err != nil {
		return nil, err
	}
	err = b.completeChart(c)
	if err != nil {
		return nil, err
	}
	return c, b.setBuildMetadata(c, wanted)
}

func (b *build) packagedChart(origin app.Origin) (*chart.Chart, error) {
	reply, err := b.open(origin)
	if err != nil {
		return nil, err
	}
	b.root = reply.Path
	return b.loadArchive(reply)
}

func (b *build) chartInArtifact(wanted app.FluxChart) (c *chart.Chart, err error) {
	b.daemon.artifact, err = b.openArtifact(wanted.Source)
	if err != nil {
		return nil, err
	}
	b.root = wanted.Path
	if wanted.Source.Generated && b.root == "" { // Flux reads the artifact as a chart's archive, which has one folder
		names, _ := b.daemon.List("") // the root exists
		if len(names) != 1 {
			return nil, b.refusePointer("spec.chartRef", "the artifact must hold the chart's folder and nothing else; copy the chart to @artifact/NAME/")
		}
		b.root = names[0]
	}
	if exists, isFolder := b.daemon.Stat(b.root); exists && !isFolder {
		content, err := b.read(b.root, asData)
		if err != nil {
			return nil, err
		}
		return b.loadArchive(fetchReply{Path: b.root, Content: content})
	}
	if exists, _ := b.daemon.Stat(path.Join(b.root, chartFile)); !exists {
		return nil, b.refusePointer(wanted.Field, fmt.Sprintf("the source has no %s, or ignores it; restore it, or correct the path", path.Join(b.hidePath(b.root), chartFile)))
	}
	return b.loadFolder(b.root)
}

// replaceValues makes valuesFiles the chart's own values. Their paths start at the root of the source, or of a packaged chart.
func (b *build) replaceValues(c *chart.Chart, wanted app.FluxChart) error {
	if len(wanted.ValuesFiles) == 0 {
		return nil
	}
	_, inFolder := b.daemon.Stat(b.root)
	merged := map[string]any{}
	for _, name := range wanted.ValuesFiles {
		name = app.FluxPath(name)
		text, err := []byte(nil), fs.ErrNotExist
		if inFolder && !wanted.Packaged {
			text, err = b.read(name, asYAML)
		} else if i := slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == name }); i >= 0 {
			name, text, err = path.Join(b.root, name), c.Raw[i].Data, nil
		}
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && wanted.IgnoreMissingValuesFiles:
			continue
		case missing:
			return b.refusePointer(wanted.Field, fmt.Sprintf("%s, of valuesFiles, does not exist; name it from the root of the repository, or of a packaged chart", b.hidePath(name)))
		case err != nil:
			return err
		}
		layer, err := common.ReadValues(text)
		if err != nil {
			return b.refuse(name, 0, b.scrub(err.Error()))
		}
		merged = loader.MergeMaps(merged, layer)
	}
	if len(merged) > 0 {
		c.Values = merged
	}
	return nil
}

// setBuildMetadata ends the chart's version as Flux does. Charts put their version in labels, often those of their Pods.
func (b *build) setBuildMetadata(c *chart.Chart, wanted app.FluxChart) error {
	var parts []string
	if wanted.VersionFrom != nil {
		reply, err := b.open(*wanted.VersionFrom)
		if err != nil {
			return err
		}
		revision := map[app.OriginKind]string{app.FromSelf: wanted.Revision, app.FromGit: reply.Pin.Resolved, app.FromArtifact: reply.Pin.Digest}[wanted.VersionFrom.Kind]
		if revision != "" { // a directory has none
			parts = append(parts, fmt.Sprintf("%.12s", strings.TrimPrefix(revision, "sha256:")))
		}
	}
	if len(wanted.ValuesFiles) > 0 {
		parts = append(parts, "1") // the generation of a HelmChart that was never edited
	}
	version, err := semver.NewVersion(c.Metadata.Version)
	if err != nil {
		return b.refuseChart(err)
	}
	installed, err := semver.NewVersion(wanted.InstalledVersion)
	if err == nil && installed.Equal(version) && (len(parts) < 2 || strings.HasPrefix(installed.Metadata(), parts[0])) {
		c.Metadata.Version = wanted.InstalledVersion
	} else if parts != nil {
		bare, _, _ := strings.Cut(version.String(), "+")
		c.Metadata.Version = bare + "+" + strings.Join(parts, ".")
	}
	return nil
}
