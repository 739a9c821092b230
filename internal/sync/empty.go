package sync

import (
	"fmt"
	"strings"
)

// maxPassedOver is how many files one message names.
const maxPassedOver = 10

// RequireObjects gives an error to each result whose source declares nothing. A daemon
// may wait for a first manifest, but a run that ends must not pass for a success.
func (e *Engine) RequireObjects(results []Result) {
	for i, result := range results {
		if l, err := e.loop(result.Name); err == nil && result.Objects == 0 && len(result.Errors) == 0 && result.Pause == nil {
			results[i].State, results[i].Errors = Refused, []Notice{l.noObjects(result.SourceStatus)}
		}
	}
}

// noObjects says that the applied revision is empty, and names the files that its status doesn't list as skipped.
func (l *loop) noObjects(status SourceStatus) Notice {
	l.reading.Lock()
	defer l.reading.Unlock()
	var unlisted []string
	if l.applied != nil {
		unlisted = l.applied.Unlisted()
	}
	message := "the source declares no objects; check its path, and that it holds manifests as .yaml, .yml or .json files"
	if l.applied != nil && l.applied.Rendering != nil {
		message = fmt.Sprintf("the source declares no objects, as %s renders it; check what it lists and enables", l.applied.Rendering.Tool)
	}
	if more := len(unlisted) - maxPassedOver; more > 0 {
		unlisted = append(unlisted[:maxPassedOver], fmt.Sprintf("and %d more", more))
	}
	if len(unlisted) > 0 {
		message += ". Passed over for their names: " + strings.Join(unlisted, ", ")
	}
	return Notice{File: status.Path, Message: message}
}
