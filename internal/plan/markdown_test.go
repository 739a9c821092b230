package plan

import (
	"fmt"
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/state"
)

func TestMarkdownOfManyAppsFitsAComment(t *testing.T) {
	const commentLimit = 65_536
	for _, apps := range []int{1, 80, 500} {
		r := &Report{Outcome: Applies, Revision: "head", Base: "base", byApp: true}
		for i := range apps {
			name := fmt.Sprintf("helmrelease/media/app-%04d", i)
			r.Apps = append(r.Apps, App{Name: name, Outcome: Applies})
			r.NotActedOn = append(r.NotActedOn, api.Notice{App: name, Message: name + " has a field that is not acted on"})
			for n := range 1 + i%2*40 {
				change := Change{App: name, File: name + "/config.yaml"}
				change.Kind, change.Name, change.Action = "ConfigMap", fmt.Sprintf("config-%d-%d", i, n), state.Created
				r.Changes = append(r.Changes, change)
			}
		}
		text := r.Markdown()
		headings := strings.Count(text, "<summary><code>")
		switch {
		case len(text) > commentLimit:
			t.Errorf("%d apps take %d bytes", apps, len(text))
		case apps <= 80 && headings != apps:
			t.Errorf("%d of %d apps have a heading", headings, apps)
		case apps <= 80 && !strings.Contains(text, fmt.Sprintf("config-%d-0 created", apps-1)):
			t.Errorf("the last of %d apps has no details", apps)
		case apps > headings && !strings.Contains(text, fmt.Sprintf("And %d more apps", apps-headings)):
			t.Errorf("the %d apps without a heading are not counted", apps-headings)
		case !strings.Contains(text, "Not acted on"):
			t.Errorf("%d apps leave no room for what is not acted on", apps)
		}
	}
}
