//go:build e2e

// Package e2e replays on syncd the kubectl scenarios that were recorded on Kubernetes.
package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestScenariosAgreeWithKubernetes(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "syncd")
	if out, err := exec.Command("go", "build", "-o", binary, "../cmd/syncd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	scenarios, err := filepath.Glob("scenarios/*.sh")
	if err != nil || len(scenarios) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, scenario := range scenarios {
		t.Run(strings.TrimSuffix(filepath.Base(scenario), ".sh"), func(t *testing.T) {
			t.Parallel()
			if out, err := exec.Command("bin/conformance", binary, scenario).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
