package render

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
)

// A template that emits an emptied file through .Files renders to nothing, as does one that is switched off.
// To tell the two apart, a chart with such files is rendered again with a manifest in each.

const (
	// probeName starts the name of that manifest, which ends in the file's place in build.emptied.
	probeName = "syncd-emptied-"
	// maxBlankSize spares large files the parsing. It leaves room for a licence in a comment.
	maxBlankSize = 16 << 10
)

// readsFiles reports whether a template of a chart or its dependencies may use .Files.
func readsFiles(c *chart.Chart) bool {
	return slices.ContainsFunc(c.Templates, func(f *common.File) bool { return bytes.Contains(f.Data, []byte("Files")) }) ||
		slices.ContainsFunc(c.Dependencies(), readsFiles)
}

// findEmptied notes the blank files of a chart and its dependencies. In a probe it fills them.
func (b *build) findEmptied(c *chart.Chart) {
	if b.daemon.inputOf(b.root) != "" && b.daemon.fetched[b.daemon.inputOf(b.root)].Kind != input.Git {
		return // a published chart is as its makers meant it
	}
	c.Files = slices.Clone(c.Files) // an alias shares them with the chart that it is a copy of
	for i, file := range c.Files {
		if len(file.Data) > maxBlankSize || strings.HasPrefix(path.Base(file.Name), ".") {
			continue
		}
		if parsed := manifest.Parse("", file.Data); !parsed.Blank || !parsed.Emptied {
			continue
		}
		if b.probe {
			c.Files[i] = &common.File{Name: file.Name, Data: fmt.Appendf(nil, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s%d}\n", probeName, len(b.emptied))}
		}
		b.emptied = append(b.emptied, b.pathOf(path.Join(c.ChartFullPath(), file.Name)))
	}
	for _, dependency := range c.Dependencies() {
		b.findEmptied(dependency)
	}
}

// traceEmptied finds the templates that emit an emptied file as their manifests.
func (b *build) traceEmptied() {
	if len(b.emptied) == 0 {
		return
	}
	probe := newBuild(b.task, b.daemon, b.decrypt)
	probe.decrypted, probe.probe, probe.unchecked = b.decrypted, true, true
	b.Emptied = map[string]string{}
	if probe.run() != nil { // a template needs something else of such a file, so the file is not one of manifests
		return
	}
	for name, text := range probe.files {
		if !strings.Contains(text, probeName) {
			continue
		}
		for _, m := range manifest.Parse("", []byte(text)).Manifests {
			number, isProbe := strings.CutPrefix(m.Key.Name, probeName)
			if i, err := strconv.Atoi(number); isProbe && err == nil && i >= 0 && i < len(probe.emptied) {
				b.Emptied[name] = probe.emptied[i]
			}
		}
	}
}
