package render

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// HelmRelease is one revision of a release that Helm, or Flux through Helm, has installed.
type HelmRelease struct {
	Namespace string
	Number    int
	Status    string
	Sum       string // as HelmSum gives it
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
	if stored.Chart.Metadata == nil {
		return HelmRelease{}, errors.New("it has no chart")
	}
	return HelmRelease{stored.Namespace, stored.Version, stored.Info.Status, HelmSum(&stored.Chart, stored.Config)}, nil
}
