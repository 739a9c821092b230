package argo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file holds an Application to its AppProject.

const defaultProject = "default"

type appProject struct {
	envelope
	Spec struct {
		SourceRepos                     []string          `json:"sourceRepos"`
		SourceNamespaces                []string          `json:"sourceNamespaces"`
		Destinations                    []app.Destination `json:"destinations"`
		PermitOnlyProjectScopedClusters bool              `json:"permitOnlyProjectScopedClusters"`
		ClusterResourceWhitelist        []app.KindPattern `json:"clusterResourceWhitelist"`
		ClusterResourceBlacklist        []app.KindPattern `json:"clusterResourceBlacklist"`
		NamespaceResourceWhitelist      []app.KindPattern `json:"namespaceResourceWhitelist"`
		NamespaceResourceBlacklist      []app.KindPattern `json:"namespaceResourceBlacklist"`
		SyncWindows                     []syncWindow      `json:"syncWindows"`
		SignatureKeys                   []json.RawMessage `json:"signatureKeys"`
		SourceIntegrity                 json.RawMessage   `json:"sourceIntegrity"`
		DestinationServiceAccounts      []struct {
			Server                string `json:"server"`
			Namespace             string `json:"namespace"`
			DefaultServiceAccount string `json:"defaultServiceAccount"`
		} `json:"destinationServiceAccounts"`
		Description       tuning `json:"description"`
		Roles             tuning `json:"roles"` // who may use Argo CD's API
		OrphanedResources tuning `json:"orphanedResources"`
	} `json:"spec"`
}

func (r *resolver) applyProject(a *application, cluster app.Cluster) {
	name := r.Recipe.Application.Project
	p := r.project(name)
	if p == nil {
		return
	}
	for _, global := range r.globalProjects(p.Metadata.Labels) {
		if global != name {
			p.inherit(r.project(global))
		}
	}
	limits := &app.Project{
		Name: name, Cluster: app.Destination{Name: cluster.Name, Server: cluster.Server}, Destinations: p.Spec.Destinations,
		ClusterAllowed: p.Spec.ClusterResourceWhitelist, ClusterDenied: p.Spec.ClusterResourceBlacklist,
		NamespacedAllowed: p.Spec.NamespaceResourceWhitelist, NamespacedDenied: p.Spec.NamespaceResourceBlacklist,
	}
	if limits.NamespacedAllowed == nil { // an empty list allows nothing
		limits.NamespacedAllowed = []app.KindPattern{{Group: "*", Kind: "*"}}
	}
	if cluster.Project == name { // a cluster or a repository whose Secret names the project belongs to it
		limits.Destinations = append(limits.Destinations, app.Destination{Server: cluster.Server, Namespace: "*"})
	}
	r.Rules.Project = limits
	own := r.pointer.Key.Namespace
	if own != r.home && !slices.ContainsFunc(p.Spec.SourceNamespaces, func(pattern string) bool { return matchesNamespace(pattern, own) }) {
		r.refuseNamespace(name)
	}
	if !limits.AllowsNamespace(a.Spec.Destination.Namespace) {
		r.refuse("spec.destination", "the project %s does not allow this destination; use another, or add it to the project's destinations", name)
	}
	if p.Spec.PermitOnlyProjectScopedClusters && cluster.Project != name {
		r.refuse("spec.destination", "the project %s allows only its own clusters; name the project in the cluster's Secret", name)
	}
	r.checkSources(p, name)
	r.checkNewNamespace()
	r.applyWindows(p, a)
	r.applyServiceAccount(p, a, cluster)
}

func (r *resolver) refuseNamespace(project string) {
	r.refuse("spec.project", "the project %s takes no Application from the namespace %s; put the Application in %s, or add its namespace to the project's sourceNamespaces",
		project, r.pointer.Key.Namespace, r.home)
}

// project returns nil if there is nothing to hold the Application to, or if it has refused the app.
func (r *resolver) project(name string) *appProject {
	key := app.AppProject.Key(r.home, name)
	declared := r.tree.Find(key)
	switch {
	case declared == nil && name == defaultProject:
		if r.pointer.Key.Namespace != r.home { // or any app could leave its project by declaring an Application
			r.refuseNamespace(name)
		}
		return nil
	case declared == nil && !r.tree.IsPlan():
		r.refuse("spec.project", "%s does not exist; declare it in an app of this source", key)
		return nil
	case declared == nil || declared.Concealed:
		r.warn("spec.project", "what %s allows is unknown to a plan, since only the cluster has it in the clear", key)
		return nil
	}
	var p appProject
	unknown, ok := r.decode(declared, &p)
	if !ok {
		return nil
	}
	for _, field := range unknown {
		message := "is not a field that syncd knows, and may be a restriction; check its spelling and its indentation, or remove it"
		r.Problems = append(r.Problems, object.Problem{Object: key.String(), Field: field, Message: message})
	}
	return &p
}

func (p *appProject) inherit(global *appProject) {
	if global == nil {
		return
	}
	to, from := &p.Spec, &global.Spec
	to.SourceRepos = append(to.SourceRepos, from.SourceRepos...)
	to.Destinations = append(to.Destinations, from.Destinations...)
	to.SyncWindows = append(to.SyncWindows, from.SyncWindows...)
	to.ClusterResourceWhitelist = append(to.ClusterResourceWhitelist, from.ClusterResourceWhitelist...)
	to.ClusterResourceBlacklist = append(to.ClusterResourceBlacklist, from.ClusterResourceBlacklist...)
	to.NamespaceResourceWhitelist = append(to.NamespaceResourceWhitelist, from.NamespaceResourceWhitelist...)
	to.NamespaceResourceBlacklist = append(to.NamespaceResourceBlacklist, from.NamespaceResourceBlacklist...)
}

