//go:build e2e

package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
)

// removeAfter deletes, when the test ends, kinds that the control plane doesn't clear by itself.
func (p *controlPlane) removeAfter(t *testing.T, objects ...string) {
	t.Cleanup(func() {
		p.kubectl(t, "", append([]string{"delete", "--ignore-not-found", "--wait=false"}, objects...)...)
	})
}

func clusterRole(metadata, rest string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {" + metadata + "}, " + rest + "}"
}

func (p *controlPlane) aggregatedRole(t *testing.T) {
	w := newWorld(t)
	const gathers = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: watchers}}]}, rules: []"
	part := clusterRole("name: part, labels: {to: watchers}", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
	w.push(part, clusterRole("name: watchers", gathers))
	w.expect("ClusterRole/watchers", ".rules[*].verbs", `["get"]`)
	w.expectDrift()
	w.settings.State = t.TempDir() // a takeover sets every declared field
	w.restart()
	w.push(part, clusterRole("name: watchers, labels: {a: b}", gathers))
	if got := w.get("ClusterRole/watchers", ".rules[*].verbs"); got != `["get"]` {
		t.Errorf("the takeover left the rules %q", got)
	}
	w.push(part, clusterRole("name: watchers", ""))
	w.expect("ClusterRole/watchers", ".rules[*].verbs", "")
}

const smallClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func (p *controlPlane) removeClaimAfter(t *testing.T, name string) {
	t.Cleanup(func() {
		p.kubectl(t, "", "patch", "pvc", name, "--type", "merge", "-p", `{"metadata":{"finalizers":null}}`)
		p.kubectl(t, "", "delete", "pvc", name)
	})
}

func (p *controlPlane) builtinManagers(t *testing.T) {
	w := newWorld(t)
	w.push(fmt.Sprintf(smallClaim, "data"), deployment("", "image: a"))
	p.removeClaimAfter(t, "data")
	patch := func(manager, what, patch string, more ...string) {
		p.kubectl(t, "", append([]string{"patch", what, "--field-manager", manager, "--type", "merge", "-p", patch}, more...)...)
	}
	patch("any-scheduler", "pvc/data", `{"metadata":{"annotations":{"volume.kubernetes.io/selected-node":"n1"}}}`)
	patch("all-in-one", "pvc/data", `{"spec":{"volumeName":"pvc-1"}}`)
	patch("all-in-one", "pvc/data", `{"status":{"phase":"Bound"}}`, "--subresource", "status")
	patch("all-in-one", "pvc/data", `{"metadata":{"labels":{"zone":"a"}}}`)
	patch("k3s", "deploy/web", `{"spec":{"replicas":3}}`, "--subresource", "scale")
	w.expect("Deployment", ".spec.replicas", "3")
	w.expect("PersistentVolumeClaim", ".metadata.labels.zone", "a")
	w.expectDrift()
	p.kubectl(t, "", "scale", "deploy/web", "--replicas", "2")
	w.expectDrift("added spec.replicas 2 kubectl")
}

func (p *controlPlane) leftoversOfATakeover(t *testing.T) {
	for manager, command := range map[string][]string{
		"kubectl-create": {"create"}, "kubectl": {"apply", "--server-side"}, "unknown": {"create"},
	} {
		t.Run(manager, func(t *testing.T) {
			w := newWorld(t)
			before := deployment("replicas: 0", "image: a, securityContext: {privileged: true}")
			p.kubectl(t, before, append(command, "-f", "-")...)
			if manager == "unknown" {
				p.kubectl(t, "", "patch", "deploy/web", "--type", "merge", "-p", `{"metadata":{"managedFields":[{}]}}`)
			}
			w.pushTo(api.Drifted, deployment("replicas: 0", "image: a"))
			w.restart()
			w.sync(api.SyncRequest{}, api.Drifted)
			w.expectDrift(`added securityContext {"privileged":true} ` + manager)
		})
	}
}

// definition is the CRD of a kind in example.com, whose spec has the given properties.
func definition(kind, names, properties string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]ss, %[3]s}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[4]s}}}}}}]}}`, kind, strings.ToLower(kind), names, properties)
}

func custom(kind, spec string) string {
	return "{apiVersion: example.com/v1, kind: " + kind + ", metadata: {name: one}, spec: {" + spec + "}}"
}

// Whoever creates an object owns its defaults, as they own the fields that they set.
func (p *controlPlane) defaultsAreNoLeftovers(t *testing.T) {
	w := newWorld(t)
	const never = `matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [none]}]}`
	objects := []string{
		definition("Gear", "", `size: {type: integer, default: 1}, debug: {type: boolean},
  parts: {type: array, items: {type: object, properties: {count: {type: integer, default: 2}}}}`),
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: plain}, value: 1}",
		"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: plain}, spec: {}}",
		"{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: plain}, spec: {controller: example.com/c, parameters: {kind: K, name: k}}}",
		"{apiVersion: v1, kind: Endpoints, metadata: {name: plain}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}",
		"{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: plain}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 80}]}",
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: plain}, spec: {" + never + `, validations: [{expression: "true"}]}}`,
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: plain}, spec: {policyName: plain, validationActions: [Deny], matchResources: {}}}",
		"{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: plain}, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}",
		"{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: plain}, spec: {priorityLevelConfiguration: {name: plain}}}",
		"{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: plain}, spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: b}}]}}}}",
		"{apiVersion: batch/v1, kind: Job, metadata: {name: plain}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: a}]}}}}",
		"{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: plain}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: a}]}}}}",
		"{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {containers: [{name: c, image: a}]}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: plain}}",
		service("type: LoadBalancer, ports: [{port: 80}]"),
	}
	p.kubectl(t, "---\n"+strings.Join(objects, "\n---\n"), "create", "-f", "-")
	p.removeAfter(t, "daemonset/plain")
	p.kubectl(t, "", "wait", "--for", "condition=Established", "crd/gears.example.com")
	p.kubectl(t, "---\n"+custom("Gear", "debug: true, parts: [{}]"), "create", "-f", "-")
	w.pushTo(api.Drifted, append(objects, custom("Gear", "parts: [{}]"))...)
	w.expectDrift("added spec.debug true kubectl-create")
}

func (p *controlPlane) restoredEtcd(t *testing.T) {
	running, stopped := newWorld(t), newWorld(t)
	running.push(configMap("a", "k: old"))
	stopped.push(configMap("c", "k: old, dropped: x"))
	output(t, "", refcluster, "backup", p.folder)
	running.push(append(configMaps(40), configMap("a", "k: old"))...) // so that the restored cluster stays behind for a while
	running.push(append(configMaps(40), configMap("a", "k: new"))...)
	stopped.push(configMap("c", "k: new"))
	stopped.stop()
	output(t, "", refcluster, "restore", p.folder)

	want := []string{`changed data.k "new" "old" unknown`}
	for range 40 {
		want = append(want, "missing unknown")
	}
	running.expectDrift(want...)
	running.pass(2 * time.Hour)
	running.expectDrift()
	if got := p.kubectl(t, "", "get", "cm", "a", "c39", "-o", "jsonpath={.items[*].data.k}"); got != "new v" {
		t.Errorf("after healing the cluster has %q", got)
	}
	stopped.start()
	stopped.sync(api.SyncRequest{}, api.Drifted)
	stopped.expectDrift(`changed data.k "new" "old" unknown`, `added data.dropped "x" unknown`)
}
