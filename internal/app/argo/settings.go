package argo

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file reads the settings in argocd-cm and argocd-cmd-params-cm that hold Argo CD back.

const (
	settingsName  = "argocd-cm"
	ignoreSetting = "resource.customizations.ignoreDifferences."

	parametersName    = "argocd-cmd-params-cm"
	policyParameter   = "applicationsetcontroller.policy"
	overrideParameter = "applicationsetcontroller.enable.policy.override"
	dryRunParameter   = "applicationsetcontroller.dryrun"
	newGlobsParameter = "applicationsetcontroller.enable.new.git.file.globbing"
)

func (r *resolver) isOn(parameter string) bool {
	on, _ := strconv.ParseBool(r.configMap(parametersName)[parameter]) // off unless it is set
	return on
}

// setPolicy returns what an ApplicationSet may do to its Applications. A global policy wins over its own, unless overrides are on.
func (r *resolver) setPolicy(own string) (policy string, isGlobal bool) {
	global := r.configMap(parametersName)[policyParameter]
	if global == "" || own != "" && r.isOn(overrideParameter) {
		return own, false
	}
	return global, true
}

// applySettings adds the differences that every Application ignores.
func (r *resolver) applySettings(keepLive bool) {
	settings := r.configMap(settingsName)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		kind, isRule := strings.CutPrefix(key, ignoreSetting)
		if !isRule {
			continue
		}
		var d ignoreDifference
		if yaml.Unmarshal([]byte(settings[key]), &d) != nil {
			r.refuseSetting(settingsName, key, "is not a map of jsonPointers, jqPathExpressions and managedFieldsManagers; correct it")
		}
		group, name, hasGroup := strings.Cut(kind, "_")
		switch {
		case kind == "all":
			d.Group, d.Kind = "*", "*"
		case hasGroup:
			d.Group, d.Kind = group, name
		default:
			d.Kind = kind
		}
		r.Rules.Ignore = append(r.Rules.Ignore, d.rule(keepLive))
	}
}

// globalProjects returns the names of the projects whose lists a project with some labels inherits.
func (r *resolver) globalProjects(projectLabels map[string]string) (names []string) {
	var globals []struct {
		ProjectName   string                `json:"projectName"`
		LabelSelector *metav1.LabelSelector `json:"labelSelector"`
	}
	err := yaml.Unmarshal([]byte(r.configMap(settingsName)["globalProjects"]), &globals)
	for _, global := range globals {
		selector, invalid := metav1.LabelSelectorAsSelector(global.LabelSelector)
		if invalid != nil {
			err = invalid
		} else if selector.Matches(labels.Set(projectLabels)) {
			names = append(names, global.ProjectName)
		}
	}
	if err != nil {
		r.refuseSetting(settingsName, "globalProjects", "is not a list of projectName and labelSelector; correct it")
	}
	return names
}

func (r *resolver) refuseSetting(configMap, key, message string) {
	r.Problems = append(r.Problems, object.Problem{Object: object.ConfigMap.Key(r.home, configMap).String(), Field: "data[" + key + "]", Message: message})
}

// limitToCluster takes the namespaces that a cluster's Secret allows, and the kinds that Argo CD looks after there.
func (r *resolver) limitToCluster(cluster app.Cluster) {
	for _, s := range r.secrets("cluster") {
		namespaces := strings.FieldsFunc(s.text("namespaces"), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
		if len(namespaces) == 0 || !sameServer(s.text("server"), cluster.Server) || app.Placeholder.MatchString(s.text("namespaces")) {
			continue
		}
		r.Rules.Namespaces = namespaces
		if s.text("clusterResources") == "true" {
			r.Rules.Namespaces = append(r.Rules.Namespaces, "")
		}
	}
	r.Rules.Excluded, r.Rules.Included = r.kindsIn("resource.exclusions", cluster), r.kindsIn("resource.inclusions", cluster)
}

// kindsIn returns the kinds that a setting lists for a cluster. A list that it leaves out stands for all.
func (r *resolver) kindsIn(setting string, cluster app.Cluster) (kinds []app.KindPattern) {
	var filters []struct{ APIGroups, Kinds, Clusters []string }
	if yaml.Unmarshal([]byte(r.configMap(settingsName)[setting]), &filters) != nil {
		r.refuseSetting(settingsName, setting, "is not a list of apiGroups, kinds and clusters; correct it")
	}
	orAll := func(patterns []string) []string {
		if len(patterns) == 0 {
			return []string{"*"}
		}
		return patterns
	}
	for _, filter := range filters {
		if !slices.ContainsFunc(orAll(filter.Clusters), func(pattern string) bool { return app.MatchGlob(pattern, cluster.Server) }) {
			continue
		}
		for _, group := range orAll(filter.APIGroups) {
			for _, kind := range orAll(filter.Kinds) {
				kinds = append(kinds, app.KindPattern{Group: group, Kind: kind})
			}
		}
	}
	return kinds
}
