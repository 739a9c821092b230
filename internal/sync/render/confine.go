package render

import (
	"bytes"

	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file keeps a kustomization to the files of its own source or repository, and from running programs.

var (
	// Kustomize runs git for a base that reads like this, and downloads any other file with a URL.
	remoteBase = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[:/])`)
	fileKey    = regexp.MustCompile(`(?i)^(paths?|files|envs?|targetFilePath)$`)
	// brokenURL also matches a URL that does not parse. Kustomize would take it for a file, and quote its credentials in the error.
	brokenURL = regexp.MustCompile(`(?i)^https?://\S*$`)
)

// isDownload has the test of Kustomize's IsRemoteFile, which is internal to it.
func isDownload(file string) bool {
	u, err := url.Parse(file)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") || brokenURL.MatchString(file)
}

func isRemote(entry string) bool { return remoteBase.MatchString(entry) || isDownload(entry) }

// isInside reports whether an entry stays within the source or the fetched repository that has its folder.
func (b *build) isInside(folder, entry string) bool {
	joined := path.Join(folder, entry)
	top := b.daemon.inputOf(folder)
	return !path.IsAbs(entry) && filepath.IsLocal(joined) && (top == "" || top == b.daemon.inputOf(joined))
}

func (b *build) outside(folder, entry string) string {
	if b.daemon.inputOf(folder) != "" {
		return entry + " is outside the repository that this file was fetched from, and a remote base may read only its own"
	}
	return entry + " is outside the source; make the source the whole repository, and this folder its path"
}

// fileName is a place in which a kustomization or a plugin's configuration names a file.
type fileName struct {
	text  string
	keyed bool // it may be key=path, as in a generator's files
	set   func(string)
}

// split returns the key with its equals sign, if there is one, and the path or URL.
func (f fileName) split() (key, file string) {
	if !f.keyed || isDownload(f.text) {
		return "", f.text
	}
	end := strings.Index(f.text, "=") + 1
	return f.text[:end], f.text[end:]
}

// fileNames returns the files of a kustomization, other than those that may be folders, and a chart's.
func fileNames(z *types.Kustomization) (files []fileName) {
	add := func(name *string, keyed bool) {
		files = append(files, fileName{*name, keyed, func(text string) { *name = text }})
	}
	addAll := func(names []string, keyed bool) {
		for i := range names {
			add(&names[i], keyed)
		}
	}
	addAll(z.Crds, false)
	addAll(z.Configurations, false)
	files = append(files, fileName{text: z.OpenAPI["path"], set: func(text string) { z.OpenAPI["path"] = text }})
	for _, patches := range [][]types.Patch{z.Patches, z.PatchesJson6902} { //nolint:staticcheck // deprecated, and still built
		for i := range patches {
			add(&patches[i].Path, false)
		}
	}
	for i := range z.PatchesStrategicMerge { //nolint:staticcheck // deprecated, and still built
		add((*string)(&z.PatchesStrategicMerge[i]), false) //nolint:staticcheck // likewise
	}
	for i := range z.Replacements {
		add(&z.Replacements[i].Path, false)
	}
	for _, g := range z.ConfigMapGenerator {
		addAll(g.FileSources, true)
		addAll(g.EnvSources, false)
	}
	for _, g := range z.SecretGenerator {
		addAll(g.FileSources, true)
		addAll(g.EnvSources, false)
	}
	for i := range z.HelmCharts {
		add(&z.HelmCharts[i].ValuesFile, false)
		addAll(z.HelmCharts[i].AdditionalValuesFiles, false)
	}
	return files
}

// confine says why a kustomization's paths can't be followed, or nothing. It passes over URLs.
func (k *kustomizeFiles) confine(folder string, z *types.Kustomization) string {
	plugins := slices.DeleteFunc(slices.Concat(z.Generators, z.Transformers, z.Validators), isInline)
	for _, entry := range slices.Concat(z.Resources, z.Components, plugins) {
		if isRemote(entry) {
			continue
		}
		if !k.isInside(folder, entry) {
			return k.outside(folder, entry)
		}
		if exists, _ := k.daemon.Stat(path.Join(folder, entry)); !exists {
			return entry + " does not exist; add it, or take it off the list"
		}
	}
	return k.confineFiles(folder, fileNames(z))
}

