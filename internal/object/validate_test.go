package object

import (
	"strings"
	"testing"
)

const oneContainer = `containers: [{name: c, image: i}]`

func pod(spec string) string       { return doc("v1 Pod", `spec: {`+spec+`}`) }
func container(more string) string { return pod(`containers: [{name: c, image: i, ` + more + `}]`) }
func service(spec string) string   { return doc("v1 Service", `spec: {`+spec+`}`) }

func workload(kind, spec, podSpec string) string {
	return doc("apps/v1 "+kind, `spec: {`+spec+` selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {`+podSpec+`}}}`)
}

func deployment(spec, podSpec string) string { return workload("Deployment", spec, podSpec) }

func selecting(selector string) string {
	return doc("apps/v1 ReplicaSet", `spec: {selector: `+selector+`, template: {metadata: {labels: {a: b}}, spec: {`+oneContainer+`}}}`)
}

func job(spec, image string) string {
	return doc("batch/v1 Job", `spec: {`+spec+` template: {spec: {restartPolicy: Never, containers: [{name: c, image: `+image+`}]}}}`)
}

func cronJob(schedule string) string {
	return doc("batch/v1 CronJob", `spec: {schedule: "`+schedule+`", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, `+oneContainer+`}}}}}`)
}

func claim(mode, size string) string {
	return doc("v1 PersistentVolumeClaim", `spec: {accessModes: [`+mode+`], resources: {requests: {storage: `+size+`}}}`)
}

func crd(name, scope string) string {
	return doc("apiextensions.k8s.io/v1 CustomResourceDefinition", `metadata: {name: `+name+`}, spec: {group: example.com, scope: `+scope+`,
		names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`)
}

func binding(role string) string {
	return doc("rbac.authorization.k8s.io/v1 RoleBinding", `roleRef: {kind: Role, name: `+role+`}`)
}

// fieldsAtFault shortens a Pod's first container to c.
func fieldsAtFault(problems Problems) string {
	var fields []string
	for _, problem := range problems {
		if rest, ok := strings.CutPrefix(problem.Field, "spec.containers[0]"); ok {
			problem.Field = "c" + rest
		}
		fields = append(fields, problem.Field)
	}
	return strings.Join(fields, " ")
}

