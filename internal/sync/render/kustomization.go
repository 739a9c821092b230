package render

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"syncd/internal/sync/input"
)

// checkKustomization refuses a kustomization, or returns the text that Kustomize is to build in its place.
func (k *kustomizeFiles) checkKustomization(name string, text []byte) ([]byte, error) {
	refuse := func(reason string) ([]byte, error) { return nil, k.stop(k.refuse(name, 0, reason)) }
	var z types.Kustomization
	if err := cmp.Or(z.Unmarshal(text), z.CheckEmpty()); err != nil {
		return refuse(k.explainUnreadable(err))
	}
	if strings.Contains(z.Namespace, ",") { // Kustomize panics
		return refuse("namespace: holds a comma; name one namespace")
	}
	z.FixKustomization() // moves bases into resources, and a generator's env into envs
	folder := path.Dir(name)
	k.prefetch(folder, &z)
	if reason := k.confine(folder, &z); reason != "" {
		return refuse(reason)
	}
	if faults := z.EnforceFields(); faults != nil {
		return refuse(strings.Join(faults, "; "))
	}
	committed := text // which has the lines for errors
	if k.fluxTop != nil && name == k.fluxTop.name {
		committed = k.fluxTop.committed
	}
	charts := k.helmEntries(name, committed, &z)
	changed, err := k.replaceURLs(name, committed, &z, chartRefs(charts))
	if err != nil {
		return nil, err
	}
	k.noteSecrets(folder, z.SecretGenerator)
	k.noteFiles(name, &z)
	namespace := k.enter(folder, &z)
	for _, c := range charts {
		resources, err := c.inflate(namespace)
		if err != nil {
			return nil, k.stop(err)
		}
		z.Resources, z.HelmCharts, changed = append(z.Resources, resources...), nil, true
	}
	k.customSchema = k.customSchema || len(z.OpenAPI) > 0
	if k.top != "" && changed {
		return yaml.Marshal(z)
	} else if k.top != "" {
		return text, nil
	}
	if k.customSchema {
		openapi.ResetOpenAPI() // or it would be added to the built-in one, if an earlier task has loaded that
	}
	k.top, k.wantsOrigins = name, slices.Contains(z.BuildMetadata, types.OriginAnnotations)
	if k.addOrigins {
		z.BuildMetadata = append(z.BuildMetadata, types.OriginAnnotations)
	}
	return yaml.Marshal(z)
}

// replaceURLs fetches all that a kustomization names by URL, and has it name paths. It reports whether it changed any.
func (k *kustomizeFiles) replaceURLs(name string, text []byte, z *types.Kustomization, charts []input.Ref) (changed bool, err error) {
	folder, plugins := path.Dir(name), [][]string{z.Generators, z.Transformers, z.Validators}
	entries := slices.Concat(listedURLs(folder, z.Resources, true, true), listedURLs(folder, z.Components, true, false), fileURLs(fileNames(z)))
	for _, list := range plugins {
		entries = append(entries, listedURLs(folder, list, false, true)...)
	}
	err = k.localize(name, text, entries, charts...)
	if err != nil {
		return false, err
	}
	for _, list := range plugins {
		for i, before := range list {
			err = k.checkPlugins(name, &list[i])
			if err != nil {
				return false, err
			}
			changed = changed || list[i] != before
		}
	}
	return changed || len(entries) > 0, nil
}

// prefetch gets what Kustomize will read for a kustomization, in two round trips.
func (k *kustomizeFiles) prefetch(folder string, z *types.Kustomization) {
	queries := func(verb fileVerb, entries []string) (all []fileQuery) {
		for _, entry := range entries {
			if entry != "" && !isRemote(entry) && k.isInside(folder, entry) {
				all = append(all, fileQuery{verb, path.Join(folder, entry)})
			}
		}
		return all
	}
	files := slices.Concat(z.Resources, patchFiles(z))
	for _, g := range z.ConfigMapGenerator {
		files = append(files, generatorFiles(g.GeneratorArgs)...)
	}
	for _, g := range z.SecretGenerator {
		files = append(files, generatorFiles(g.GeneratorArgs)...)
	}
	stats := queries(statFile, slices.Concat(z.Resources, z.Components))
	k.daemon.prefetch(slices.Concat(stats, queries(readFile, files))...)
	var bases []fileQuery
	for _, q := range stats {
		if _, isFolder := k.daemon.Stat(q.Path); isFolder {
			bases = append(bases, kustomizationsIn(k.daemon.Resolve(q.Path))...)
		}
	}
	k.daemon.prefetch(bases...)
}

// kustomizationsIn returns what Kustomize reads to find a folder's kustomization.
func kustomizationsIn(folder string) (reads []fileQuery) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		reads = append(reads, fileQuery{readFile, path.Join(folder, name)})
	}
	return reads
}

// patchFiles leaves out patchesStrategicMerge, in which an entry may be a path or a patch.
func patchFiles(z *types.Kustomization) (files []string) {
	for _, patch := range slices.Concat(z.Patches, z.PatchesJson6902) { //nolint:staticcheck // deprecated, and still built
		files = append(files, patch.Path)
	}
	return files
}

// generatorFiles returns the paths that a generator reads. An entry of files may be key=path.
func generatorFiles(g types.GeneratorArgs) []string {
	files := slices.Clone(g.EnvSources)
	for _, entry := range g.FileSources {
		_, file := fileName{text: entry, keyed: true}.split()
		files = append(files, file)
	}
	return files
}

// joinEntry returns the path in the source of a file that a kustomization names. A fetched file's entry is absolute.
func joinEntry(folder, entry string) string {
	if file, isAbsolute := within(entry); isAbsolute {
		return file
	}
	return path.Join(folder, entry)
}

// noteFiles records which of a kustomization's files hold manifests, and the origins that Kustomize will give them.
func (k *kustomizeFiles) noteFiles(name string, z *types.Kustomization) {
	folder := path.Dir(name)
	for _, entry := range slices.Concat(z.Resources, patchFiles(z)) {
		k.manifests[joinEntry(folder, entry)] = true
	}
	for _, patch := range z.PatchesStrategicMerge { //nolint:staticcheck // deprecated, and still built
		k.manifests[joinEntry(folder, string(patch))] = true
	}
	for _, spelling := range k.spellings[folder] {
		for _, entry := range slices.Concat(z.Resources, z.Generators, []string{path.Base(name)}) {
			k.origins[path.Join(spelling, entry)] = path.Join(folder, entry)
		}
		for _, entry := range slices.Concat(z.Resources, z.Components) {
			if _, isFolder := k.daemon.Stat(path.Join(folder, entry)); isFolder {
				base, joined := path.Clean(k.daemon.Resolve(path.Join(folder, entry))), path.Join(spelling, entry)
				if !slices.Contains(k.spellings[base], joined) {
					k.spellings[base] = append(k.spellings[base], joined)
				}
			}
		}
	}
}

// noteSecrets tells scrub what no message may quote.
func (k *kustomizeFiles) noteSecrets(folder string, generators []types.SecretArgs) {
	for _, generator := range generators {
		k.noteLines(strings.Join(generator.LiteralSources, "\n"))
		for _, file := range generatorFiles(generator.GeneratorArgs) {
			k.secretFiles[joinEntry(folder, file)] = true
		}
	}
}
