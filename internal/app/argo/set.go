package argo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
)

type applicationSet struct {
	envelope
	Spec struct {
		app.Generation
		SyncPolicy struct {
			PreserveResourcesOnDeletion bool   `json:"preserveResourcesOnDeletion"`
			ApplicationsSync            string `json:"applicationsSync"`
		} `json:"syncPolicy"`
		Strategy struct {
			Type          string `json:"type"`
			RollingSync   tuning `json:"rollingSync"` // these two count only with the type RollingSync
			DeletionOrder tuning `json:"deletionOrder"`
		} `json:"strategy"`
		IgnoreApplicationDifferences []tuning `json:"ignoreApplicationDifferences"`
		PreservedFields              tuning   `json:"preservedFields"` // of live Applications, which syncd doesn't write
		ApplyNestedSelectors         tuning   `json:"applyNestedSelectors"`
	} `json:"spec"`
}

// generatorField matches a field beside list, git and the others, and so a generator that syncd doesn't have.
var generatorField = regexp.MustCompile(`generators\[\d+\]\.[^.]+$`)

func (r *resolver) applicationSet() {
	var set applicationSet
	r.Rules.NoPrune, r.Rules.KeepOnRemoval = true, true // until it is known to allow more
	unknown, ok := r.decode(r.pointer, &set)
	if !ok {
		return
	}
	for _, field := range unknown {
		switch {
		case generatorField.MatchString(field):
			r.refuse(field, "is not a generator that syncd has; use list, git, clusters, matrix or merge")
		case strings.HasPrefix(field, "spec.generators"): // to pass it over could add or remove Applications
			r.refuse(field, unknownField)
		default:
			r.passOver(field, unknownField)
		}
	}
	var template struct{ Spec struct{ Project string } }
	err := json.Unmarshal(set.Spec.Template, &template)
	if err != nil || !isGiven(set.Spec.Template) {
		r.refuse("spec.template", "must be an Application's metadata and spec; correct it")
	}
	r.Recipe.Set = &app.SetRecipe{
		Name: r.pointer.Key.Name, Namespace: r.pointer.Key.Namespace, Generation: set.Spec.Generation,
		AddFinalizer: !set.Spec.SyncPolicy.PreserveResourcesOnDeletion, Project: template.Spec.Project,
	}
	r.findHome(template.Spec.Project)
	r.applySetPolicy(&set)
	if len(r.Problems) == 0 { // or a generator that is refused would be missed too
		r.checkGenerators("spec", set.Spec.Generators, 0)
	}
}

func (r *resolver) applySetPolicy(set *applicationSet) {
	const field = "spec.syncPolicy.applicationsSync"
	policy, isGlobal := r.setPolicy(set.Spec.SyncPolicy.ApplicationsSync)
	switch policy {
	case "", "sync", "create-delete":
		r.Rules.NoPrune = false
	case "create-only", "create-update":
	default:
		const message = "is not a policy; use sync, create-update, create-delete or create-only"
		if isGlobal {
			r.refuseSetting(parametersName, policyParameter, message)
		} else {
			r.refuse(field, message)
		}
	}
	if r.isOn(dryRunParameter) {
		r.refuseSetting(parametersName, dryRunParameter, "keeps every ApplicationSet from changing its Applications; remove it, and preview with syncd plan")
	}
	r.Rules.KeepOnRemoval = r.Rules.NoPrune && set.Metadata.hasResourcesFinalizer()
	if policy == "create-only" || policy == "create-delete" {
		r.Rules.Manual = true
		r.warn(field, "the policy %s forbids changes to its Applications, so each revision of them waits for confirmation", policy)
	}
	if kind := set.Spec.Strategy.Type; kind != "" && kind != "AllAtOnce" {
		r.refuse("spec.strategy.type", "rolls a change out in steps, which syncd does not; remove the strategy, and order the Applications with sync waves")
	}
	if len(set.Spec.IgnoreApplicationDifferences) > 0 {
		r.passOver("spec.ignoreApplicationDifferences", "keeps changes to live Applications, and syncd reads only the template; put them there, and remove it")
	}
}

// checkGenerators also gives the recipe what they read. Depth counts the matrix and merge generators around them.
func (r *resolver) checkGenerators(parent string, generators []app.Generator, depth int) {
	if len(generators) == 0 && depth == 0 {
		r.refuse("spec.generators", "is missing; give at least one")
	}
	for i, g := range generators {
		field, kinds := fmt.Sprintf("%s.generators[%d]", parent, i), 0
		for _, given := range []bool{g.List != nil, g.Clusters != nil, g.Git != nil, g.Matrix != nil, g.Merge != nil} {
			if given {
				kinds++
			}
		}
		switch {
		case kinds != 1:
			r.refuse(field, "must have exactly one of list, git, clusters, matrix and merge; start each generator with \"- \"")
		case g.Clusters != nil:
			r.giveClusters(field + ".clusters")
		case g.Git != nil && len(g.Git.Directories)+len(g.Git.Files) == 0:
			r.refuse(field+".git", "has neither directories nor files; give one of the two")
		case g.Git != nil:
			r.giveRepositories()
		case g.List != nil:
		case depth == 2:
			r.refuse(field, "is a matrix or a merge within two others, which Argo CD doesn't allow; take one level out")
		case g.Matrix != nil && len(g.Matrix.Generators) != 2:
			r.refuse(field+".matrix.generators", "must be two; for a third, make one of them a matrix")
		case g.Matrix != nil:
			r.checkGenerators(field+".matrix", g.Matrix.Generators, depth+1)
		case len(g.Merge.Generators) < 2 || len(g.Merge.MergeKeys) == 0:
			r.refuse(field+".merge", "needs mergeKeys and at least two generators; add them")
		default:
			r.checkGenerators(field+".merge", g.Merge.Generators, depth+1)
		}
	}
}

func (r *resolver) giveClusters(field string) {
	clusters, unknown := r.clusters()
	r.Recipe.Set.Clusters = clusters
	for _, s := range r.secrets("cluster") { // a template may copy its labels and annotations
		r.Recipe.Hidden, r.Recipe.Concealed = slices.Concat(r.Recipe.Hidden, s.declared.Hidden), r.Recipe.Concealed || s.declared.Concealed
	}
	for _, key := range unknown {
		r.warn(field, "%s is encrypted, so the Applications for its cluster are unknown to a plan", key)
	}
	if r.tree.IsPlan() && len(unknown) == 0 && len(clusters) == 1 && clusters[0].Labels == nil {
		r.warn(field, "no cluster Secret is declared, so the Applications for any that only the cluster has are unknown to a plan")
	}
}

func (r *resolver) giveRepositories() {
	set := r.Recipe.Set
	set.Self, set.Logins, set.Authorities = r.tree.Self(), r.logins(), r.configMap(authoritiesName)
	set.NewFileGlobs = r.isOn(newGlobsParameter)
}
