//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"syncd/internal/inputtest"
)

// The hooks that each revision of commitTree runs, after the one before it. The last comes before the first.
var (
	hooksOfRevision = []string{
		hooksOfEach + "shop-upgrade extra-before-delete extra-after-delete",
		hooksOfEach + "shop-upgrade cache-install cache-after",
		hooksOfEach + "shop-upgrade cache-upgrade cache-after extra-before",
		hooksOfEach + "shop-upgrade cache-delete extra-before",
	}
	// hooksOfInstall are those of the last revision on an empty target.
	hooksOfInstall = hooksOfEach + "shop-install extra-before still-before"
)

const hooksOfEach = "waves-before waves-during waves-after shop-after db-install db-upgrade db-after "

// commitTree commits four revisions of a tree, and returns them with the settings that let syncd reach its charts.
//
//	apps/flux          a bootstrap
//	  base             a Kustomization
//	  web              a Kustomization that depends on base
//	    shop           a HelmRelease from a Helm repository; base declares it in revisions 2 and 3
//	  addon            a Kustomization in revisions 1 and 2
//	    cache          a HelmRelease from a registry
//	apps/argo
//	  waves            an Application with three waves, and a hook in each phase
//	  db               an Application of a chart in a registry, in the wave after waves
//	  still            an Application with a hook, which no revision changes
//	  set              an ApplicationSet
//	    one, two       its Applications, of which each revision has one
//	  extra            an Application with delete hooks, in revisions 2 and 3
//
// Each revision changes every app but still. It also moves two ConfigMaps: between Flux and Argo CD, into a new app and out of a removed one.
func (d *daemon) commitTree() (revisions []string, credentials string) {
	charts, registry := inputtest.NewRepository(d), inputtest.NewRegistry(d)
	for n := range hooksOfRevision {
		version := fmt.Sprint("1.0.", n)
		charts.AddChart("app", version, hookedChart)
		registry.PushChart("charts", "app", version, hookedChart)
		files := treeFiles(n, version, charts.URL, registry.Host)
		files[[]string{"flux/base", "flux/addon", "argo/waves", "flux/web"}[n]] += inWave(versioned("moving", n), 1)
		files[[]string{"argo/waves", "argo/waves", "flux/addon", "apps/argo"}[n]] += inWave(versioned("rescued", n), -1)
		for _, folder := range []string{"apps", "argo", "flux"} {
			d.must(os.RemoveAll(filepath.Join(d.repo.Dir, folder)))
		}
		for folder, content := range files {
			d.repo.Write(folder+"/all.yaml", content)
		}
		revisions = append(revisions, d.repo.Commit(version))
	}
	return revisions, fmt.Sprintf("[[credential]]\nurl = \"%s/\"\n[[credential]]\nurl = \"%s/\"\n", charts.URL, registry.URL)
}

