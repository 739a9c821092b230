package flux

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

type generatorSpec struct {
	Sources []struct {
		reference
		Alias string `json:"alias"`
	} `json:"sources"`
	PathPattern    string              `json:"pathPattern"`
	Artifacts      []generatedArtifact `json:"artifacts"`
	CommonMetadata tuning              `json:"commonMetadata"` // of the ExternalArtifacts themselves
}

type generatedArtifact struct {
	Name           string `json:"name"`
	Revision       string `json:"revision"`
	OriginRevision tuning `json:"originRevision"`
	Copy           []struct {
		From     string   `json:"from"`
		To       string   `json:"to"`
		Exclude  []string `json:"exclude"`
		Strategy string   `json:"strategy"`
	} `json:"copy"`
}

// generatorOf returns the ArtifactGenerator that makes an ExternalArtifact, and the index of its entry. A plain name wins over one with captures.
func (r *resolver) generatorOf(key object.Key) (generator *app.Declaration, index int) {
	for _, declared := range r.tree.AllDeclared(artifactGenerator, key.Namespace) {
		var names struct {
			Spec struct{ Artifacts []struct{ Name string } }
		}
		_ = json.Unmarshal(declared.JSON, &names) // specOf reports the faults of the one that is used
		for i, entry := range names.Spec.Artifacts {
			if entry.Name == key.Name {
				return declared, i
			}
			if generator == nil && strings.Contains(entry.Name, "{") && app.MatcherOfCaptures(entry.Name).MatchString(key.Name) {
				generator, index = declared, i
			}
		}
	}
	return generator, index
}

// generated returns the files of an ExternalArtifact, and the origin whose revision it takes, if any.
func (r *resolver) generated(key object.Key, named place, pointerField string) (files app.FluxArtifact, revision *app.Origin) {
	files.Generated = true
	generator, index := r.generatorOf(key)
	if generator == nil {
		r.refuse(named, "no ArtifactGenerator of this source makes %s; add one, or correct the name or namespace", key)
		return files, nil
	}
	spec, at := specOf[generatorSpec](r, generator)
	if index >= len(spec.Artifacts) { // a field is spelt in another case
		r.refuse(at.at("artifacts"), "is required")
		return files, nil
	}
	// split takes "@alias/path" apart.
	split := func(text string, entry place) (app.FluxArtifact, string) {
		alias, rest, _ := strings.Cut(text, "/")
		for i, source := range spec.Sources {
			if "@"+source.Alias == alias {
				return r.artifact(source.reference, key.Namespace, at.at("sources[%d]", i), pointerField), rest
			}
		}
		r.refuse(entry, "must start with @ and the alias of one of spec.sources")
		return app.FluxArtifact{}, rest
	}
	wanted := spec.Artifacts[index]
	for i, operation := range wanted.Copy {
		entry := at.at("artifacts[%d].copy[%d]", index, i)
		to, intoArtifact := strings.CutPrefix(operation.To, "@artifact/")
		source, from := split(operation.From, entry.at("from"))
		if !intoArtifact || slices.Contains(strings.Split(from+"/"+to, "/"), "..") {
			r.refuse(entry, "must copy to a path that starts with @artifact/, and neither path may hold ..")
		}
		r.oneOf(entry.at("strategy"), operation.Strategy, "Overwrite", "Merge", "Extract")
		if operation.Strategy == "Extract" {
			r.refuse(entry.at("strategy"), "syncd does not unpack archives into an artifact; commit the files themselves")
		}
		files.Copies = append(files.Copies, app.FluxCopy{
			Source: source, From: from, To: to, Exclude: operation.Exclude, Merge: operation.Strategy == "Merge",
			Place: fmt.Sprintf("%s of %s", entry.field, generator.Key),
		})
	}
	if spec.PathPattern != "" {
		source, pattern := split(spec.PathPattern, at.at("pathPattern"))
		files.Discovery = &app.FluxDiscovery{Source: source, Pattern: app.FluxPath(pattern), Template: wanted.Name, Name: key.Name}
	}
	if wanted.Revision != "" {
		source, _ := split(wanted.Revision, at.at("artifacts[%d].revision", index))
		if !source.Generated {
			revision = &source.Origin
		}
	}
	return files, revision
}
