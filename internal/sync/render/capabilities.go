package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// capabilities returns a chart's .Capabilities, and the APIs of the CRDs that its app has installed.
// Helm installs the files under crds/ before it asks the cluster, so their APIs count.
func (b *build) capabilities(j chartJob, crds map[string]string) (_ *common.Capabilities, own map[string][]string, err error) {
	capabilities, served := common.DefaultCapabilities.Copy(), Capabilities{KubeVersion: object.KubernetesVersion}
	texts := textsOf(j.chart, j.values)
	mention := func(word string) bool {
		return slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, []byte(word)) })
	}
	if b.underArgo() && b.Tool == source.Kustomize { // the Application's options win over those of helmCharts
		j.kubeVersion = cmp.Or(b.task.Helm.KubeVersion, j.kubeVersion)
		j.apiVersions = slices.Concat(j.apiVersions, b.task.Helm.APIVersions)
	}
	if b.seesTarget(j) && (mention("Capabilities") || j.chart.Metadata.KubeVersion != "") {
		if b.daemon.target.capabilities == nil || b.underArgo() { // each chart of an Application asks about its own words
			var request capabilitiesRequest
			if mention("APIVersions") {
				request.Groups = dottedWords(texts)
			}
			b.daemon.target.capabilities = new(ask[Capabilities](b.daemon, request))
		}
		served = *b.daemon.target.capabilities
		switch {
		case !b.underArgo():
			capabilities.APIVersions = slices.Clone(served.APIs)
		case len(j.apiVersions) == 0: // `helm template` adds those that it is given to its own
			capabilities.APIVersions = slices.Concat(capabilities.APIVersions, served.APIs)
		}
		if b.underArgo() { // another of its sources may have installed the CRD
			served.OwnCRDs = maps.Clone(served.OwnCRDs)
			maps.DeleteFunc(served.OwnCRDs, func(name string, _ []string) bool { return !mention(name) })
		}
		if mention("APIVersions") && (!b.underArgo() || j.includeCRDs) {
			for _, apis := range crdsIn(crds) {
				capabilities.APIVersions = append(capabilities.APIVersions, apis...)
			}
		}
	}
	version, err := common.ParseKubeVersion("v" + strings.TrimPrefix(cmp.Or(j.kubeVersion, served.KubeVersion), "v"))
	if err != nil {
		return nil, nil, err
	}
	capabilities.KubeVersion, capabilities.APIVersions = *version, slices.Concat(capabilities.APIVersions, j.apiVersions)
	if wanted := j.chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, nil, fmt.Errorf("the chart needs Kubernetes %s, and is rendered for %s; use another version of it, or set kube_version", wanted, version)
	}
	return capabilities, served.OwnCRDs, nil
}

// textsOf returns all of a chart that may be executed as a template.
func textsOf(c *chart.Chart, given map[string]any) (texts [][]byte) {
	values, _ := json.Marshal([]any{c.Values, given}) // they were read from YAML
	texts = append(texts, values)
	for _, file := range c.Templates {
		texts = append(texts, file.Data)
	}
	for _, file := range c.Files {
		if bytes.Contains(file.Data, []byte("Capabilities.")) {
			texts = append(texts, file.Data)
		}
	}
	for _, dependency := range c.Dependencies() {
		texts = append(texts, textsOf(dependency, nil)...)
	}
	return texts
}

// dottedWords returns the words that may be the name of an API group.
func dottedWords(texts [][]byte) map[string]bool {
	words := map[string]bool{}
	isBreak := func(r rune) bool { return r != '.' && r != '-' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	for _, text := range texts {
		for word := range bytes.FieldsFuncSeq(text, isBreak) {
			if dot := bytes.IndexByte(word, '.'); dot > 0 && word[len(word)-1] != '.' {
				words[string(word)] = true
			}
		}
	}
	return words
}

// crdsIn returns the APIs of the CRDs of some files, by name.
func crdsIn(files map[string]string) map[string][]string {
	crds := map[string][]string{}
	for _, text := range files {
		if strings.Contains(text, object.CRD.Kind) {
			maps.Copy(crds, crdsOfFile(text))
		}
	}
	return crds
}

// knownCRDs has what a worker has found in each file, by its hash. A chart's CRDs are most of its text, and seldom change.
// It needs no lock or bound: a worker runs one task at a time, and is replaced once it is idle or has grown.
var knownCRDs = map[[sha256.Size]byte]map[string][]string{}

func crdsOfFile(text string) map[string][]string {
	sum := sha256.Sum256([]byte(text))
	if knownCRDs[sum] == nil {
		knownCRDs[sum] = map[string][]string{}
		for _, tree := range manifest.Objects(withoutSchemas(text)) {
			if name := nameOf(tree); name.Kind == object.CRD.Kind {
				knownCRDs[sum][name.Name] = object.Defines(tree).APIs()
			}
		}
	}
	return knownCRDs[sum]
}

// withoutSchemas drops the lines below each openAPIV3Schema, which are nearly all of a CRD and say nothing of its APIs.
func withoutSchemas(text string) string {
	if anchor.MatchString(text) { // a later version may refer to what is dropped
		return text
	}
	var rest strings.Builder
	below := -1 // the indent of that key, while the lines are below it
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		if indent := len(line) - len(content); below < 0 || indent <= below && content != "\n" && !strings.HasPrefix(content, "#") {
			rest.WriteString(line)
			if below = -1; content == "openAPIV3Schema:\n" {
				below = indent
			}
		}
	}
	return rest.String()
}

var anchor = regexp.MustCompile(`&[\w-]+\s`)

// keepOwnCRDs deals with a chart that has a CRD only if the target lacks its API. Having installed
// the CRD, it would take it away again, and with it every resource of that kind. So it isn't shown that API.
func keepOwnCRDs(capabilities *common.Capabilities, own map[string][]string, crds, files map[string]string, execute execution) (map[string]string, error) {
	if len(own) == 0 {
		return files, nil
	}
	gone := maps.Clone(own)
	for _, declared := range []map[string]string{files, crds} {
		for name := range crdsIn(declared) {
			delete(gone, name)
		}
	}
	if len(gone) == 0 {
		return files, nil
	}
	hidden := slices.Concat(slices.Collect(maps.Values(gone))...)
	capabilities.APIVersions = slices.DeleteFunc(capabilities.APIVersions, func(api string) bool { return slices.Contains(hidden, api) })
	return execute() // if the chart has really dropped the CRD, its API is about to go anyway
}