// confineFiles is needed only in a fetched repository, since Kustomize's file system ends where the source does.
func (k *kustomizeFiles) confineFiles(folder string, files []fileName) string {
	if k.daemon.inputOf(folder) == "" {
		return ""
	}
	for _, file := range files {
		if _, name := file.split(); !isDownload(name) && !k.isInside(folder, name) {
			return k.outside(folder, name)
		}
	}
	return ""
}

// isInline reports whether an entry of generators, transformers or validators is a configuration, and not its file.
func isInline(entry string) bool {
	return (strings.Contains(entry, ": ") || strings.Contains(entry, `":`)) && !remoteBase.MatchString(entry)
}

// checkPlugins checks such an entry of a kustomization, and replaces the URLs in its configurations.
func (k *kustomizeFiles) checkPlugins(kustomization string, entry *string) (err error) {
	refuse := func(reason string) error { return k.stop(k.refuse(kustomization, 0, reason)) }
	folder, text := path.Dir(kustomization), []byte(*entry)
	file := path.Join(folder, *entry)
	if !isInline(*entry) {
		// A folder's kustomization could patch a URL into a configuration after this check.
		text, err = k.read(file, asYAML)
		if err != nil {
			return refuse(*entry + " is not a file; list the files that configure generators and transformers, rather than their folder")
		}
	}
	nodes, err := (&kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true}).Read()
	if err != nil {
		return refuse("a generator's or transformer's configuration is not valid YAML: " + k.scrub(err.Error()))
	}
	var files []fileName
	configurations := make([]map[string]any, len(nodes))
	for i, c := range nodes {
		if c.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			return refuse(fmt.Sprintf("%s %s is a plugin, and syncd runs no program that a repository names; commit its output (files encrypted with SOPS need no plugin)", c.GetKind(), c.GetName()))
		}
		if c.GetKind() == "HelmChartInflationGenerator" {
			return refuse(fmt.Sprintf("%s %s is a plugin that runs helm; list the chart under helmCharts", c.GetKind(), c.GetName()))
		}
		configurations[i], err = c.Map()
		if err != nil {
			return refuse(fmt.Sprintf("%s %s is not valid YAML: %s", c.GetKind(), c.GetName(), k.scrub(err.Error())))
		}
		files = append(files, fileNamesIn(configurations[i], "", nil)...)
	}
	// Under path a configuration may also have a field's path, or a JSON pointer. Only one that leads to a file is read.
	readable := slices.DeleteFunc(slices.Clone(files), func(f fileName) bool {
		_, name := f.split()
		return k.daemon.inputOf(folder) == "" || !k.Exists(name) && !k.Exists(path.Join(mount, folder, name))
	})
	if reason := k.confineFiles(folder, readable); reason != "" {
		return refuse(reason)
	}
	urls := fileURLs(files)
	if urls == nil {
		return nil
	}
	if isInline(*entry) {
		err = k.localize(kustomization, nil, urls)
		*entry = asDocuments(configurations)
		return err
	}
	err = k.localize(file, text, urls)
	k.made[file] = []byte(asDocuments(configurations))
	return err
}

func asDocuments(configurations []map[string]any) string {
	var documents []string
	for _, c := range configurations {
		text, _ := kyaml.Marshal(c) // it was read from YAML
		documents = append(documents, string(text))
	}
	return strings.Join(documents, "---\n")
}

// fileNamesIn finds the text under each key by which a built-in plugin names a file. Set replaces the value.
func fileNamesIn(value any, key string, set func(string)) (files []fileName) {
	switch value := value.(type) {
	case string:
		if fileKey.MatchString(key) {
			return []fileName{{value, strings.EqualFold(key, "files"), set}}
		}
	case []any:
		for i, item := range value {
			files = append(files, fileNamesIn(item, key, func(text string) { value[i] = text })...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			files = append(files, fileNamesIn(value[key], key, func(text string) { value[key] = text })...)
		}
	}
	return files
}
