# A custom resource is checked against its CRD, and what is unchanged stays acceptable.
widgets() {
  kubectl apply -f - >/dev/null <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v0, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {ready: {type: boolean}}}
          spec:
            type: object
            required: [replicas, mode]
            x-kubernetes-validations: [{rule: 'self.replicas <= self.most', message: too many}]
            properties:
              replicas: {type: integer, minimum: 0}
              most: {type: integer, default: 5}
              mode: {type: string, enum: [fast, slow], default: fast}
              host: {type: string, pattern: '^[a-z]+\$', maxLength: $1}
              since: {type: string, format: date-time}
              ratio: {type: number}
              port: {x-kubernetes-int-or-string: true}
              class: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf}]}
              tags: {type: array, items: {type: string}, maxItems: 3, x-kubernetes-list-type: set}
              routes:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer}}}
              labels: {type: object, additionalProperties: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              child: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              from: {type: object, properties: {git: {type: string}, oci: {type: string}}, oneOf: [{required: [git]}, {required: [oci]}]}
YAML
  kubectl wait --for condition=established crd/widgets.example.com >/dev/null
}
verdict() {
  local what=$1
  shift
  if kubectl "$@" >/dev/null 2>&1; then echo "accepted: $what"; else echo "refused: $what"; fi
}
create() { verdict "$1${2:+ in $2}" create --dry-run=server -f - <<<"{apiVersion: example.com/${2:-v1}, kind: Widget, metadata: {name: new}, $1}"; }
patch() { verdict "patch $1" patch widget old --type merge -p "{\"spec\": $1}"; }

widgets 20
create 'spec: {replicas: 1}'
create 'spec: {replicas: 1}' v0
create 'spec: {replicas: 1}, extra: 1'
create 'spec: {replicas: 1}, status: {ready: true}'
create 'spec: {}'
create 'spec: {replicas: two}'
create 'spec: {replicas: 1.5}'
create 'spec: {replicas: -1}'
create 'spec: {replicas: 6}'
for fields in 'replicaz: two' 'most: 0' 'mode: slow' 'mode: warp' 'mode: null' 'host: A' 'since: today' 'since: "2025-01-02T03:04:05Z"' \
  'ratio: 1' 'port: http' 'port: true' 'tags: [a, b]' 'tags: [a, a]' 'tags: [a, b, c, d]' 'tags: [null]' \
  'routes: [{name: a}, {name: a, weight: 1}]' 'routes: [{name: a, wait: 1}]' 'routes: [{name: a, weight: null}]' 'routes: [{weight: 1}]' \
  'labels: {a.b/c: d}' 'labels: {a: 1}' 'free: {any: {thing: 1}}' 'child: {apiVersion: v1, kind: Pod, metadata: {name: a}}' 'child: {kind: Pod}' \
  'child: {apiVersion: v1, kind: Pod, metadata: {nome: a}}' 'child: {apiVersion: v1, kind: Pod, metadata: {labels: 1}}' \
  'from: {git: a}' 'from: {git: a, oci: b}'; do
  create "spec: {replicas: 1, $fields}"
done

kubectl create -f - <<<'{apiVersion: example.com/v1, kind: Widget, metadata: {name: old}, spec: {replicas: 1, host: abcdefgh, class: a}}'
widgets 3
for _ in $(seq 100); do # an API server takes a moment to use a new schema
  [[ $(create 'spec: {replicas: 1, host: abcd}') == refused* ]] && break
  sleep 0.1
done
patch '{"replicas": 2}'
patch '{"host": "abcdefg"}'
patch '{"class": "b"}'
patch '{"replicas": 9}'
patch '{"host": "abc"}'
kubectl delete crd widgets.example.com >/dev/null
