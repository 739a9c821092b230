package plan

import (
	"fmt"
	"testing"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
)

func TestWhichWorkloadsKeepTheirPodsWhenTheTemplateChanges(t *testing.T) {
	for _, tt := range []struct {
		kind, spec string
		keeps      bool
	}{
		{"Deployment", "", false}, {"Deployment", "paused: true", true}, {"ReplicaSet", "", true},
		{"StatefulSet", "", false}, {"StatefulSet", "updateStrategy: {type: OnDelete}", true},
		{"StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 2}}", true},
		{"DaemonSet", "", false}, {"DaemonSet", "updateStrategy: {type: OnDelete}", true},
	} {
		workload := func(value string) object.Typed {
			file := manifest.Parse("a.yaml", fmt.Appendf(nil, `{apiVersion: apps/v1, kind: %s, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, env: [{name: A, value: %s}]}]}}, %s}}`, tt.kind, value, tt.spec))
			if file.Problems != nil {
				t.Fatal(file.Problems)
			}
			return file.Manifests[0].Object.Decode()
		}
		if got := keepsPods(workload("old"), workload("new")); got != tt.keeps {
			t.Errorf("%s with %q: got %t", tt.kind, tt.spec, got)
		}
	}
}