// validations gives the fields at fault in each object. Kubernetes 1.34 takes
// exactly those with none.
var validations = []struct{ in, want string }{
	{doc("v1 ConfigMap", `metadata: {}`), "metadata.name"},
	{doc("v1 ConfigMap", `metadata: {name: Web, labels: {"a b": c, d: "e f"}}`), "metadata.labels[a b] metadata.labels[d] metadata.name"},
	{doc("v1 ConfigMap", `metadata: {name: a.b, labels: {a: ""}, annotations: {Example.com/A: "any thing"}}`), ""},
	{doc("v1 ConfigMap", `metadata: {name: x, annotations: {a: `+strings.Repeat("a", 1<<18)+`}}`), "metadata.annotations"},
	{doc("v1 ConfigMap", `data: {a/b: c, d: e}, binaryData: {d: ""}`), "binaryData[d] data[a/b]"},
	{doc("v1 ConfigMap", `data: {a: `+strings.Repeat("a", 1<<20)+`}`), ""},
	{doc("v1 ConfigMap", `data: {b: b, a: `+strings.Repeat("a", 1<<20)+`}`), "data"},
	{doc("v1 Namespace", `metadata: {name: a.b}`), "metadata.name"},
	{doc("v1 Secret", `type: kubernetes.io/tls, data: {tls.crt: ""}`), "data[tls.key]"},
	{doc("v1 Secret", `type: kubernetes.io/basic-auth, stringData: {password: ""}`), ""},
	{pod(``), "spec.containers"},
	{pod(`containers: [{name: c, image: i}, {name: c}]`), "spec.containers[1].image spec.containers[1].name"},
	{pod(oneContainer + `, volumes: [{name: v, emptyDir: {}, secret: {secretName: s, defaultMode: 644}}]`), "spec.volumes[0] spec.volumes[0].secret.defaultMode"},
	{pod(oneContainer + `, tolerations: [{operator: Exists}, {key: a}]`), ""},
	{pod(oneContainer + `, tolerations: [{effect: NoSchedule}]`), "spec.tolerations[0].key"},
	{pod(oneContainer + `, initContainers: [{name: i, image: i, startupProbe: {exec: {command: [a]}}}]`), "spec.initContainers[0]"},
	{pod(oneContainer + `, initContainers: [{name: i, image: i, restartPolicy: Always, startupProbe: {exec: {command: [a]}}}]`), ""},
	{container(`env: [{name: 2fa.level}, {name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}], envFrom: [{secretRef: {name: a-}}]`), ""},
	{container(`env: [{name: A=B}]`), "c.env[0].name"},
	{container(`env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]`), "c.env[0]"},
	{container(`env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]`), "c.env[0].valueFrom.fieldRef.fieldPath"},
	{container(`env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]`), "c.env[0].valueFrom.resourceFieldRef.divisor"},
	{container(`envFrom: [{prefix: A}]`), "c.envFrom[0]"},
	{container(`ports: [{containerPort: 70000, protocol: tcp}]`), "c.ports[0].containerPort c.ports[0].protocol"},
	{container(`ports: [{containerPort: 80}, {containerPort: 80}]`), ""},
	{container(`resources: {requests: {cpu: 2}, limits: {cpu: 1}}`), "c.resources.requests[cpu]"},
	{container(`resources: {requests: {mem: 2}}`), "c.resources.requests[mem]"},
	{container(`resources: {limits: {example.com/gpu: 1}}`), ""},
	{container(`volumeMounts: [{name: v, mountPath: /v}]`), "c.volumeMounts[0].name"},
	{container(`livenessProbe: {successThreshold: 2}`), "c.livenessProbe c.livenessProbe.successThreshold"},
	{container(`readinessProbe: {successThreshold: 2, tcpSocket: {port: http}}`), ""},
	{container(`readinessProbe: {tcpSocket: {port: "80"}}`), "c.readinessProbe.tcpSocket.port"},
	{selecting(`{}`), "spec.selector"},
	{selecting(`{matchLabels: {a: c}}`), "spec.template.metadata.labels"},
	{selecting(`{matchExpressions: [{key: z, operator: NotIn, values: [b]}]}`), ""},
	{selecting(`{matchExpressions: [{key: a, operator: In}]}`), "spec.selector.matchExpressions[0].values"},
	{deployment(`replicas: -1,`, oneContainer), "spec.replicas"},
	{deployment(``, oneContainer+`, restartPolicy: Never`), "spec.template.spec.restartPolicy"},
	{deployment(`strategy: {type: Recreate, rollingUpdate: {}},`, oneContainer), "spec.strategy.rollingUpdate"},
	{deployment(`strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}},`, oneContainer), "spec.strategy.rollingUpdate.maxUnavailable"},
	{deployment(`strategy: {rollingUpdate: {maxSurge: 200%, maxUnavailable: 200}},`, oneContainer), ""},
	{workload("DaemonSet", `updateStrategy: {rollingUpdate: {maxSurge: 1}},`, oneContainer), "spec.updateStrategy.rollingUpdate.maxSurge"},
	{workload("StatefulSet", `ordinals: {start: -1},`, oneContainer), "spec.ordinals.start"},
	{workload("StatefulSet", `ordinals: {start: 0},`, oneContainer), ""},
	{workload("StatefulSet", ``, `containers: [{name: c}]`), "spec.template.spec.containers[0].image"},
	{workload("StatefulSet", ``, `containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}]}]`), "spec.template.spec.containers[0].volumeMounts[0].name"},
	{strings.Replace(workload("StatefulSet", ``, oneContainer), "name: x", "name: x.z", 1), "metadata.name"},
	{strings.Replace(job(``, "i"), "Never", "Always", 1), "spec.template.spec.restartPolicy"},
	{job(`completionMode: Indexed, parallelism: 2,`, "i"), "spec.completions"},
	{cronJob("*/5 1-3,7 ? JAN mon-fri"), ""},
	{cronJob("@every 90m"), ""},
	{cronJob("0 0 * * 7"), "spec.schedule"},
	{cronJob("* * * *"), "spec.schedule"},
	{cronJob("TZ=UTC 0 0 * * *"), "spec.schedule"},
	{service(``), "spec.ports"},
	{service(`clusterIP: None`), ""},
	{service(`type: ExternalName, externalName: example.com.`), ""},
	{service(`ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]`), ""},
	{service(`ports: [{name: a, port: 53}, {port: 53}]`), "spec.ports[1].name spec.ports[1].port"},
	{service(`ports: [{port: 80, nodePort: 30080}]`), "spec.ports[0].nodePort"},
	{service(`type: NodePort, clusterIP: None, ports: [{port: 80}]`), "spec.clusterIP"},
	{doc("v1 Service", `metadata: {name: 1a}, spec: {clusterIP: None}`), "metadata.name"},
	{doc("networking.k8s.io/v1 Ingress", `spec: {rules: [{host: "*.example.com", http: {paths: [{pathType: ImplementationSpecific, backend: {service: {name: s, port: {name: http}}}}]}}]}`), ""},
	{doc("networking.k8s.io/v1 Ingress", `spec: {rules: [{http: {paths: [{path: /, backend: {service: {name: s}}}]}}]}`),
		"spec.rules[0].http.paths[0].backend.service.port spec.rules[0].http.paths[0].pathType"},
	{doc("autoscaling/v2 HorizontalPodAutoscaler", `spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}, minReplicas: 0, maxReplicas: 2}`), "spec.minReplicas"},
	{doc("autoscaling/v2 HorizontalPodAutoscaler", `spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}, minReplicas: 3, maxReplicas: 2}`), "spec.maxReplicas"},
	{doc("policy/v1 PodDisruptionBudget", `spec: {minAvailable: 1, maxUnavailable: 1}`), "spec"},
	{claim("", "0"), "spec.accessModes spec.resources.requests[storage]"},
	{doc("rbac.authorization.k8s.io/v1 ClusterRole", `metadata: {name: "system:Reader"}, rules: [{verbs: [get], nonResourceURLs: [/healthz]}]`), ""},
	{doc("rbac.authorization.k8s.io/v1 Role", `rules: [{verbs: [get], resources: [pods]}]`), "rules[0].apiGroups"},
	{doc("rbac.authorization.k8s.io/v1 ClusterRoleBinding", `roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: s}]`), "roleRef.kind subjects[0].namespace"},
	{crd("widgets.example.com", "Cluster"), ""},
	{crd("widgets", "Global"), "metadata.name spec.scope"},
}

