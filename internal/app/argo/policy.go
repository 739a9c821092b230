package argo

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"syncd/internal/app"
)

// This file says what an Application lets syncd do.

const (
	skipReconcile = "argocd.argoproj.io/skip-reconcile"
	imageUpdater  = "argocd-image-updater.argoproj.io/image-list"
	subscription  = "notifications.argoproj.io/subscri"
)

type syncPolicy struct {
	Automated *struct {
		Enabled  *bool `json:"enabled"`
		Prune    bool  `json:"prune"`
		SelfHeal bool  `json:"selfHeal"`
		// syncd asks before it empties any app.
		AllowEmpty tuning `json:"allowEmpty"`
	} `json:"automated"`
	SyncOptions              []string `json:"syncOptions"`
	ManagedNamespaceMetadata *struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"managedNamespaceMetadata"`
	Retry tuning `json:"retry"`
}

func (p syncPolicy) isAutomated() bool {
	return p.Automated != nil && (p.Automated.Enabled == nil || *p.Automated.Enabled)
}

func (p syncPolicy) respectsIgnored() bool {
	return slices.Contains(p.SyncOptions, "RespectIgnoreDifferences=true")
}

func (m metadata) skipsReconcile() bool {
	skips, _ := strconv.ParseBool(m.Annotations[skipReconcile]) // to Argo CD, any other text is false
	return skips
}

func (m metadata) hasResourcesFinalizer() bool {
	return slices.ContainsFunc(m.Finalizers, func(name string) bool {
		return name == app.ResourcesFinalizer || name == app.ResourcesFinalizer+"/foreground" || name == app.ResourcesFinalizer+"/background"
	})
}

func (r *resolver) applyPolicy(a *application) {
	policy := a.Spec.SyncPolicy
	r.Rules.Suspended = a.Metadata.skipsReconcile()
	r.Rules.KeepOnRemoval = !a.Metadata.hasResourcesFinalizer()
	if policy.isAutomated() {
		r.Rules.Manual, r.Rules.NoPrune, r.Rules.NoHeal = false, !policy.Automated.Prune, !policy.Automated.SelfHeal
	}
	for i, option := range policy.SyncOptions {
		r.applyOption(fmt.Sprintf("spec.syncPolicy.syncOptions[%d]", i), option, a.Spec.Destination.Namespace)
	}
	if managed := policy.ManagedNamespaceMetadata; managed != nil && r.Rules.Namespace != nil { // without CreateNamespace, Argo CD passes it over too
		r.Rules.Namespace.Labels, r.Rules.Namespace.Annotations = managed.Labels, managed.Annotations
	}
	for i, d := range a.Spec.IgnoreDifferences {
		for j, path := range d.JQPaths {
			err := app.CheckJQPath(path)
			if err != nil {
				r.refuse(fmt.Sprintf("spec.ignoreDifferences[%d].jqPathExpressions[%d]", i, j), "%v", err)
			}
		}
		r.Rules.Ignore = append(r.Rules.Ignore, d.rule(policy.respectsIgnored()))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Metadata.Annotations)) {
		field := "metadata.annotations[" + name + "]"
		if name == imageUpdater {
			r.passOver(field, "asks for image automation, which syncd does not do; have it write to git, or remove it")
		} else if strings.HasPrefix(name, subscription) {
			r.warn(field, "subscribes to Argo CD's notifications, which syncd does not send; set up its own under [[notify]]")
		}
	}
}

// tuningOptions say how Argo CD checks and sends an object, or ask for what syncd always does.
var tuningOptions = strings.Fields(`Validate SkipDryRunOnMissingResource ApplyOutOfSyncOnly PruneLast Replace ServerSideApply
	ClientSideApplyMigration FailOnSharedResource`)

func (r *resolver) applyOption(field, option, namespace string) {
	name, _, _ := strings.Cut(option, "=")
	switch option {
	case "CreateNamespace=true":
		if namespace != "" {
			r.Rules.Namespace = &app.NewNamespace{Name: namespace}
		}
	case "Force=true":
		r.Rules.Force = true
	case "Prune=false":
		r.Rules.NoPrune = true
	case "Prune=confirm":
		if !r.Rules.NoPrune {
			r.Rules.Manual = true
			r.warn(field, "asks to confirm what is pruned, and syncd confirms whole revisions, so each waits for confirmation")
		}
	case "Delete=false", "Delete=confirm":
		r.Rules.KeepOnRemoval = true
	case "PrunePropagationPolicy=orphan":
		r.Rules.NoPrune = true
		r.passOver(field, "asks to delete an object and leave what it owns, which syncd can't do, so it deletes nothing; remove the option")
	case "CreateNamespace=false", "Force=false", "Prune=true", "Delete=true", "RespectIgnoreDifferences=true", "RespectIgnoreDifferences=false",
		"PrunePropagationPolicy=foreground", "PrunePropagationPolicy=background":
	default:
		if !slices.Contains(tuningOptions, name) {
			r.passOver(field, "%q is not a sync option that syncd knows; check its spelling, or remove it", option)
		}
	}
}

type ignoreDifference struct {
	Group     string   `json:"group"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Pointers  []string `json:"jsonPointers"`
	JQPaths   []string `json:"jqPathExpressions"`
	Managers  []string `json:"managedFieldsManagers"`
}

func (d ignoreDifference) rule(keepLive bool) app.IgnoreRule {
	return app.IgnoreRule{
		Group: globExpression(d.Group), Kind: globExpression(d.Kind), Namespace: regexp.QuoteMeta(d.Namespace), Name: regexp.QuoteMeta(d.Name),
		Pointers: d.Pointers, JQPaths: d.JQPaths, Managers: d.Managers, KeepLive: keepLive,
	}
}

var globSyntax = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]", `\{`, "(", `\}`, ")", ",", "|")

// globExpression turns a glob into a regular expression. That of an empty glob matches only the empty text, which is the core group.
func globExpression(glob string) string {
	return "(" + globSyntax.Replace(regexp.QuoteMeta(glob)) + ")"
}
