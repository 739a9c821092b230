package render

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"syncd/internal/sync/source"
)

var (
	// Kustomize runs git for a base that reads like this, and downloads any other file with a URL.
	remoteBase = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[:/])`)
	fileKey    = regexp.MustCompile(`(?i)^(paths?|files|envs?|targetFilePath)$`)
	// brokenURL also matches a URL that does not parse. Kustomize would take it for a file, and quote its credentials in the error.
	brokenURL = regexp.MustCompile(`(?i)^https?://\S*$`)
)

// confine says why a kustomization would make Kustomize leave the source, or
// nothing. Its loader can't be replaced, so it must never be given a URL.
func (k *kustomizeFiles) confine(folder string, z *types.Kustomization) string {
	if len(z.HelmCharts)+len(z.HelmChartInflationGenerator) > 0 {
		return "helmCharts needs the helm program, which syncd does not run; commit the chart, and give it a source of its own"
	}
	for _, entry := range slices.Concat(z.Resources, z.Components) {
		if reason := k.confineEntry(folder, entry); reason != "" {
			return reason
		}
	}
	for _, entry := range slices.Concat(z.Generators, z.Transformers, z.Validators) {
		if reason := k.confinePlugins(folder, entry); reason != "" {
			return reason
		}
	}
	files := slices.Concat(z.Crds, z.Configurations, []string{z.OpenAPI["path"]}, patchFiles(z))
	for _, patch := range z.PatchesStrategicMerge { //nolint:staticcheck // deprecated, and still built
		files = append(files, string(patch))
	}
	for _, replacement := range z.Replacements {
		files = append(files, replacement.Path)
	}
	for _, g := range z.ConfigMapGenerator {
		files = slices.Concat(files, g.FileSources, g.EnvSources)
	}
	for _, g := range z.SecretGenerator {
		files = slices.Concat(files, g.FileSources, g.EnvSources)
	}
	for _, file := range files {
		if address := download(file); address != "" {
			return remote(address)
		}
	}
	return ""
}

// download returns the URL in a file's name or in a generator's key=name, if there
// is one. The test is that of Kustomize's IsRemoteFile, which is internal to it.
func download(file string) string {
	_, afterKey, _ := strings.Cut(file, "=")
	for _, name := range []string{file, afterKey} {
		if u, err := url.Parse(name); err == nil && (u.Scheme == "http" || u.Scheme == "https") || brokenURL.MatchString(name) {
			return name
		}
	}
	return ""
}

func isRemote(entry string) bool { return remoteBase.MatchString(entry) || download(entry) != "" }

func isInside(folder, entry string) bool {
	return !path.IsAbs(entry) && filepath.IsLocal(path.Join(folder, entry))
}

func remote(entry string) string {
	return fmt.Sprintf("%s is remote, and syncd reads only what is committed; copy it into the repository, as `kustomize localize` does", source.Redact(entry))
}

func outside(entry string) string {
	return fmt.Sprintf("%s is outside the source; make the source the whole repository, and this folder its path", entry)
}

func (k *kustomizeFiles) confineEntry(folder, entry string) string {
	if isRemote(entry) {
		return remote(entry)
	}
	if !isInside(folder, entry) {
		return outside(entry)
	}
	if exists, _ := k.daemon.Stat(path.Join(folder, entry)); !exists {
		return entry + " does not exist; add it, or take it off the list"
	}
	return ""
}

// confinePlugins checks an entry of generators, transformers or validators: a file, or such a file's text.
func (k *kustomizeFiles) confinePlugins(folder, entry string) string {
	text := []byte(entry)
	if !strings.Contains(entry, ": ") && !strings.Contains(entry, `":`) || remoteBase.MatchString(entry) {
		if reason := k.confineEntry(folder, entry); reason != "" {
			return reason
		}
		var err error
		// A folder's kustomization could patch a URL into a configuration after this check.
		if text, err = k.read(path.Join(folder, entry), asYAML); err != nil {
			return entry + " is not a file; list the files that configure generators and transformers, rather than their folder"
		}
	}
	configurations, err := (&kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true}).Read()
	if err != nil {
		return "a generator's or transformer's configuration is not valid YAML: " + k.scrub(err.Error())
	}
	for _, c := range configurations {
		if c.GetApiVersion() != konfig.BuiltinPluginApiVersion || c.GetKind() == "HelmChartInflationGenerator" {
			return fmt.Sprintf("%s %s is a plugin, and syncd runs no program that a repository names; commit its output (files encrypted with SOPS need no plugin)", c.GetKind(), c.GetName())
		}
		if fields, err := c.Map(); err != nil {
			return fmt.Sprintf("%s %s is not valid YAML: %s", c.GetKind(), c.GetName(), k.scrub(err.Error()))
		} else if address := downloadIn(fields, false); address != "" {
			return remote(address)
		}
	}
	return ""
}

// downloadIn finds a URL under any key by which a built-in plugin names a file.
func downloadIn(value any, named bool) (address string) {
	switch value := value.(type) {
	case string:
		if named {
			return download(value)
		}
	case []any:
		for _, item := range value {
			address = cmp.Or(address, downloadIn(item, named))
		}
	case map[string]any:
		for key, item := range value {
			address = cmp.Or(address, downloadIn(item, fileKey.MatchString(key)))
		}
	}
	return address
}
