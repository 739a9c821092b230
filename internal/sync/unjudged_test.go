package sync_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/plan"
	"syncd/internal/state"
	"syncd/internal/target/embedded"
)

const soundTemplate = `template: {metadata: {labels: {a: b}}, spec: {volumes: [{name: v, configMap: {name: c}}], containers: [{name: a, image: a,
  ports: [{containerPort: 80}], volumeMounts: [{name: v, mountPath: /v}], envFrom: [{configMapRef: {name: c}}], env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
  {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: "1"}}}]}]}}`

// A plan for a newer release runs the controllers on objects that syncd's rules would have refused.
func TestAPlanSurvivesWhatItLeavesUnjudged(t *testing.T) {
	t.Parallel()
	const selecting = "replicas: 1, selector: {matchLabels: {a: b}}, " + soundTemplate
	const config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n---\n"
	tried := 0
	var plans errgroup.Group // each mostly waits for its folders to be still
	plans.SetLimit(16)
	for _, text := range []string{
		"{apiVersion: apps/v1, kind: Deployment, spec: {progressDeadlineSeconds: 9, revisionHistoryLimit: 1, strategy: {type: RollingUpdate}, " + selecting + "}}",
		"{apiVersion: apps/v1, kind: StatefulSet, spec: {ordinals: {start: 1}, volumeClaimTemplates: [{metadata: {name: d}}], selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}",
		"{apiVersion: v1, kind: Service, spec: {type: NodePort, clusterIP: 10.96.0.9, selector: {a: b}, ports: [{port: 80, nodePort: 30080, protocol: TCP}]}}",
		"{apiVersion: batch/v1, kind: CronJob, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}",
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, scope: Cluster, names: {kind: A, plural: as}, versions: [{name: v1, served: true, storage: true}]}}",
	} {
		var tree object.Tree
		if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatal(err)
		}
		if tree["metadata"] = (object.Tree{"name": "a"}); tree["kind"] == object.CRD.Kind {
			tree["metadata"] = object.Tree{"name": "as.example.com"}
		}
		sound, _ := json.Marshal(tree)
		eachDamage(tree, func() {
			damaged, _ := json.Marshal(tree)
			if m, _, _ := object.AnyRelease.NewManifest(object.Manifest{JSON: damaged}.Tree()); len(m.Unjudged) > 0 {
				tried++
				plans.Go(func() error {
					planForNewer(t, config+string(sound), config+string(damaged))
					planForNewer(t, config, config+string(damaged))
					return nil
				})
			}
		})
	}
	if _ = plans.Wait(); tried < 50 {
		t.Errorf("only %d objects were left unjudged", tried)
	}
}

// eachDamage calls try with each member below a value removed, and then set to something odd.
func eachDamage(value any, try func()) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachDamage(item, try)
		}
	case object.Tree:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			sound := value[name]
			for _, odd := range []any{nil, -1, "v9", "batch/v9", "apiextensions.k8s.io/v9", "0", object.Tree{"future": 1}} {
				if text, _ := odd.(string); name == "apiVersion" || !strings.Contains(text, "/") {
					value[name] = odd
					try()
				}
			}
			value[name] = sound
			eachDamage(sound, try)
		}
	}
}

func planForNewer(t *testing.T, base, head string) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%v\n%s", cause, head)
		}
	}()
	var sources [2]config.Source
	for i, content := range []string{base, head} {
		sources[i] = config.Source{Name: "default", URL: t.TempDir()}
		if err := os.WriteFile(filepath.Join(sources[i].URL, "a.yaml"), []byte(content), 0o600); err != nil {
			panic(err)
		}
	}
	store := state.InMemory()
	_ = store.Write(func(txn *state.WriteTxn) error { txn.SetRelease("1.40"); return nil })
	target, _ := embedded.New(store)
	target.Preview = true
	rehearsal, err := plan.Rehearse(t.Context(), plan.Setup{Settings: *settingsFor("", t.TempDir()), Target: target}, &sources[0], sources[1])
	if err != nil {
		panic(err)
	}
	if report := plan.New(rehearsal, true); len(report.Warnings)+len(report.Errors)+report.OldWarnings == 0 {
		panic(fmt.Sprint("the plan does not say what it left unchecked: ", report.Text(false)))
	}
}
