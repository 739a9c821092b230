package flux

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

// chartSpec is that of a HelmChart, and of the template for one in a HelmRelease.
type chartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                reference `json:"sourceRef"`
	ReconcileStrategy        string    `json:"reconcileStrategy"`
	ValuesFiles              []string  `json:"valuesFiles"`
	ValuesFile               string    `json:"valuesFile"` // of the beta versions
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
	Verify                   present   `json:"verify"`
	Suspend                  bool      `json:"suspend"`
	Interval                 tuning    `json:"interval"`
	AccessFrom               tuning    `json:"accessFrom"`
}

type helmRepositorySpec struct {
	remoteSpec
	Type            tuning `json:"type"` // the URL's scheme says the same
	PassCredentials bool   `json:"passCredentials"`
}

// chart fills in the release's chart.
func (r *resolver) chart(spec releaseSpec, at place) {
	chart, namespace := &r.Recipe.Release.Chart, r.pointer.Key.Namespace
	if (spec.Chart == nil) == (spec.ChartRef == nil) {
		r.refuse(at, "needs exactly one of chart and chartRef")
		return
	}
	chart.Field = "spec.chartRef"
	if spec.Chart != nil {
		chart.Field = "spec.chart"
		r.builtChart(spec.Chart.Spec, namespace, at.at("chart.spec"))
	} else {
		r.referencedChart(spec.ChartRef.sourceKey(namespace), at.at("chartRef"))
	}
	if chart.VersionFrom != nil && chart.VersionFrom.Kind == app.FromSelf {
		chart.Revision = r.tree.Revision()
	}
	// Flux ends these versions in the generation of a HelmChart, or in the digest of an archive of its own.
	if len(chart.ValuesFiles) > 0 || chart.Source.Generated && chart.VersionFrom == nil {
		chart.InstalledVersion = r.installedVersion(cmp.Or(spec.StorageNamespace, namespace))
	}
}

func (r *resolver) referencedChart(key object.Key, named place) {
	chart := &r.Recipe.Release.Chart
	switch key.GroupKind() {
	case ociRepository:
		chart.Source, chart.Packaged = r.oci(key, named, named.field), true
		chart.VersionFrom = &chart.Source.Origin
	case externalArtifact:
		chart.Source, chart.VersionFrom = r.generated(key, named, named.field)
	case helmChart:
		if declared := r.declared(key, named); declared != nil {
			built, at := specOf[chartSpec](r, declared)
			r.builtChart(built, key.Namespace, at)
		}
	default:
		r.refuse(named.at("kind"), "must be OCIRepository, HelmChart or ExternalArtifact")
	}
}

// builtChart does the work of a HelmChart.
func (r *resolver) builtChart(spec chartSpec, namespace string, at place) {
	r.restrict(remoteSpec{Verify: spec.Verify, Suspend: spec.Suspend}, at)
	r.oneOf(at.at("reconcileStrategy"), spec.ReconcileStrategy, "ChartVersion", "Revision")
	if spec.Chart == "" {
		r.refuse(at.at("chart"), "is required")
	}
	chart := &r.Recipe.Release.Chart
	chart.ValuesFiles, chart.IgnoreMissingValuesFiles = spec.ValuesFiles, spec.IgnoreMissingValuesFiles
	if spec.ValuesFile != "" {
		chart.ValuesFiles = append([]string{spec.ValuesFile}, spec.ValuesFiles...)
	}
	key := spec.SourceRef.sourceKey(namespace)
	if !key.Is(helmRepository) {
		chart.Source, chart.Path = r.artifact(spec.SourceRef, namespace, at.at("sourceRef"), chart.Field), app.FluxPath(spec.Chart)
		r.Recipe.Folder = chart.Path
		if spec.ReconcileStrategy == "Revision" {
			chart.VersionFrom = &chart.Source.Origin
		}
		return
	}
	declared := r.declared(key, at.at("sourceRef"))
	if declared == nil {
		return
	}
	repository, at := specOf[helmRepositorySpec](r, declared)
	r.restrict(repository.remoteSpec, at)
	if repository.PassCredentials && repository.SecretRef != nil {
		r.notActedOn(at.at("passCredentials"), "syncd sends the login to the repository's own host alone; give another host a [[credential]]")
	}
	chart.Packaged, chart.Source.Origin = true, app.Origin{
		Kind: app.FromChart, URL: repository.URL, Name: spec.Chart, Version: cmp.Or(spec.Version, "*"),
		Login: r.login(repository.remoteSpec, at), Field: chart.Field,
	}
}

// maxRecord bounds what is unpacked of Helm's record of a release.
const maxRecord = 64 << 20

// installedVersion returns the chart's version in Helm's last record of the release, or nothing.
func (r *resolver) installedVersion(namespace string) string {
	release := r.Recipe.Release
	var last *app.Declaration
	highest := 0
	for _, secret := range r.tree.Secrets(namespace, "owner") {
		rest, isRecord := strings.CutPrefix(secret.Key.Name, "sh.helm.release.v1."+release.Name+".v")
		number, _ := strconv.Atoi(rest) // zero for a release with a longer name
		if isRecord && number > highest {
			last, highest = secret, number
		}
	}
	packed, _ := base64.StdEncoding.DecodeString(dataOf(last)["release"]) // a damaged record is as good as none
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return ""
	}
	var record struct {
		Chart struct{ Metadata struct{ Version string } }
	}
	_ = json.NewDecoder(io.LimitReader(unpacked, maxRecord)).Decode(&record) // likewise
	return record.Chart.Metadata.Version
}
