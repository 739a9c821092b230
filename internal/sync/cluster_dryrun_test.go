//go:build e2e

package sync_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"syncd/internal/api"
)

// refuses pushes a revision of which nothing may be written, and checks the words of its errors.
func (w *world) refuses(documents []string, words ...string) {
	w.Helper()
	w.mentions(w.pushTo(api.Refused, documents...).Errors, words...)
}

// landsOnly pushes a revision that stops after some objects, and returns its errors.
func (w *world) landsOnly(landed []string, documents ...string) []api.Notice {
	w.Helper()
	w.commit("app.yaml", "# app\n"+strings.Join(documents, "\n---\n"))
	results, err := w.Sync(w.Context(), api.SyncRequest{})
	if w.must(err); results[0].State != api.Partial || !slices.Equal(results[0].Landed, landed) {
		w.Fatalf("%s after %v, want partial after %v; errors: %v", results[0].State, results[0].Landed, landed, results[0].Errors)
	}
	return results[0].Errors
}

// awaitRefusal returns once admission, which reads from caches, refuses a new object.
func (p *controlPlane) awaitRefusal(w *world, manifest string) {
	w.Helper()
	if !w.eventually(func() bool {
		create := exec.Command(p.kubectlPath, "--kubeconfig", p.kubeconfig, "--cache-dir", p.folder+"/cache", "create", "--dry-run=server", "-f", "-")
		create.Stdin = strings.NewReader("---\n" + manifest)
		return create.Run() != nil
	}) {
		w.Fatalf("the cluster admits %s", manifest)
	}
}

func barePod(metadata, spec, container string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {" + metadata + "}, spec: {containers: [{name: c, image: a, " + container + "}], " + spec + "}}"
}

// badSysctl is a fault of a Pod's spec that only the cluster finds.
const badSysctl = `securityContext: {sysctls: [{name: "not a name", value: x}]}`

func (p *controlPlane) podWithItsClasses(t *testing.T) {
	w := newWorld(t)
	classes := []string{
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}",
		"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: safe}, handler: safe}",
	}
	const uses = "priorityClassName: high, runtimeClassName: safe, "
	w.refuses(append(classes, barePod("name: p", uses+badSysctl, "")), "sysctls")
	w.refuses(append(classes, barePod("name: p", "priorityClassName: absent", "")), "absent")
	w.push(append(classes, barePod("name: p", uses, ""))...)
	w.expect("Pod", ".spec.priority", "1000")
}

func (p *controlPlane) newNamespaceIsChecked(t *testing.T) {
	w := newWorld(t)
	w.mentions(w.landsOnly([]string{"Namespace fresh"}, "{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}",
		configMap("a", ""), barePod("name: p, namespace: fresh", badSysctl, "")), "sysctls")
}

func namedService(name, spec string) string {
	return strings.Replace(service(spec), "name: web", "name: "+name, 1)
}

func (p *controlPlane) addressesMove(t *testing.T) {
	w := newWorld(t)
	at := func(name string, port int) string {
		return namedService(name, fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %d}]", port))
	}
	const ip = "clusterIP: 127.77.0.50, ports: [{port: 80}]"
	w.push(at("a", 30001), at("b", 30002), namedService("c", ip))
	w.refuses([]string{at("a", 30002), at("b", 30001), namedService("c", ip)}, "two commits")
	w.refuses([]string{at("a", 30001), at("b", 30002), at("d", 30001), namedService("c", ip)}, "already allocated")
	w.refuses([]string{at("b", 30002), namedService("c", ip), // a's port is freed, but the Service has another fault
		namedService("d", "type: NodePort, ports: [{port: 80, nodePort: 30001}], trafficDistribution: Nowhere")}, "trafficDistribution")
	w.expect("Service", names, "a b c")
	w.push(at("b", 30001), at("d", 30002), namedService("e", ip))
	w.expect("Service", ".spec.ports[0].nodePort", "30001 30002 ")
	w.expect("Service/e", ".spec.clusterIP", "127.77.0.50")
}

