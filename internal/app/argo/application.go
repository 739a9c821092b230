package argo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
)

type application struct {
	envelope
	Spec struct {
		Project              string             `json:"project"`
		Source               *source            `json:"source"`
		Sources              []source           `json:"sources"`
		SourceHydrator       json.RawMessage    `json:"sourceHydrator"`
		Destination          app.Destination    `json:"destination"`
		SyncPolicy           syncPolicy         `json:"syncPolicy"`
		IgnoreDifferences    []ignoreDifference `json:"ignoreDifferences"`
		Info                 tuning             `json:"info"`
		RevisionHistoryLimit tuning             `json:"revisionHistoryLimit"`
	} `json:"spec"`
	Operation json.RawMessage `json:"operation"`
}

type source struct {
	app.ArgoTools
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	TagPrefix      string `json:"tagPrefix"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
	Name           tuning `json:"name"`
}

func (r *resolver) application() {
	var a application
	r.Rules.Manual, r.Rules.NoPrune, r.Rules.NoHeal, r.Rules.KeepOnRemoval = true, true, true, true // until it is known to allow more
	unknown, ok := r.decode(r.pointer, &a)
	if !ok {
		return
	}
	for _, field := range unknown {
		r.passOver(field, unknownField)
	}
	key := r.pointer.Key
	recipe := &app.ApplicationRecipe{Name: key.Name, Instance: key.Name, Namespace: a.Spec.Destination.Namespace, Project: cmp.Or(a.Spec.Project, defaultProject)}
	r.Recipe.Application = recipe
	r.findHome(recipe.Project)
	if key.Namespace != r.home {
		recipe.Instance = key.Namespace + "_" + key.Name
	}
	r.applyPolicy(&a)
	cluster := r.destination(a.Spec.Destination)
	if r.Rules.Skipped != "" {
		problems := r.Problems
		if a.Spec.Source != nil { // by which a root that manages itself is known
			r.addSource("spec.source", *a.Spec.Source, false)
		}
		r.Problems, r.NotActedOn, r.Warnings = problems, nil, nil // they are for whoever applies it
		return
	}
	switch {
	case isGiven(a.Spec.SourceHydrator):
		r.refuse("spec.sourceHydrator", "writes to git, which syncd does not; give its drySource or its syncSource as spec.source")
	case len(a.Spec.Sources) > 0:
		for i, s := range a.Spec.Sources {
			r.addSource(fmt.Sprintf("spec.sources[%d]", i), s, true)
		}
	case a.Spec.Source != nil:
		r.addSource("spec.source", *a.Spec.Source, false)
	default:
		r.refuse("spec.source", "is missing; give a source, or several under sources")
	}
	if bytes.Contains(r.pointer.JSON, []byte("ARGOCD_APP_REVISION")) {
		r.giveRevision()
	}
	if isGiven(a.Operation) {
		r.passOver("operation", "asks Argo CD for one sync, which syncd does not start; remove it")
	}
	r.applySettings(a.Spec.SyncPolicy.respectsIgnored())
	r.limitToCluster(cluster)
	r.applyProject(&a, cluster)
}

// giveRevision finds the value of ARGOCD_APP_REVISION for the source itself. A directory has none.
func (r *resolver) giveRevision() {
	recipe := r.Recipe.Application
	own := slices.IndexFunc(recipe.Sources, func(s app.ArgoSource) bool { return s.Origin.Kind == app.FromSelf && !s.OnlyRef })
	if own < 0 {
		return
	}
	recipe.Revision = r.tree.Revision()
	switch field := recipe.Sources[own].Field; {
	case recipe.Revision != "":
	case r.tree.IsPlan():
		recipe.Revision, r.Recipe.Concealed = app.Unknown("revision"), true
		r.warn(field, "ARGOCD_APP_REVISION is unknown to a plan of files that are not committed yet")
	default:
		r.refuse(field, "names ARGOCD_APP_REVISION, and a directory has no commit; make the source a git repository")
	}
}

var refName = regexp.MustCompile(`^[\w-]*$`)

func (r *resolver) addSource(field string, s source, oneOfSeveral bool) {
	recipe, isOCI := r.Recipe.Application, strings.HasPrefix(s.RepoURL, "oci://")
	hasManifests := s.Path != "" || s.Chart != "" || isOCI
	switch {
	case s.RepoURL == "":
		r.refuse(field+".repoURL", "is missing; give the repository's URL")
	case isGiven(s.Plugin):
		r.refuse(field+".plugin", app.NoPlugins)
	case !hasManifests && (!oneOfSeveral || s.Ref == ""):
		r.refuse(field+".path", `is missing; give a chart, or a folder, which is "." for the top of the repository`)
	case s.Chart == "" && s.Path != "" && !filepath.IsLocal(s.Path):
		r.refuse(field+".path", "is not inside the repository; give a folder from its top, without a leading slash")
	case s.Chart != "" && s.TargetRevision == "":
		r.refuse(field+".targetRevision", `is missing; give the chart's version, or "*" for the newest`)
	case !refName.MatchString(s.Ref):
		r.refuse(field+".ref", "may hold only letters, digits, _ and -; rename it")
	}
	for _, earlier := range recipe.Sources {
		if s.Ref != "" && s.Ref == earlier.Ref {
			r.refuse(field+".ref", "is also the ref of %s; rename one", earlier.Field)
		}
	}
	if r.pointer.Concealed && app.EncryptedValue.MatchString(s.Helm.Values) {
		r.warn(field+".helm.values", "is encrypted, so these values are unknown to a plan, which renders the chart without them")
	}
	origin := r.originOf(s)
	origin.Field = field + ".repoURL"
	recipe.Sources = append(recipe.Sources, app.ArgoSource{
		ArgoTools: s.ArgoTools, Field: field, Origin: origin, RepoURL: s.RepoURL, TargetRevision: s.TargetRevision,
		Path: s.Path, Ref: s.Ref, OnlyRef: !hasManifests,
	})
	if r.Recipe.Folder == "" && s.Chart == "" && s.Path != "" && path.Clean(s.Path) != "." {
		r.Recipe.Folder = path.Clean(s.Path)
	}
	r.Recipe.InSource = len(recipe.Sources) == 1 && origin.Kind == app.FromSelf
}

func (r *resolver) originOf(s source) app.Origin {
	origin := app.Origin{Kind: app.FromGit, URL: s.RepoURL, Version: s.TargetRevision, VersionPrefix: s.TagPrefix}
	if origin.Version == "HEAD" {
		origin.Version = ""
	}
	switch isOCI := strings.HasPrefix(s.RepoURL, "oci://"); {
	case isOCI && s.Chart == "":
		origin.Kind = app.FromArtifact
	case isOCI && path.Base(s.RepoURL) == s.Chart: // such a URL names the chart itself
		origin.Kind = app.FromChart
	case s.Chart != "":
		origin.Kind, origin.Name = app.FromChart, s.Chart
		if !strings.Contains(s.RepoURL, "://") {
			origin.URL = "oci://" + s.RepoURL
		}
	case r.tree.IsSelf(origin.URL, origin.Version):
		return app.Origin{}
	}
	origin.Login = r.loginFor(s.RepoURL, r.Recipe.Application.Project)
	return origin
}
