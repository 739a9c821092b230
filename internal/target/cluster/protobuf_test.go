package cluster

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNewestStructsAreThoseOfGoMod(t *testing.T) {
	modules, err := os.ReadFile("../../../go.mod")
	if want := fmt.Sprintf("k8s.io/api v0.%d.", newestStructs.Minor()); err != nil || !strings.Contains(string(modules), want) {
		t.Errorf("go.mod has no %s: %v", want, err)
	}
}