// treeFiles returns the manifests of a revision, by folder.
func treeFiles(n int, version, charts, registry string) map[string]string {
	release := func(name, repository, values string) string {
		return document("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "default", fmt.Sprintf(
			"chart: {spec: {chart: app, version: %s, sourceRef: {kind: HelmRepository, name: %s}}}, values: {%s}", version, repository, values))
	}
	generated := []string{"one", "two"}[n%2]
	files := map[string]string{
		"apps/flux": kustomization("flux-system", "apps/flux", "") + versioned("flux", n) +
			kustomization("base", "flux/base", "wait: true") + kustomization("web", "flux/web", "dependsOn: [{name: base}]") +
			document("source.toolkit.fluxcd.io/v1", "HelmRepository", "index", "default", "url: '"+charts+"'") +
			document("source.toolkit.fluxcd.io/v1", "HelmRepository", "registry", "default", "type: oci, url: 'oci://"+registry+"/charts'"),
		"flux/base": versioned("base", n) + versioned(fmt.Sprint("base-only", n), n),
		"flux/web":  strings.Replace(deployment("web", 1, fmt.Sprintf("containers: [{name: c, image: v%d}]", n)), "metadata: {", "metadata: {namespace: default, ", 1),
		"apps/argo": versioned("argo", n) + application("waves", "repoURL: ., path: argo/waves") + application("still", "repoURL: ., path: argo/still") +
			inWave(application("db", fmt.Sprintf("repoURL: '%s/charts', chart: app, targetRevision: %s", registry, version)), 1) +
			document("argoproj.io/v1alpha1", "ApplicationSet", "set", "argocd", fmt.Sprintf(
				"generators: [{list: {elements: [{name: %s}]}}], template: {metadata: {name: '{{name}}'}, spec: {%s}}", generated, applicationSpec("repoURL: ., path: 'argo/{{name}}'"))),
		"argo/" + generated: versioned(generated, n),
		"argo/still":        versioned("still", 0) + hook("name: still-before", "argocd.argoproj.io/hook: PreSync"),
		"argo/waves": inWave(versioned("waves-first", n), -1) + inWave(versioned(fmt.Sprint("waves-only", n), n), -1) + inWave(versioned("waves-last", n), 1) +
			deployment("waves", 1, fmt.Sprintf("containers: [{name: c, image: v%d}]", n)) +
			hook("name: waves-before", "argocd.argoproj.io/hook: PreSync") + hook("generateName: waves-during--", "argocd.argoproj.io/hook: Sync") +
			hook("name: waves-after", "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded"),
	}
	files[[]string{"flux/web", "flux/base"}[n/2]] += release("shop", "index", "")
	if n == 1 || n == 2 {
		files["apps/flux"] += kustomization("addon", "flux/addon", "dependsOn: [{name: web}]")
		files["flux/addon"] = release("cache", "registry", "showsRevision: true")
	}
	if n >= 2 {
		files["apps/argo"] += application("extra", "repoURL: ., path: argo/extra")
		files["argo/extra"] = versioned("extra", n) + hook("name: extra-before", "argocd.argoproj.io/hook: PreSync") +
			hook("name: extra-before-delete", "argocd.argoproj.io/hook: PreDelete") + hook("name: extra-after-delete", "argocd.argoproj.io/hook: PostDelete")
	}
	return files
}

// hookedChart has a generated password, which no kill may change.
var hookedChart = map[string]string{"templates/all.yaml": `
{{ $password := randAlphaNum 16 }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  version: {{ .Chart.Version }}
  password: {{ sha256sum $password }} # the embedded store's API hides a Secret's values
  {{ if .Values.showsRevision }}revision: "{{ .Release.Revision }} {{ .Release.IsInstall }}"{{ end }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData:
  password: {{ quote $password }}
` + hook("name: {{ .Release.Name }}-install", "helm.sh/hook: pre-install") +
	hook("name: {{ .Release.Name }}-upgrade", "helm.sh/hook: pre-upgrade") +
	hook("name: {{ .Release.Name }}-after", "helm.sh/hook: 'post-install,post-upgrade', helm.sh/hook-delete-policy: hook-succeeded") +
	hook("name: {{ .Release.Name }}-delete", "helm.sh/hook: pre-delete")}

func document(apiVersion, kind, name, namespace, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s}}\n", apiVersion, kind, name, namespace, spec)
}

func kustomization(name, path, more string) string {
	return document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system",
		"sourceRef: {kind: GitRepository, name: flux-system}, prune: true, path: "+path+", "+more)
}

func applicationSpec(source string) string {
	return "project: default, source: {" + source + "}, destination: {name: in-cluster, namespace: default}, syncPolicy: {automated: {prune: true}}"
}

func application(name, source string) string {
	return document("argoproj.io/v1alpha1", "Application", name, "argocd, finalizers: [resources-finalizer.argocd.argoproj.io]", applicationSpec(source))
}

func versioned(name string, n int) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default}, data: {version: v%d}}\n", name, n)
}

func inWave(manifest string, wave int) string {
	return strings.Replace(manifest, "metadata: {", fmt.Sprintf("metadata: {annotations: {argocd.argoproj.io/sync-wave: '%d'}, ", wave), 1)
}

func hook(name, annotations string) string {
	return "---\n{apiVersion: batch/v1, kind: Job, metadata: {" + name + ", annotations: {" + annotations + "}}, " +
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}\n"
}
