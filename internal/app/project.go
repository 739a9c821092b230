package app

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"syncd/internal/object"
)

// Project is the part of an Argo CD AppProject that limits an Application's objects.
type Project struct {
	Name string `json:"name"`
	// Cluster is the Application's destination, without a namespace. Destinations are the patterns that the project allows.
	Cluster      Destination   `json:"cluster"`
	Destinations []Destination `json:"destinations,omitempty"`
	// An object must match a pattern of the allowed ones for its scope, and none of the denied ones.
	ClusterAllowed    []KindPattern `json:"clusterAllowed,omitempty"`
	ClusterDenied     []KindPattern `json:"clusterDenied,omitempty"`
	NamespacedAllowed []KindPattern `json:"namespacedAllowed,omitempty"`
	NamespacedDenied  []KindPattern `json:"namespacedDenied,omitempty"`
}

// Destination is a cluster, by its name or its URL, and a namespace.
type Destination struct {
	Name      string `json:"name,omitempty"`
	Server    string `json:"server,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// KindPattern has globs. An empty group is the core group, and an empty name is any.
type KindPattern struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name,omitempty"`
}

// Forbids says why the project doesn't allow an object, or is empty if it does. A key without a namespace is cluster-scoped.
func (p *Project) Forbids(key object.Key) string {
	if p == nil {
		return ""
	}
	scope, allowed, denied := "namespace", p.NamespacedAllowed, p.NamespacedDenied
	if key.Namespace == "" {
		scope, allowed, denied = "cluster", p.ClusterAllowed, p.ClusterDenied
	}
	matches := func(pattern KindPattern) bool {
		kind, _ := path.Match(pattern.Kind, key.Kind) // a malformed pattern matches nothing, as in Argo CD
		group, _ := path.Match(pattern.Group, key.Group)
		name, _ := path.Match(pattern.Name, key.Name)
		return kind && group && (name || pattern.Name == "" || key.Namespace != "")
	}
	switch {
	case slices.ContainsFunc(denied, matches):
		return fmt.Sprintf("the project %s forbids it in its %sResourceBlacklist; remove the object, or take it off that list", p.Name, scope)
	case !slices.ContainsFunc(allowed, matches):
		return fmt.Sprintf("the project %s does not allow it; remove the object, or add it to the project's %sResourceWhitelist", p.Name, scope)
	case key.Namespace != "" && !p.AllowsNamespace(key.Namespace):
		return fmt.Sprintf("the project %s does not allow the namespace %s; use another, or add it to the project's destinations", p.Name, key.Namespace)
	}
	return ""
}

// AllowsNamespace reports whether one of the destinations matches a namespace of the cluster, and none rules it out with a "!".
func (p *Project) AllowsNamespace(namespace string) (allowed bool) {
	negated := func(pattern string) bool { return strings.HasPrefix(pattern, "!") }
	matches := func(pattern, text string) bool {
		return MatchGlob(strings.TrimPrefix(pattern, "!"), text) != negated(pattern)
	}
	for _, d := range p.Destinations {
		byName := p.Cluster.Name != "" && matches(d.Name, p.Cluster.Name)
		byServer := p.Cluster.Server != "" && matches(d.Server, p.Cluster.Server)
		inNamespace := matches(d.Namespace, namespace)
		switch {
		case (byName || byServer) && inNamespace:
			allowed = true
		case negated(d.Name) && !byName, negated(d.Server) && !byServer && inNamespace, negated(d.Namespace) && !inNamespace && (byServer || byName):
			return false
		}
	}
	return allowed
}

// MatchGlob matches as Argo CD does: a * crosses everything but the separators, and a malformed pattern matches nothing.
func MatchGlob(pattern, text string, separators ...rune) bool {
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return pattern == text
	}
	if pattern == "*" && len(separators) == 0 {
		return true
	}
	compiled, err := glob.Compile(pattern, separators...)
	return err == nil && compiled.Match(text)
}
