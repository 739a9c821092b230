//go:build e2e

package sync_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/health"
)

// withVariables is a Deployment with more metadata, and with the variables that it names.
func withVariables(name, metadata string, variables ...string) string {
	var env string
	for _, variable := range variables {
		env += "{name: " + variable + ", value: x}, "
	}
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: default, %[2]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: a, resources: {}, ports: [{containerPort: 80}], env: [%[3]s]}]}}}}
`, name, metadata, env)
}

func chartOfFolder(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %[1]s, namespace: default},
  spec: {interval: 1h, chart: {spec: {chart: ./%[1]s, sourceRef: {kind: GitRepository, name: flux-system}}}, %[2]s}}`, name, spec)
}

func followsCluster(c *config.Config) { c.Sources[0].Path, c.Sources[0].Follow = "cluster", new(true) }

func (p *controlPlane) migrationFromFluxAndArgo(t *testing.T) {
	w := newWorld(t, followsCluster, func(c *config.Config) { c.Target.Observe = true })
	const (
		fluxLabels = "labels: {kustomize.toolkit.fluxcd.io/name: flux, kustomize.toolkit.fluxcd.io/namespace: default}"
		automated  = "automated: {prune: true, selfHeal: true}"
		secret     = "---\n{apiVersion: v1, kind: Secret, metadata: {name: argo-server, namespace: default}, stringData: {kept: x, %s}}\n"
		namespace  = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: by-flux}%s}\n" // Flux applies it with an empty spec
		hook       = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}}`
	)
	// Each tool has a Deployment that is as git has it, and one with a variable that left git after the tool's last run.
	both := func(tool, metadata string, left ...string) string {
		return withVariables(tool, metadata, "KEPT", "LATER") + withVariables(tool+"-behind", metadata, append([]string{"KEPT"}, left...)...)
	}
	w.commit("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}", "chart/templates/all.yaml", withVariables("chart", "", "KEPT", "LATER")+hook,
		"behind/Chart.yaml", "{apiVersion: v2, name: behind, version: 1.0.0}", "behind/templates/all.yaml", withVariables("chart-behind", "", "KEPT", "LEFT"))
	for name, serverSide := range map[string]string{"chart": "true", "behind": "false"} {
		output(t, "", "helm", "install", name, filepath.Join(w.repo.Dir, name), "--server-side="+serverSide, "--kubeconfig", p.kubeconfig)
	}
	// An earlier tool's field is one that Flux leaves, so syncd must too.
	p.kubectl(t, withVariables("flux", "", "OLDER", "KEPT", "LATER"), "apply", "--server-side", "--field-manager", "helm", "-f", "-")
	p.removeAfter(t, "namespace/by-flux")
	p.kubectl(t, both("flux", fluxLabels, "LEFT")+fmt.Sprintf(namespace, ", spec: {}"), "apply", "--server-side", "--field-manager", "kustomize-controller", "-f", "-")
	p.kubectl(t, both("argo-client", "labels: {app.kubernetes.io/instance: argo-client}", "LEFT"), "apply", "--field-manager", "argocd-controller", "-f", "-")
	p.kubectl(t, both("argo-server", "annotations: {argocd.argoproj.io/tracking-id: argo-server}", "LEFT")+fmt.Sprintf(secret, "left: x"),
		"apply", "--server-side", "--field-manager", "argocd-controller", "-f", "-")
	p.kubectl(t, "", "set", "env", "deploy/flux-behind", "BY_HAND=x")

	w.commit("cluster/all.yaml", stream(kustomization("flux", "targetNamespace: ''"), chartOfFolder("chart", ""), chartOfFolder("behind", ""),
		application("argo-client", automated), application("argo-server", automated+", syncOptions: [ServerSideApply=true]")),
		"flux/namespace.yaml", fmt.Sprintf(namespace, ""), "flux/all.yaml", both("flux", ""), "argo-client/all.yaml", both("argo-client", ""), "argo-server/all.yaml", both("argo-server", "")+fmt.Sprintf(secret, ""),
		"behind/templates/all.yaml", withVariables("chart-behind", "", "KEPT"))
	added := func(name, actor string) string {
		return fmt.Sprintf(`added env[name=%s] {"name":"%[1]s","value":"x"} %s`, name, actor)
	}
	w.sync(api.SyncRequest{}, api.Drifted)
	w.expectDrift(added("LEFT", "argocd-controller"), added("LEFT", "argocd-controller"), added("LEFT", "helm"), added("OLDER", "helm"),
		added("LEFT", "kustomize-controller"), added("BY_HAND", "kubectl-set"))

	show := func(path string, what ...string) string {
		return p.kubectl(t, "", append([]string{"get", "-o", "jsonpath={.items[*]" + path + "}"}, what...)...)
	}
	upToDate := []string{"deploy", "flux", "chart", "argo-client", "argo-server"}
	templates, objects, labels := show(".spec.template", upToDate...), show(uid, "deploy,secret,cm"), show(".metadata.labels", "deploy")
	w.settings.Target.Observe = false
	w.restart()
	w.sync(api.SyncRequest{}, api.Drifted)
	for what, pair := range map[string][2]string{
		"Pod templates": {templates, show(".spec.template", upToDate...)}, "objects": {objects, show(uid, "deploy,secret,cm")},
		"labels":    {labels, show(".metadata.labels", "deploy")},
		"leftovers": {"KEPT KEPT KEPT KEPT BY_HAND", show(main0+".env[*].name", "deploy", "argo-client-behind", "argo-server-behind", "chart-behind", "flux-behind")},
	} {
		if pair[0] != pair[1] {
			t.Errorf("the %s are\n%s\nwant\n%s", what, pair[1], pair[0])
		}
	}
	p.expectField(w, "secret/argo-server", ".data", `{"kept":"eA=="}`)
	w.expectDrift(added("OLDER", "helm"), added("BY_HAND", "kubectl-set"))

	later := func(tool string) string { return withVariables(tool, "", "KEPT") }
	w.commit("flux/all.yaml", later("flux"), "chart/templates/all.yaml", later("chart"), "argo-client/all.yaml", later("argo-client"), "argo-server/all.yaml", later("argo-server"))
	w.sync(api.SyncRequest{}, api.Drifted)
	got := show(".metadata.name", "deploy") + ": " + show(main0+".env[*].name", upToDate...)
	if got != "argo-client argo-server chart chart-behind flux: OLDER KEPT KEPT KEPT KEPT" {
		t.Errorf("after the next commit the cluster has %s", got)
	}
}

func (p *controlPlane) pointersAccount(t *testing.T) {
	w := newWorld(t, followsCluster)
	p.removeAfter(t, "role/tenant", "rolebinding/tenant")
	grant := func(verbs string) {
		p.kubectl(t, `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [`+verbs+`]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant}, subjects: [{kind: ServiceAccount, name: tenant, namespace: default}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}}`, "apply", "-f", "-")
	}
	const tenant, as = "kustomization/default/tenant", "syncd writes it as ServiceAccount tenant"
	own := "---\n" + configMap("own, namespace: default", "k: v")
	grant("get, create")
	w.commit("cluster/all.yaml", kustomization("tenant", `serviceAccountName: tenant, healthChecks: [{apiVersion: batch/v1, kind: Job, name: others, namespace: default}],
  healthCheckExprs: [{apiVersion: batch/v1, kind: Job, current: "spec.suspend"}]`),
		"tenant/all.yaml", own+"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}}")
	w.sync(api.SyncRequest{}, api.Refused)
	w.mentions(w.Status().Sources[0].Errors, "Secret s", as)
	w.commit("tenant/all.yaml", own+"\n---\n"+configMap("second, namespace: default", ""))
	w.sync(api.SyncRequest{}, api.Synced)

	id := app.Child("default", tenant)
	notReady := func() []health.Finding { return health.NotReady(w.View(), id, w.View().RulesOf(id).Readiness) }
	w.mentions(notReady(), "others", "NotFound")
	p.kubectl(t, "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: others}, spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: a}]}}}}", "create", "-f", "-")
	if !w.eventually(func() bool { return len(notReady()) == 0 }) {
		t.Errorf("an object that only a health check names is %+v", notReady())
	}

	p.kubectl(t, "", "patch", "cm/own", "-p", `{"data":{"k":"hand"}}`)
	w.expectDrift(`changed data.k "v" "hand" kubectl-patch`)
	w.pass(2 * time.Hour)
	drift, err := w.Drift(api.Selection{}, "")
	w.must(err)
	w.mentions(drift, "cannot patch", as)
	w.commit("tenant/all.yaml", own)
	w.sync(api.SyncRequest{}, api.Refused)
	w.mentions(w.Status().Sources[0].Errors, "cannot delete", as)

	p.kubectl(t, "", "create", "secret", "generic", "others")
	peek := "---\n" + configMap("peek", `k: "{{ len (lookup "v1" "KIND" "default" "NAME") }}"`)
	w.commit("cluster/chart.yaml", chartOfFolder("chart", "serviceAccountName: tenant"), "chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/all.yaml", strings.NewReplacer("KIND", "Secret", "NAME", "others").Replace(peek))
	w.sync(api.SyncRequest{}, api.Refused)
	w.mentions(w.Status().Sources[0].Errors, "ServiceAccount tenant may not get Secret others")
	w.commit("chart/templates/all.yaml", strings.NewReplacer("KIND", "ConfigMap", "NAME", "own").Replace(peek))
	w.sync(api.SyncRequest{}, api.Refused)
	p.expectField(w, "cm/peek", ".data.k", "4")
}

func (p *controlPlane) pointersLiveTwin(t *testing.T) {
	const crd, twin = "kustomizations.kustomize.toolkit.fluxcd.io", "kustomizations.kustomize.toolkit.fluxcd.io/web"
	w := newWorld(t, inCluster)
	t.Cleanup(func() { p.kubectl(t, "", "delete", "crd", crd) })
	p.kubectl(t, "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "+crd+"}, spec: {group: kustomize.toolkit.fluxcd.io, scope: Namespaced, "+
		"names: {kind: Kustomization, plural: kustomizations}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}", "create", "-f", "-")
	p.kubectl(t, "", "wait", "--for=condition=Established", "crd/"+crd)
	w.commit("cluster/a.yaml", stream(kustomization("web", ""), configMap("root", "")), "web/a.yaml", configMap("web", ""))
	w.syncUntil(api.Synced)
	if n := w.Status().Sources[0].NotFollowed; n != 1 {
		t.Errorf("by default %d pointers are not followed", n)
	}
	w.expect("ConfigMap/web", names, "")

	followsCluster(w.settings)
	w.restart()
	w.syncUntil(api.Refused)
	w.expectApp("web", api.Refused, "cluster/a.yaml", "flux suspend")
	w.expect("ConfigMap/web", names, "")
	p.kubectl(t, "", "patch", twin, "--type=merge", "-p", `{"spec": {"suspend": true}}`)
	w.syncUntil(api.Synced)
	w.expect("ConfigMap/web", names, "web")

	w.commit("cluster/a.yaml", configMap("root", ""))
	w.syncUntil(api.Synced)
	w.expect("ConfigMap/web", names, "")
	p.expectField(w, twin, ".spec.suspend", "true")
}
