package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

const sourceGroup = "source.toolkit.fluxcd.io"

// The kinds of source.
var (
	gitRepository     = object.GroupKind{Group: sourceGroup, Kind: "GitRepository"}
	ociRepository     = object.GroupKind{Group: sourceGroup, Kind: "OCIRepository"}
	helmRepository    = object.GroupKind{Group: sourceGroup, Kind: "HelmRepository"}
	helmChart         = object.GroupKind{Group: sourceGroup, Kind: "HelmChart"}
	bucket            = object.GroupKind{Group: sourceGroup, Kind: "Bucket"}
	externalArtifact  = object.GroupKind{Group: sourceGroup, Kind: "ExternalArtifact"}
	artifactGenerator = object.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}
)

const (
	// bootstrapName is the name that Flux gives the repository from which it was installed.
	bootstrapName = "flux-system"
	// maxSources bounds the copies and includes that one pointer leads to, and so the size of its recipe.
	maxSources = 500
)

func (ref reference) sourceKey(namespace string) object.Key {
	return object.Key{Group: sourceGroup, Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
}

// artifact returns the files of a source. A failure to fetch them is reported at pointerField.
func (r *resolver) artifact(ref reference, namespace string, at place, pointerField string) app.FluxArtifact {
	key := ref.sourceKey(namespace)
	r.sources++
	switch {
	case r.sources > maxSources:
		r.refuse(field(pointerField), "leads to more than %d copies and includes; look for a source that includes itself", maxSources)
	case key.Is(gitRepository):
		return r.git(key, at, pointerField)
	case key.Is(ociRepository):
		return r.oci(key, at, pointerField)
	case key.Is(externalArtifact):
		files, _ := r.generated(key, at, pointerField)
		return files
	case key.Is(bucket):
		r.refuse(at, "names a Bucket, which syncd does not read; publish the files to git or as an OCI artifact")
	default:
		r.refuse(at.at("kind"), "syncd can't take files from the kind %q; name a GitRepository, an OCIRepository or an ExternalArtifact", ref.Kind)
	}
	return app.FluxArtifact{}
}

// declared returns a source, or refuses the field that names it.
func (r *resolver) declared(key object.Key, at place) *app.Declaration {
	found := r.tree.Declared(key)
	if found == nil {
		r.refuse(at, "%s is not declared by any app of this source; add it, or correct the name or namespace", key)
	}
	return found
}

type gitSpec struct {
	remoteSpec
	Ref struct {
		Branch string `json:"branch"`
		Tag    string `json:"tag"`
		SemVer string `json:"semver"`
		Name   string `json:"name"`
		Commit string `json:"commit"`
	} `json:"ref"`
	Ignore            string   `json:"ignore"`
	SparseCheckout    []string `json:"sparseCheckout"`
	RecurseSubmodules bool     `json:"recurseSubmodules"`
	Include           []struct {
		Repository localReference `json:"repository"`
		FromPath   string         `json:"fromPath"`
		ToPath     string         `json:"toPath"`
	} `json:"include"`
	GitImplementation tuning `json:"gitImplementation"` // of the beta versions
}

func (r *resolver) git(key object.Key, named place, pointerField string) (files app.FluxArtifact) {
	if key.Name == bootstrapName && r.tree.Declared(key) == nil {
		// If the tree has it in its usual namespace, this is a sourceRef that lacks that namespace, and Flux would find nothing.
		r.foundSelf = r.tree.Declared(gitRepository.Key(bootstrapName, bootstrapName)) == nil
		if !r.foundSelf {
			r.refuse(named, "%s is not declared by any app of this source; name the one that is, with namespace: %s", key, bootstrapName)
		}
		return files
	}
	declared := r.declared(key, named)
	if declared == nil {
		return files
	}
	spec, at := specOf[gitSpec](r, declared)
	r.restrict(spec.remoteSpec, at)
	version := cmp.Or(spec.Ref.Commit, spec.Ref.Name, spec.Ref.SemVer, spec.Ref.Tag, spec.Ref.Branch)
	if r.tree.IsSelf(spec.URL, strings.TrimPrefix(version, "refs/heads/")) || r.isBootstrap(key) {
		r.foundSelf = true
	} else {
		files.Origin = app.Origin{Kind: app.FromGit, URL: spec.URL, Version: cmp.Or(version, "master"), Login: r.login(spec.remoteSpec, at), Field: pointerField}
		if spec.RecurseSubmodules {
			r.notActedOn(at.at("recurseSubmodules"), "syncd fetches no submodules of another repository; bring them in with include")
		}
	}
	files.Ignore = spec.Ignore
	for _, folder := range spec.SparseCheckout {
		files.Only = append(files.Only, app.FluxPath(folder))
	}
	for i, include := range spec.Include {
		entry := at.at("include[%d]", i)
		files.Copies = append(files.Copies, app.FluxCopy{
			Source: r.artifact(reference{Kind: gitRepository.Kind, Name: include.Repository.Name}, key.Namespace, entry, pointerField),
			From:   app.FluxPath(include.FromPath), To: app.FluxPath(cmp.Or(include.ToPath, include.Repository.Name)),
			Include: true, Place: fmt.Sprintf("%s of %s", entry.field, key),
		})
	}
	return files
}

// isBootstrap reports whether Flux reads the source's own folder from a repository, which is then the source under another URL.
func (r *resolver) isBootstrap(repository object.Key) bool {
	if repository.Name != bootstrapName {
		return false
	}
	readsOwnFolder := func(declared *app.Declaration) bool {
		var k struct {
			Spec struct {
				SourceRef reference
				Path      string
			}
		}
		return declared != nil && json.Unmarshal(declared.JSON, &k) == nil &&
			k.Spec.SourceRef.sourceKey(declared.Key.Namespace) == repository && app.FluxPath(k.Spec.Path) == r.tree.Path()
	}
	// The usual name is tried first, so that a pointer need not depend on all the others.
	return readsOwnFolder(r.tree.Declared(app.Kustomization.Key(repository.Namespace, bootstrapName))) ||
		slices.ContainsFunc(r.tree.AllDeclared(app.Kustomization, repository.Namespace), readsOwnFolder)
}

type ociSpec struct {
	remoteSpec
	Ref struct {
		Digest       string `json:"digest"`
		SemVer       string `json:"semver"`
		SemverFilter string `json:"semverFilter"`
		Tag          string `json:"tag"`
	} `json:"ref"`
	LayerSelector struct {
		MediaType string `json:"mediaType"`
		Operation tuning `json:"operation"` // the layer is unpacked in the end either way
	} `json:"layerSelector"`
	Ignore string `json:"ignore"`
}

func (r *resolver) oci(key object.Key, named place, pointerField string) (files app.FluxArtifact) {
	declared := r.declared(key, named)
	if declared == nil {
		return files
	}
	spec, at := specOf[ociSpec](r, declared)
	r.restrict(spec.remoteSpec, at)
	files.Ignore = spec.Ignore
	version := cmp.Or(spec.Ref.Digest, spec.Ref.SemVer, spec.Ref.Tag, "latest")
	if r.pointer.Key.Is(app.Kustomization) && r.tree.IsSelf(spec.URL, version) {
		r.foundSelf = true
		return files
	}
	files.Origin = app.Origin{
		Kind: app.FromArtifact, URL: spec.URL, Version: version, MediaType: spec.LayerSelector.MediaType,
		Login: r.login(spec.remoteSpec, at), Field: pointerField,
	}
	if version == spec.Ref.SemVer {
		files.Origin.VersionFilter = spec.Ref.SemverFilter
	}
	return files
}