// matchesNamespace takes a glob, or a regular expression between slashes.
func matchesNamespace(pattern, namespace string) bool {
	if len(pattern) > 1 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/") {
		matches, _ := regexp.MatchString(pattern[1:len(pattern)-1], namespace) // a malformed one allows nothing
		return matches
	}
	return app.MatchGlob(pattern, namespace)
}

func (r *resolver) checkSources(p *appProject, name string) {
	patterns := p.Spec.SourceRepos
	if !slices.Contains(patterns, "*") {
		for _, login := range r.logins() {
			if !login.IsPrefix && login.Project == name {
				patterns = append(patterns, login.URL)
			}
		}
	}
	for _, s := range r.Recipe.Application.Sources {
		if !allowsRepository(patterns, s.RepoURL) {
			r.refuse(s.Field+".repoURL", "the project %s does not allow this repository; use another, or add it to the project's sourceRepos", name)
		}
		isGit := s.Origin.Kind == app.FromSelf || s.Origin.Kind == app.FromGit
		if isGit && (len(p.Spec.SignatureKeys) > 0 || isGiven(p.Spec.SourceIntegrity)) {
			r.refuse(s.Field+".repoURL", "the project %s asks for commits that are signed with keys that Argo CD keeps; "+
				"have the source verify its commits, and remove signatureKeys and sourceIntegrity from the project", name)
		}
	}
}

// allowsRepository is true if a pattern matches, and none with a "!" rules it out. Such a pattern matches all that it doesn't name.
func allowsRepository(patterns []string, url string) (allowed bool) {
	for _, pattern := range patterns {
		glob, negated := strings.CutPrefix(pattern, "!")
		matches := pattern == "*" || app.MatchGlob(app.ArgoURL(glob), app.ArgoURL(url), '/')
		if negated && matches {
			return false
		}
		allowed = allowed || matches || negated
	}
	return allowed
}

// checkNewNamespace keeps CreateNamespace within the project. Argo CD can still use such a namespace if it exists.
func (r *resolver) checkNewNamespace() {
	if r.Rules.Namespace == nil || r.Rules.Project.Forbids(object.Namespace.Key("", r.Rules.Namespace.Name)) == "" {
		return
	}
	say := r.warn
	if len(r.Rules.Namespace.Labels)+len(r.Rules.Namespace.Annotations) > 0 {
		say = r.refuse
	}
	say("spec.syncPolicy.syncOptions", "the project %s does not allow the Namespace %s, so it is neither created nor changed; add it to the project's clusterResourceWhitelist",
		r.Rules.Project.Name, r.Rules.Namespace.Name)
	r.Rules.Namespace = nil
}

func (r *resolver) applyServiceAccount(p *appProject, a *application, cluster app.Cluster) {
	namespace := a.Spec.Destination.Namespace
	for _, account := range p.Spec.DestinationServiceAccounts {
		if !app.MatchGlob(account.Server, cluster.Server) || !app.MatchGlob(account.Namespace, namespace) {
			continue
		}
		own, name, qualified := strings.Cut(account.DefaultServiceAccount, ":")
		if !qualified {
			own, name = cmp.Or(namespace, r.pointer.Key.Namespace), own
		}
		if name != "" && own != "" {
			r.Rules.ServiceAccount = object.Key{Kind: "ServiceAccount", Namespace: own, Name: name}
			return
		}
		break
	}
	if len(p.Spec.DestinationServiceAccounts) > 0 {
		r.refuse("spec.destination", "the project %s has no service account for this destination; add one to its destinationServiceAccounts", r.Rules.Project.Name)
	}
}

type syncWindow struct {
	Applications []string `json:"applications"`
	Namespaces   []string `json:"namespaces"`
	Clusters     []string `json:"clusters"`
	AndOperator  bool     `json:"andOperator"`
	ManualSync   bool     `json:"manualSync"`
	// syncd takes every window for closed, so its times don't matter.
	Kind        tuning `json:"kind"`
	Schedule    tuning `json:"schedule"`
	Duration    tuning `json:"duration"`
	TimeZone    tuning `json:"timeZone"`
	SyncOverrun tuning `json:"syncOverrun"`
	Description tuning `json:"description"`
}

func (r *resolver) applyWindows(p *appProject, a *application) {
	for i, window := range p.Spec.SyncWindows {
		if !window.covers(r.pointer.Key.Name, a.Spec.Destination) {
			continue
		}
		start := fmt.Sprintf("syncWindows[%d] of the project %s covers it, and syncd keeps no such times", i, r.Rules.Project.Name)
		if !window.ManualSync {
			r.refuse("spec.project", "%s; remove the window, or give it manualSync: true to confirm each revision by hand", start)
		} else if !r.Rules.Manual || !r.Rules.NoHeal {
			r.Rules.Manual, r.Rules.NoHeal = true, true
			r.warn("spec.project", "%s, so each revision waits for confirmation", start)
		}
	}
}

func (w syncWindow) covers(name string, d app.Destination) bool {
	var results []bool
	check := func(patterns []string, text string) {
		if len(patterns) > 0 {
			results = append(results, slices.ContainsFunc(patterns, func(pattern string) bool { return app.MatchGlob(pattern, text) }))
		}
	}
	check(w.Applications, name)
	check(w.Clusters, cmp.Or(d.Name, d.Server))
	check(w.Namespaces, d.Namespace)
	return slices.Contains(results, true) && (!w.AndOperator || !slices.Contains(results, false))
}
