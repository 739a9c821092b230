package render

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// admit checks a kustomization, and returns the text that Kustomize is to build in its place.
func (k *kustomizeFiles) admit(name string, text []byte) ([]byte, error) {
	refuse := func(reason string) ([]byte, error) { return nil, k.stop(k.refuse(name, 0, reason)) }
	var z types.Kustomization
	if err := cmp.Or(z.Unmarshal(text), z.CheckEmpty()); err != nil {
		return refuse(k.explainUnreadable(err))
	}
	if strings.Contains(z.Namespace, ",") { // Kustomize panics
		return refuse("namespace: holds a comma; name one namespace")
	}
	k.noteSecrets(path.Dir(name), z.SecretGenerator)
	k.customSchema = k.customSchema || len(z.OpenAPI) > 0
	if reason := k.confine(path.Dir(name), &z); reason != "" {
		return refuse(reason)
	}
	if k.top == "" {
		// Origins give each object its file.
		k.top, k.wantsOrigins = name, slices.Contains(z.BuildMetadata, types.OriginAnnotations)
		if k.addOrigins {
			z.BuildMetadata = append(z.BuildMetadata, types.OriginAnnotations)
		}
	}
	respell(&z)
	if faults := z.EnforceFields(); faults != nil {
		return refuse(strings.Join(faults, "; "))
	}
	return yaml.Marshal(z)
}

// noteSecrets tells scrub what no message may quote.
func (k *kustomizeFiles) noteSecrets(folder string, generators []types.SecretArgs) {
	for _, generator := range generators {
		k.noteLines(strings.Join(generator.LiteralSources, "\n"))
		for _, file := range slices.Concat(generator.EnvSources, generator.FileSources, []string{generator.EnvSource}) {
			k.secretFiles[path.Join(folder, file[strings.Index(file, "=")+1:])] = true
		}
	}
}

// respell replaces deprecated fields, for each of which Kustomize would print a warning outside the log.
func respell(z *types.Kustomization) {
	z.FixKustomization()
	//nolint:staticcheck // it is deprecated, which is why it is respelled
	if z.CommonLabels != nil {
		z.Labels = append(z.Labels, types.Label{Pairs: z.CommonLabels, IncludeSelectors: true})
		z.CommonLabels = nil
	}
}