func policy(name, spec, group, resource, expression string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {%s
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], operations: [CREATE], resources: [%s]}]}, validations: [{expression: %q}]}}`,
		name, spec, group, resource, expression)
}

func binding(name, spec string) string {
	return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: " + name +
		"}, spec: {policyName: " + name + ", validationActions: [Deny], " + spec + "}}"
}

// The policy does what an ingress controller's webhook does: it compares a new Ingress with those that exist.
func (p *controlPlane) hostMoves(t *testing.T) {
	w := newWorld(t)
	route := func(metadata string) string {
		return "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {" + metadata + `}, spec: {rules: [{host: shop.example.com,
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`
	}
	w.push(route("name: old"))
	p.kubectl(t, "---\n"+policy("hosts", "paramKind: {apiVersion: networking.k8s.io/v1, kind: Ingress},", "networking.k8s.io", "ingresses",
		"!has(object.metadata.labels) && object.spec.rules[0].host != params.spec.rules[0].host")+
		"\n---\n"+binding("hosts", "paramRef: {selector: {}, parameterNotFoundAction: Allow}"), "create", "-f", "-")
	p.removeAfter(t, "validatingadmissionpolicybinding/hosts")
	p.awaitRefusal(w, route("name: new"))
	w.refuses([]string{route("name: new, labels: {another: fault}")}, "denied")
	w.push(route("name: new"))
	w.expect("Ingress", names, "new")
}

func (p *controlPlane) admissionRulesChange(t *testing.T) {
	w := newWorld(t)
	namespace := func(level string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: ruled, labels: {pod-security.kubernetes.io/enforce: " + level + "}}}"
	}
	limit := func(cpu string) string {
		return "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: ruled}, spec: {limits: [{type: Container, max: {cpu: " + cpu + "}}]}}"
	}
	large := barePod("name: p, namespace: ruled", "hostPID: true", "resources: {limits: {cpu: 2}}")
	banned := configMap("banned", "")
	ban := policy("ban", "", "", "configmaps", "object.metadata.name != 'banned'")
	w.push(namespace("baseline"), limit("1"), ban, binding("ban", ""))
	p.awaitRefusal(w, banned)
	w.refuses([]string{namespace("baseline"), limit("1"), ban, binding("ban", ""), large, banned}, "Pod ruled/p", "ConfigMap banned")
	w.push(namespace("privileged"), limit("2"), ban, large, banned)
	p.removeAfter(t, "namespace/ruled")
}

// No controller counts the quota here, so the test does.
func (p *controlPlane) renameInAFullQuota(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("old", ""))
	p.kubectl(t, "", "create", "quota", "q", "--hard", "configmaps=1")
	use := func(n string) {
		p.kubectl(t, "", "patch", "quota/q", "--subresource", "status", "-p", `{"status":{"hard":{"configmaps":"1"},"used":{"configmaps":"`+n+`"}}}`)
	}
	use("1")
	p.awaitRefusal(w, configMap("new", ""))
	w.refuses([]string{configMap("new", ""), configMap("newer", "")}, "exceeded quota")
	counted := make(chan struct{})
	go func() {
		defer close(counted)
		p.kubectl(t, "", "wait", "--for", "delete", "cm/old")
		use("0")
	}()
	defer func() { <-counted }()
	w.push(configMap("new", ""))
	w.expect("ConfigMap", names, "new")
}

func (p *controlPlane) editedDefinition(t *testing.T) {
	w := newWorld(t)
	const size, color = "size: {type: integer}, ", "color: {type: string}, "
	w.push(definition("Bolt", "", size), custom("Bolt", "size: 1"), configMap("a", "k: first"))
	changed := configMap("a", "k: second")
	w.refuses([]string{definition("Bolt", "shortNames: [blt]", size), custom("Bolt", "size: big"), changed}, "spec.size")
	w.refuses([]string{definition("Bolt", "", size+color), custom("Bolt", "size: big"), changed}, "spec.size")
	w.refuses([]string{definition("Bolt", "", size+color), custom("Bolt", "color: red, colour: red"), changed}, "spec.colour")
	w.push(definition("Bolt", "", size+color), custom("Bolt", "size: 1, color: red"), configMap("a", "k: first"))
	w.mentions(w.landsOnly([]string{"CustomResourceDefinition bolts.example.com"},
		definition("Bolt", "", size+color+"length: {type: integer}"), custom("Bolt", "length: long"), changed), "spec.length")
}
