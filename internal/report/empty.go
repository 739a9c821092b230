package report

import (
	"fmt"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
)

// maxPassedOver is how many files one message names.
const maxPassedOver = 10

// RequireObjects gives an error to each result whose source declares nothing. A daemon
// may wait for a first manifest, but a run that ends must not pass for a success.
func (r *Reporter) RequireObjects(results []api.Result) {
	for i, result := range results {
		applied := len(result.Errors) == 0 || result.State == api.Refused && result.Rejected == "" && result.Revision != "" // as when it is all Jsonnet
		if result.Objects == 0 && applied && result.Pause == nil && result.WaitingFor == "" {
			results[i].State, results[i].Errors = api.Refused, []api.Notice{r.NoObjects(result.SourceStatus)}
		}
	}
}

// NoObjects says that a source's applied revision is empty, and names the files that its status doesn't list as skipped.
func (r *Reporter) NoObjects(status api.SourceStatus) api.Notice {
	if status.HasApps() && !status.IsApp {
		return api.Notice{File: status.Path, Message: "the source declares no objects; check its path, and that its apps match folders that hold manifests"}
	}
	var unlisted []string
	message := "the source declares no objects; check its path, and that it holds manifests as .yaml, .yml or .json files"
	if applied := r.engine.AppliedFiles(app.Root(status.Name)); applied != nil {
		unlisted = applied.Unlisted()
		if applied.Rendering != nil {
			message = fmt.Sprintf("the source declares no objects, as %s renders it; check what it lists and enables", applied.Rendering.Tool)
		}
	}
	if more := len(unlisted) - maxPassedOver; more > 0 {
		unlisted = append(unlisted[:maxPassedOver], fmt.Sprintf("and %d more", more))
	}
	if len(unlisted) > 0 {
		message += ". Passed over for their names: " + strings.Join(unlisted, ", ")
	}
	return api.Notice{File: status.Path, Message: message}
}