func TestValidate(t *testing.T) {
	for _, c := range validations {
		if _, _, problems := Release("").NewManifest(parseTree(t, c.in)); fieldsAtFault(problems) != c.want {
			t.Errorf("%.300s\nwant faults in %q, got\n%s", c.in, c.want, problems)
		}
	}
}

func TestLastAppliedIsNeverTooLarge(t *testing.T) {
	config := parseManifest(t, doc("v1 ConfigMap", ``)).Object.Decode()
	config.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": strings.Repeat("a", 1<<19)})
	if problems := Validate(config); problems != nil {
		t.Error(problems)
	}
}

// updates gives the fields that cannot go from old to next.
var updates = []struct{ old, next, want string }{
	{selecting(`{matchLabels: {a: b}}`), selecting(`{matchExpressions: [{key: a, operator: Exists}]}`), "spec.selector"},
	{deployment(``, oneContainer), deployment(`replicas: 2,`, `containers: [{name: d, image: j}]`), ""},
	{workload("StatefulSet", `serviceName: a,`, oneContainer), workload("StatefulSet", `serviceName: b, replicas: 2,`, oneContainer), "spec.serviceName"},
	{pod(oneContainer), pod(`containers: [{name: c, image: j, args: []}], activeDeadlineSeconds: 5, tolerations: [{key: a}]`), ""},
	{pod(oneContainer), container(`env: [{name: A}]`), "c.env"},
	{pod(oneContainer + `, tolerations: [{key: a}]`), pod(oneContainer + `, hostname: h`), "spec.hostname spec.tolerations"},
	{job(``, "i"), job(``, "j"), "spec.template"},
	{job(``, "i"), job(`backoffLimit: 1,`, "i"), ""},
	{job(`completions: 1,`, "i"), job(`completions: 2,`, "i"), "spec.completions"},
	{service(`ports: [{port: 80}]`), service(`clusterIP: None`), "spec.clusterIP"},
	{service(`clusterIP: None`), service(`type: ExternalName, externalName: example.com`), ""},
	{doc("v1 Secret", ``), doc("v1 Secret", `type: other`), "type"},
	{doc("v1 Secret", `immutable: true`), doc("v1 Secret", `immutable: true, stringData: {a: b}`), "data"},
	{doc("v1 ConfigMap", `immutable: true`), doc("v1 ConfigMap", `data: {a: b}`), "data immutable"},
	{doc("v1 ConfigMap", ``), doc("v1 ConfigMap", `immutable: true, data: {a: b}`), ""},
	{claim("ReadWriteOnce", "1Gi"), claim("ReadWriteOnce", "2Gi"), ""},
	{claim("ReadWriteOnce", "2Gi"), claim("ReadWriteMany", "1Gi"), "spec.accessModes spec.resources.requests[storage]"},
	{binding("a"), binding("b"), "roleRef"},
	{doc("storage.k8s.io/v1 StorageClass", `provisioner: a`), doc("storage.k8s.io/v1 StorageClass", `provisioner: a, parameters: {a: b}`), "parameters"},
	{crd("widgets.example.com", "Cluster"), crd("widgets.example.com", "Namespaced"), "spec.scope"},
}

func TestValidateUpdate(t *testing.T) {
	for _, c := range updates {
		problems := ValidateUpdate(parseManifest(t, c.next).Object.Decode(), parseManifest(t, c.old).Object.Decode())
		if fieldsAtFault(problems) != c.want {
			t.Errorf("%s\nwant faults in %q, got\n%s", c.next, c.want, problems)
		}
		for _, problem := range problems {
			if !strings.HasPrefix(problem.Message, "cannot be changed") {
				t.Errorf("unexpected wording: %s", problem)
			}
		}
	}
}
