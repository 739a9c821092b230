package render

import (
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// The limits of one build by Kustomize, which holds every node in memory and compares every object with every other.
const (
	maxResources = 10_000
	maxNodes     = 2_000_000
)

// weight is what building a file or a folder takes in. A base counts each time that it is used.
type weight struct{ resources, nodes, bytes int }

func (w weight) plus(other weight) weight {
	return weight{w.resources + other.resources, w.nodes + other.nodes, w.bytes + other.bytes}
}

// excess names the limit that a weight is past, if any.
func (w weight) excess() string {
	switch {
	case w.resources > maxResources:
		return fmt.Sprint(maxResources, " objects and kustomizations")
	case w.nodes > maxNodes:
		return fmt.Sprint(maxNodes, " keys and values")
	case w.bytes > maxText:
		return fmt.Sprint(maxText>>20, " MiB")
	}
	return ""
}

// place is a path in two spellings. Kustomize reads the actual one, whose folders are free
// of links, but gives as an object's origin the entries that led to it, joined as text.
type place struct{ listed, actual string }

func (p place) join(entry string) place {
	return place{path.Join(p.listed, entry), path.Join(p.actual, entry)}
}

// weigh refuses a kustomization that is too large before Kustomize starts, since it can't be
// stopped. It passes over any other fault, which the build finds. above is the weight so far.
func (k *kustomizeFiles) weigh(at place, above weight) (weight, error) {
	at.actual = k.tree.Resolve(at.actual)
	folder := at.actual
	if known, ok := k.weights[at]; ok || k.weighing[folder] { // a cycle weighs nothing
		return known, nil
	}
	k.weighing[folder] = true
	defer delete(k.weighing, folder)
	name, z, err := k.kustomizationIn(folder)
	if err != nil {
		return weight{}, err
	}
	for _, patch := range slices.Concat(z.Patches, z.PatchesJson6902) { //nolint:staticcheck // deprecated, and still built
		k.manifests[path.Join(folder, patch.Path)] = true
	}
	for _, patch := range z.PatchesStrategicMerge { //nolint:staticcheck // as above
		k.manifests[path.Join(folder, string(patch))] = true
	}
	for _, entry := range slices.Concat(z.Resources, z.Generators, []string{path.Base(name)}) {
		file := at.join(entry)
		k.origins[file.listed] = file.actual
	}
	total := weight{resources: 1 + len(z.ConfigMapGenerator) + len(z.SecretGenerator)}
	for _, entry := range slices.Concat(z.Resources, z.Bases, z.Components) { //nolint:staticcheck // as above
		if k.confineEntry(folder, entry) != "" || above.plus(total).excess() != "" {
			break
		}
		weigh := k.weighFile
		if _, isFolder := k.tree.Stat(path.Join(folder, entry)); isFolder {
			weigh = k.weigh
		}
		part, err := weigh(at.join(entry), above.plus(total))
		if err != nil {
			return weight{}, err
		}
		total = total.plus(part)
	}
	if limit := above.plus(total).excess(); limit != "" {
		return weight{}, k.refuse(name, 0, fmt.Sprintf("takes the build past the limit of %s, with each use of a base counted; split it among several sources", limit))
	}
	k.weights[at] = total
	return total, k.ctx.Err()
}

func (k *kustomizeFiles) weighFile(at place, _ weight) (weight, error) {
	name := at.actual
	k.manifests[name] = true
	content, err := k.tree.Read(name)
	if err != nil {
		return weight{}, err
	}
	screened, err := k.screen(name, content)
	return weight{screened.Objects, screened.Nodes, len(content)}, err
}

// kustomizationIn returns an empty kustomization for a folder that has none that can be read.
func (k *kustomizeFiles) kustomizationIn(folder string) (name string, z types.Kustomization, err error) {
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		name = path.Join(folder, base)
		if content, err := k.tree.Read(name); err == nil {
			screened, err := k.screen(name, content)
			_ = z.Unmarshal(screened.Text) // the build reports it
			return name, z, err
		}
	}
	return folder, z, nil
}
