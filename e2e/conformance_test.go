//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestScenariosAgreeWithKubernetes(t *testing.T) {
	binary, err := binary()
	if err != nil {
		t.Fatal(err)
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
