package sync_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// A mould is YAML with slots, which may nest. Each <a|b|c> is filled with one of its options.
// An option that starts with "!" is one that kubectl gets wrong, and that docs/apply.md lists.
type mould struct {
	kind     string
	manifest string   // of an object called NAME
	patches  []string // changes by hand
}

const moreMetadata = `labels: {<|tier: web,|tier: db,> <|app.kubernetes.io/version: "1",>},|> <|annotations: {<note: a,|note: "",|> <|owner: ops,>},`

var metadataPatches = []string{`{metadata: {<labels|annotations>: {<tier|note|hand>: <x|web|null>}}}`}

var moulds = []mould{{
	kind: "Deployment",
	manifest: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME, <` + moreMetadata + `>}, spec: {
  <|replicas: 0,|replicas: 2,> <|minReadySeconds: 0,> <|revisionHistoryLimit: 1,> selector: {matchLabels: {app: NAME}},
  <|strategy: {},|strategy: {type: Recreate},|strategy: {<|type: RollingUpdate,> rollingUpdate: {<maxSurge: 2,|maxSurge: 50%,|> <|maxUnavailable: 1,>}},>
  template: {metadata: {labels: {app: NAME, <|tier: web,>}}, spec: {<|!serviceAccountName: robot,> <|hostNetwork: false,> <|nodeSelector: {disk: ssd},>
    <volumes: [<{name: data, <emptyDir: {}|emptyDir: {medium: Memory}|configMap: {name: c}|secret: {secretName: s, defaultMode: 0440}>},|> <|{name: tmp, emptyDir: {}},>],|>
    <|initContainers: [{name: first, image: "i:1"}],|initContainers: [{name: second, image: "i:1"}, {name: first, image: "i:1"}],|initContainers: [{name: first, image: "i:2"}, {name: second, image: "i:1"}],>
    containers: [<|{name: side, image: "s:1"},> {name: main, image: "a:<1|2>", <|args: [],|args: [a],|args: [b, a],> <|imagePullPolicy: Always,>
      <env: [<|{name: Z, value: z},> <{name: A, <value: a|value: b|!value: ""||valueFrom: {fieldRef: {fieldPath: metadata.name}}|valueFrom: {configMapKeyRef: {name: c, key: k, optional: true}}>},|>
        <|{name: B, value: b},|{name: B, value: b}, {name: C},|{name: C}, {name: B, value: $(A)},|!{name: A, value: again},>],|>
      <ports: [<{containerPort: 80, <|name: http|protocol: TCP>},|> <|{containerPort: 53, protocol: UDP},|!{containerPort: 53}, {containerPort: 53, protocol: UDP},>],|>
      <readinessProbe: {<httpGet: {port: 80}|httpGet: {port: 80, path: /ready}|tcpSocket: {port: 80}|exec: {command: [ok]}>, <|periodSeconds: 3|periodSeconds: 10>},|>
      <resources: {<limits: {<cpu: 1,|cpu: 1000m,|cpu: 2,|> <|memory: 1Gi,|memory: 1024Mi,>},|> <|requests: {cpu: 0.25},|requests: {cpu: 250m},>},|>
    }]}}}}`,
	patches: []string{
		`{spec: {replicas: <1|2|3>}}`,
		`{spec: {strategy: <{type: Recreate, rollingUpdate: null}|{type: RollingUpdate, rollingUpdate: {<maxSurge|maxUnavailable>: 3}}>}}`,
		`{spec: {template: {spec: {<nodeSelector: {<zone: a|disk: null>}|serviceAccountName: hand|volumes: [{name: <hand|data|tmp>, <emptyDir: {}, configMap: null, secret: null|$patch: delete>}]>}}}}`,
		`{spec: {template: {spec: {containers: [{name: <hand|side>, <image: "h:1"|$patch: delete>}]}}}}`,
		inMain(`<image: "a:3"|args: [hand]|args: null|resources: {limits: {<cpu: 3|memory: 2Gi|cpu: null>}}|ports: [{containerPort: <80|90>, <name: hand|$patch: delete>}]>`),
		inMain(`env: [{name: <A|B|HAND>, <value: hand, valueFrom: null|value: null, valueFrom: {fieldRef: {fieldPath: spec.nodeName}, configMapKeyRef: null}|$patch: delete>}]`),
		inMain(`readinessProbe: <{timeoutSeconds: 5}|{periodSeconds: 7}|{$patch: replace, exec: {command: [hand]}}|null>`),
	},
}, {
	kind: "Service",
	manifest: `{apiVersion: v1, kind: Service, metadata: {name: NAME, <` + moreMetadata + `>}, spec: {
  <|type: ClusterIP,|type: NodePort,|type: NodePort, externalTrafficPolicy: Local,|type: LoadBalancer,> <|sessionAffinity: ClientIP,> <selector: {app: web, <|tier: web>},|>
  ports: [<|{name: admin, port: 9000},> {name: <http|web>, port: <80|8080>, <|targetPort: 81|targetPort: http>},
    <|{name: dns, port: 53, protocol: UDP},|!{name: tcp, port: 53}, {name: dns, port: 53, protocol: UDP},>]}}`,
	patches: []string{
		`{spec: {<type: <ClusterIP|NodePort|LoadBalancer>|sessionAffinity: <None|ClientIP>|selector: {<app|hand>: <x|null>}>}}`,
		`{spec: {ports: [<{name: hand, port: 7}|{port: 9000, $patch: delete}|{name: http, port: 80, targetPort: 82}>]}}`,
	},
}, {
	kind:     "ConfigMap",
	manifest: `{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, <` + moreMetadata + `>}, <data: {<k: a,|k: b,|k: "",|> <|log.level: debug,>},|> <|binaryData: {b: AA==}>}`,
	patches:  []string{`{data: {<k|log.level|hand>: <x|a|null>}}`},
}, {
	kind:     "Secret",
	manifest: `{apiVersion: v1, kind: Secret, metadata: {name: NAME, <` + moreMetadata + `>}, <|type: Opaque,> <data: {<k: YQ==,|k: Yg==,|> <|old: "",>},|> <|!stringData: {k: c},|!stringData: {text: t},>}`,
	patches:  []string{`{data: {<k|old|hand>: <eA==|YQ==|null>}}`},
}, {
	kind: "Gadget",
	manifest: `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: NAME, <` + moreMetadata + `>},
  <spec: {<size: 1,|size: 0,|size: 1.5,|size: large,|!size: 9007199254740993,|> <|parts: [],|parts: [{name: a}, {name: b}],|parts: [{name: b, count: 2}],> <tls: {<|secret: s,> <|strict: false,>},|tls: false,|>}|>}`,
	patches: []string{`{spec: {<size: <7|null>|hand: <1|{a: b}>|parts: [{name: hand}]|tls: <{port: 443}|{secret: null}|{strict: true}|null>>}}`},
}}

var innermostSlot = regexp.MustCompile(`<[^<>]*>`)

// fill asks choose for an option of each slot, always in the same order.
func fill(text string, choose func(options []string) string) string {
	for strings.Contains(text, "<") {
		text = innermostSlot.ReplaceAllStringFunc(text, func(slot string) string { return choose(strings.Split(slot[1:len(slot)-1], "|")) })
	}
	return text
}

// draft is one object of a mould, which can be edited.
type draft struct {
	*mould
	name    string
	plain   bool  // it leaves out what kubectl gets wrong
	choices []int // for each slot
}

// Deployments have the most to go wrong.
var anyMould = rapid.SampledFrom([]int{0, 1, 0, 4, 0, 2, 3})

// anyChoice divides evenly among a slot's options.
var anyChoice = rapid.IntRange(0, 59)

func drawDraft(t *rapid.T, name string) draft {
	m := &moulds[anyMould.Draw(t, "kind")]
	slots := strings.Count(m.manifest, "<")
	return draft{mould: m, name: name, choices: rapid.SliceOfN(anyChoice, slots, slots).Draw(t, "choices")}
}

// edited returns the draft with a few slots filled anew.
func (d draft) edited(t *rapid.T) draft {
	d.choices = slices.Clone(d.choices)
	order := rapid.Permutation(indexes(len(d.choices))).Draw(t, "slots")
	for _, slot := range order[:rapid.IntRange(1, len(order)/2).Draw(t, "edits")] {
		d.choices[slot] += rapid.IntRange(1, 5).Draw(t, "step")
	}
	return d
}

func indexes(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func (d draft) String() string {
	slot := -1
	return fill(strings.ReplaceAll(d.manifest, "NAME", d.name), func(options []string) string {
		options = slices.DeleteFunc(options, func(option string) bool { return d.plain && strings.HasPrefix(option, "!") })
		slot++
		return strings.TrimPrefix(options[d.choices[slot]%len(options)], "!")
	})
}

// drawPatch returns a change by hand, as JSON. It may not suit the live object.
func (d draft) drawPatch(t *rapid.T) []byte {
	text := rapid.SampledFrom(slices.Concat(d.patches, metadataPatches)).Draw(t, "patch")
	patch, err := yaml.YAMLToJSON([]byte(fill(text, func(options []string) string { return rapid.SampledFrom(options).Draw(t, "option") })))
	if err != nil {
		panic(fmt.Sprint(text, err))
	}
	return patch
}
