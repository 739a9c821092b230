package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// HelmRelease is one revision of a release that Helm, or Flux through Helm, has installed.
type HelmRelease struct {
	Namespace string
	Number    int
	Status    string
	Sum       string // as helmSum gives it
}

// ReadHelmRelease reads the value "release" of a Secret of type helm.sh/release.v1, which is JSON, gzipped and then in base64.
func ReadHelmRelease(value []byte) (HelmRelease, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(value)))
	if err != nil {
		return HelmRelease{}, err
	}
	var stored struct {
		Namespace string
		Version   int
		Info      struct{ Status string }
		Chart     chart.Chart
		Config    map[string]any
	}
	if err := json.NewDecoder(io.LimitReader(unzipped, maxOutput)).Decode(&stored); err != nil {
		return HelmRelease{}, err
	}
	if stored.Chart.Metadata == nil || slices.Contains(stored.Chart.Templates, nil) {
		return HelmRelease{}, errors.New("it has no whole chart")
	}
	return HelmRelease{stored.Namespace, stored.Version, stored.Info.Status, helmSum(&stored.Chart, stored.Config)}, nil
}

// helmSum identifies a release by what Helm stores of it: the chart without its dependencies' templates, and all of the values.
func helmSum(c *chart.Chart, given map[string]any) string {
	sum := sha256.New()
	version, _, _ := strings.Cut(c.Metadata.Version, "+") // Flux adds to it
	fmt.Fprintf(sum, "%q %q\n", c.Name(), version)
	for _, dependency := range c.Metadata.Dependencies {
		if dependency != nil && dependency.Enabled {
			fmt.Fprintf(sum, "%q %q\n", dependency.Name, dependency.Version)
		}
	}
	sumFiles(sum, c.Templates)
	sumValues(sum, withoutNulls(loader.MergeMaps(c.Values, given)))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// withoutNulls leaves out nulls and empty maps, which one version of Helm stores and another doesn't.
func withoutNulls(values map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		inner, isMap := value.(map[string]any)
		if inner = withoutNulls(inner); len(inner) > 0 {
			kept[key] = inner
		} else if !isMap && value != nil {
			kept[key] = value
		}
	}
	return kept
}

// asHelmStores returns a copy of a chart whose values include those of its enabled dependencies.
func asHelmStores(c *chart.Chart, given map[string]any) *chart.Chart {
	stored := copyChart(c)
	_ = chartutil.ProcessDependencies(stored, given) // the rendering is about to report the same error
	return stored
}

// copyChart copies the parts that ProcessDependencies changes.
func copyChart(c *chart.Chart) *chart.Chart {
	metadata := *c.Metadata
	metadata.Dependencies = nil
	for _, dependency := range c.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	copied := &chart.Chart{Metadata: &metadata, Values: c.Values, Templates: c.Templates}
	for _, dependency := range c.Dependencies() {
		copied.AddDependency(copyChart(dependency))
	}
	return copied
}
