package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"syncd/internal/sync/source"
)

// release asks which revision of its release a chart is, with these values.
func (d *daemon) release(j chartJob) *source.Release {
	if d.target.release == nil {
		sum := sha256.New()
		sumChart(sum, j.chart, readsFiles(j.chart))
		sumValues(sum, j.values)
		d.target.release = new(ask[source.Release](d, releaseRequest{
			Name: j.release, Namespace: j.namespace, Sum: fmt.Sprintf("%x", sum.Sum(nil)), HelmSum: helmSum(asHelmStores(j.chart, j.values), j.values),
		}))
	}
	return d.target.release
}

// sumChart leaves out what can't change the objects, such as a README or a comment in the values.
func sumChart(sum hash.Hash, c *chart.Chart, withFiles bool) {
	_ = json.NewEncoder(sum).Encode(c.Metadata) // it was read from YAML
	sumValues(sum, c.Values)
	sumFiles(sum, c.Templates)
	sumFiles(sum, slices.DeleteFunc(slices.Clone(c.Files), func(f *common.File) bool {
		return strings.HasPrefix(f.Name, "README") || !withFiles && !strings.HasPrefix(f.Name, "crds/")
	}))
	byName := func(a, b *chart.Chart) int {
		return strings.Compare(a.Name()+" "+a.Metadata.Version, b.Name()+" "+b.Metadata.Version)
	}
	for _, dependency := range slices.SortedFunc(slices.Values(c.Dependencies()), byName) {
		sumChart(sum, dependency, withFiles)
	}
}

func sumValues(sum hash.Hash, values map[string]any) {
	if len(values) > 0 {
		_ = json.NewEncoder(sum).Encode(values) // they were read from YAML
	}
	sum.Write([]byte{0})
}

func sumFiles(sum hash.Hash, files []*common.File) {
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b *common.File) int { return strings.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(sum, "%q %d\n", file.Name, len(file.Data))
		sum.Write(file.Data)
	}
}
