package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"
)

// mergedValues returns the values that Kustomize would give helm: valuesFile, or else the chart's
// own values.yaml, merged with valuesInline by Kustomize's rules, and then the additional files by Helm's.
func (e helmEntry) mergedValues(c *chart.Chart) (merged map[string]any, err error) {
	if !slices.Contains([]string{"", "override", "merge", "replace"}, e.ValuesMerge) {
		return nil, e.refuseEntry(fmt.Sprintf("has the valuesMerge %q; use override, merge or replace", e.ValuesMerge))
	}
	file, content := e.kustomization, []byte(nil)
	switch own := rawFile(c, "values.yaml"); {
	case e.ValuesMerge == "replace" && len(e.ValuesInline) > 0:
	case e.ValuesFile != "":
		file, content, err = e.readValues(c, e.ValuesFile)
	case own != nil:
		content = own.Data
	}
	if err != nil {
		return nil, err
	}
	if len(e.ValuesInline) > 0 {
		content, err = e.withInline(content)
	}
	if err == nil {
		merged, err = loader.LoadValues(bytes.NewReader(content))
	}
	if err != nil {
		return nil, e.refuse(file, 0, "the values can't be merged: "+e.scrub(err.Error()))
	}
	for _, entry := range e.AdditionalValuesFiles {
		file, content, err = e.readValues(c, entry)
		if err != nil {
			return nil, err
		}
		layer, err := loader.LoadValues(bytes.NewReader(content))
		if err != nil {
			return nil, e.refuse(file, 0, e.scrub(err.Error()))
		}
		merged = loader.MergeMaps(merged, layer)
	}
	return merged, nil
}

// withInline merges valuesInline with a file's values. With valuesMerge: merge, the file's win.
func (e helmEntry) withInline(content []byte) ([]byte, error) {
	loser, err := kyaml.Parse(string(content))
	if errors.Is(err, io.EOF) {
		return yaml.Marshal(e.ValuesInline)
	} else if err != nil {
		return nil, err
	}
	winner, err := kyaml.FromMap(e.ValuesInline)
	if err != nil {
		return nil, err
	}
	if e.ValuesMerge == "merge" {
		winner, loser = loser, winner
	}
	merged, err := merge2.Merge(winner, loser, kyaml.MergeOptions{})
	if err != nil {
		return nil, err
	}
	values, err := merged.Map()
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(values)
}

// readValues returns a values file with its path. It may be one of the chart's own, named by where Kustomize would unpack that.
func (e helmEntry) readValues(c *chart.Chart, entry string) (file string, content []byte, err error) {
	file = joinEntry(e.folder(), entry)
	inChart, isInChart := strings.CutPrefix(file, path.Join(e.folder(), e.home)+"/")
	if own := rawFile(c, inChart); isInChart && own != nil {
		content, err = e.actual(file, own.Data, asYAML)
		return file, content, err
	}
	if _, isFetched := within(entry); !isFetched && !e.isInside(e.folder(), entry) {
		return "", nil, e.refuseEntry("can't have its values: " + e.outside(e.folder(), entry))
	}
	content, err = e.read(file, asYAML)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, e.refuseEntry(fmt.Sprintf("has the values file %s, which does not exist; name it from the kustomization's folder", entry))
	} else if err != nil {
		return "", nil, e.refuse(file, 0, err.Error())
	}
	content, err = e.screen(file, content)
	return file, content, err
}
