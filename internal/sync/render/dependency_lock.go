package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// lockIsCurrent reports whether a chart's lock was made from the dependencies that it lists now.
// Helm's own check is internal to it. The digest is of both lists as JSON or, from Helm 2, of the chart's alone.
func lockIsCurrent(c *chart.Chart) bool {
	listed, locked := c.Metadata.Dependencies, c.Lock.Dependencies
	if len(listed) != len(locked) {
		return false
	}
	withURLs := make([]*chart.Dependency, len(listed))
	for i, dependency := range listed {
		if locked[i] == nil {
			return false
		}
		withURLs[i] = new(*dependency)
		if isRepositoryName(dependency.Repository) { // Helm puts the URL in its place first
			withURLs[i].Repository = locked[i].Repository
		}
	}
	return c.Lock.Digest == digestOfJSON([2][]*chart.Dependency{withURLs, locked}) ||
		c.Metadata.APIVersion == chart.APIVersionV1 && c.Lock.Digest == digestOfJSON(map[string][]*chart.Dependency{"dependencies": listed})
}

func digestOfJSON(value any) string {
	text, _ := json.Marshal(value) // it was read from YAML
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// isRepositoryName reports whether a dependency's repository is a name that `helm repo add` gave, on some machine.
func isRepositoryName(repository string) bool {
	return strings.HasPrefix(repository, "@") || strings.HasPrefix(repository, "alias:")
}
