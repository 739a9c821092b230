package object

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestWantedPods(t *testing.T) {
	const job = "{apiVersion: batch/v1, kind: Job, "
	for text, want := range map[string]struct{ wanted, created int }{
		"{apiVersion: apps/v1, kind: Deployment}":                                     {1, 1},
		"{apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 0}}":                {0, 0},
		"{apiVersion: v1, kind: ReplicationController, spec: {replicas: 2}}":          {2, 2},
		"{apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 3}}":               {3, 3},
		"{apiVersion: apps/v1, kind: DaemonSet, status: {desiredNumberScheduled: 4}}": {4, 4},
		"{apiVersion: apps/v1, kind: DaemonSet}":                                      {0, 0},
		"{apiVersion: v1, kind: Pod}":                                                 {1, 0},
		"{apiVersion: batch/v1, kind: CronJob}":                                       {0, 0},
		"{apiVersion: example.com/v1, kind: Deployment, spec: {replicas: 2}}":         {0, 0},

		job + "spec: {parallelism: 3}}":                                         {3, 3},
		job + "spec: {parallelism: 3}, status: {succeeded: 1, active: 2}}":      {2, 2},
		job + "spec: {parallelism: 3, completions: 5}, status: {succeeded: 4}}": {1, 1},
		job + "spec: {suspend: true}}":                                          {0, 0},
		job + "status: {conditions: [{type: Failed, status: 'True'}]}}":         {0, 0},
	} {
		var tree Tree
		if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatal(err)
		}
		typed, problems := FromTree(tree)
		if problems != nil {
			t.Fatal(problems)
		}
		if wanted, created := WantedPods(typed), Replicas(typed); wanted != want.wanted || created != want.created {
			t.Errorf("%s: wants %d and creates %d, not %+v", text, wanted, created, want)
		}
	}
}
