package flux

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/app"
	"syncd/internal/object"
)

type kustomizationSpec struct {
	commonSpec
	edits
	SourceRef               reference    `json:"sourceRef"`
	Path                    string       `json:"path"`
	NamePrefix              string       `json:"namePrefix"`
	NameSuffix              string       `json:"nameSuffix"`
	Components              []string     `json:"components"`
	IgnoreMissingComponents bool         `json:"ignoreMissingComponents"`
	BuildMetadata           []string     `json:"buildMetadata"`
	PostBuild               *postBuild   `json:"postBuild"`
	Decryption              *decryption  `json:"decryption"`
	Prune                   bool         `json:"prune"`
	DeletionPolicy          string       `json:"deletionPolicy"`
	Force                   bool         `json:"force"`
	Ignore                  []ignoreRule `json:"ignore"`
	Wait                    bool         `json:"wait"`
	HealthChecks            []reference  `json:"healthChecks"`
	RetryInterval           tuning       `json:"retryInterval"`
	Timeout                 tuning       `json:"timeout"`
	Validation              tuning       `json:"validation"` // of the beta versions
}

func (r *resolver) kustomization() {
	spec, at := specOf[kustomizationSpec](r, r.pointer)
	r.common(spec.commonSpec, at)
	r.Rules.FluxMarks, r.Rules.Force, r.Rules.NoPrune = true, spec.Force, !spec.Prune
	r.oneOf(at.at("deletionPolicy"), spec.DeletionPolicy, "MirrorPrune", "Delete", "WaitForTermination", "Orphan")
	policy := cmp.Or(spec.DeletionPolicy, "MirrorPrune")
	deletes := policy == "Delete" || policy == "WaitForTermination" || policy == "MirrorPrune" && spec.Prune
	r.Rules.KeepOnRemoval = !deletes || spec.Suspend
	r.ignore(spec.Ignore, true)
	r.Rules.Readiness.All = spec.Wait
	if !spec.Wait {
		r.healthChecks(spec.HealthChecks, at)
	}

	recipe := &app.KustomizationRecipe{
		Source: r.artifact(spec.SourceRef, r.pointer.Key.Namespace, at.at("sourceRef"), "spec.sourceRef"), Path: app.FluxPath(spec.Path),
		TargetNamespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
		Edits: spec.inOrder(), Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents,
		BuildMetadata: spec.BuildMetadata, Metadata: spec.CommonMetadata, NeedsNamespaces: true,
		Decryption: r.decryption(spec.Decryption, at.at("decryption")), Substitution: r.substitution(spec.PostBuild, at.at("postBuild")),
	}
	r.Recipe.Kustomization, r.Recipe.Folder = recipe, recipe.Path
	r.Recipe.InSource = r.foundSelf && recipe.Source.Origin.Kind == app.FromSelf && !recipe.Source.Generated
}

func (r *resolver) healthChecks(checks []reference, at place) {
	for i, check := range checks {
		api, err := schema.ParseGroupVersion(cmp.Or(check.APIVersion, "apps/v1")) // Flux's default
		if err != nil {
			r.refuse(at.at("healthChecks[%d].apiVersion", i), "is not of the form group/version")
		}
		key := object.Key{Group: api.Group, Kind: check.Kind, Namespace: check.Namespace, Name: check.Name}
		if key != r.pointer.Key { // it would wait for itself
			r.Rules.Readiness.Objects = append(r.Rules.Readiness.Objects, app.HealthCheck{Key: key, Version: api.Version})
		}
	}
}

type decryption struct {
	Provider           string          `json:"provider"`
	SecretRef          *localReference `json:"secretRef"`
	ServiceAccountName string          `json:"serviceAccountName"`
}

func (r *resolver) decryption(spec *decryption, at place) app.Decryption {
	if spec == nil {
		return app.Decryption{Off: true}
	}
	r.oneOf(at.at("provider"), spec.Provider, "sops")
	if spec.ServiceAccountName != "" {
		r.refuse(at.at("serviceAccountName"), "syncd can't log in to a key service as a ServiceAccount; remove this, and give syncd itself access to the key")
	}
	found := app.Decryption{SkipMAC: true}
	if spec.SecretRef == nil || r.tree.IsPlan() {
		return found
	}
	key := object.Secret.Key(r.pointer.Key.Namespace, spec.SecretRef.Name)
	secret := r.tree.Find(key)
	if secret == nil {
		found.Note = key.String() + ", which spec.decryption names, does not exist, so syncd's own keys were tried"
		return found
	}
	entries := dataOf(secret)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if strings.HasSuffix(name, ".agekey") {
			found.AgeKeys += entries[name] + "\n"
		}
	}
	found.Note = "the age keys of " + key.String() + " were tried"
	if found.AgeKeys == "" {
		found.Note = key.String() + " has no entry that ends in .agekey, and syncd reads no other, so its own keys were tried"
	}
	return found
}

type postBuild struct {
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []dataReference   `json:"substituteFrom"`
	Strategy       string            `json:"substituteStrategy"`
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// substitution gathers the variables. A later source wins, and substitute wins over all.
func (r *resolver) substitution(spec *postBuild, at place) *app.Substitution {
	if spec == nil {
		return nil
	}
	r.oneOf(at.at("substituteStrategy"), spec.Strategy, "WithVariables", "Always")
	found := &app.Substitution{Variables: map[string]string{}}
	add := func(name, value string, from place) string {
		if !variableName.MatchString(name) {
			r.refuse(from, "%q is no variable's name; use letters, digits and underscores, and start with no digit", name)
		}
		found.Variables[name] = strings.ReplaceAll(value, "\n", "")
		return found.Variables[name]
	}
	for i, ref := range spec.SubstituteFrom {
		from := at.at("substituteFrom[%d]", i)
		declared, unknown := r.find(ref, r.pointer.Key.Namespace, from)
		if unknown != "" {
			found.Unknown = append(found.Unknown, unknown)
		}
		entries := dataOf(declared)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			switch value := entries[name]; {
			case isEncrypted(declared, value):
				add(name, placeholderFor(name, value), from)
			case isSecret(declared, value):
				r.Recipe.Hidden = append(r.Recipe.Hidden, add(name, value, from))
			default:
				add(name, value, from)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Substitute)) {
		value := add(name, spec.Substitute[name], at.at("substitute"))
		if isSecret(r.pointer, spec.Substitute[name]) {
			r.Recipe.Hidden = append(r.Recipe.Hidden, value)
		}
	}
	if len(found.Variables)+len(found.Unknown) == 0 && spec.Strategy != "Always" {
		return nil
	}
	return found
}
