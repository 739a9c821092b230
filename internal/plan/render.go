package plan

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/sync"
	"syncd/internal/sync/sops"
)

// Render writes the objects of every app that a daemon would take, as one YAML stream in the order of apps and keys.
// It returns how the source stood then, with the errors of the other apps. It decrypts nothing.
func Render(ctx context.Context, setup Setup, source config.Source, out io.Writer) (api.SourceStatus, error) {
	concealer := sops.NewConcealer()
	run := newRehearser(setup, concealer)
	defer run.close()
	// Only applying them finds all that refuses an app, such as an object that two apps declare.
	status, _, err := run.land(ctx, source)
	if err != nil {
		return status, err
	}
	if status.Objects == 0 && len(status.Errors) == 0 {
		status.Errors = []api.Notice{run.reporter.NoObjects(status)}
	}
	declared, err := run.engine.Declare(ctx, source.Name)
	if err != nil {
		return status, err
	}
	for _, file := range slices.Sorted(maps.Keys(concealer.Opened())) {
		status.Warnings = append(status.Warnings, api.Notice{File: file, Message: "is not decrypted: its encrypted text is hidden, a number reads 1 and a boolean true"})
	}
	for _, a := range slices.Concat(run.apps(api.Suspended), run.apps(api.Skipped), run.apps(api.Waiting)) {
		status.Warnings = append(status.Warnings, api.Notice{App: a.Name, Message: string(a.State) + ": " + a.WaitingFor})
	}
	status.Warnings = append(status.Warnings, status.NotActedOn...)
	slices.SortFunc(declared, func(a, b sync.Declared) int { return cmp.Compare(a.App.Name(), b.App.Name()) })
	var manifests []placed
	for _, d := range declared {
		if run.engine.View().Store.App(d.App).Rejected != nil {
			continue
		} else if len(d.Problems) > 0 { // a directory was edited meanwhile
			status.Errors = append(status.Errors, api.Notices(d.Problems)...)
			continue
		}
		slices.SortFunc(d.Manifests, func(a, b object.Manifest) int { return a.Key.Compare(b.Key) })
		for _, hook := range d.Hooks {
			d.Manifests = append(d.Manifests, hook.AsDeclared())
		}
		for i := range d.Manifests {
			manifests = append(manifests, placed{d.App, &d.Manifests[i]})
		}
	}
	run.stopProgress()
	return status, write(out, manifests)
}

// placed is a manifest with its app.
type placed struct {
	app app.ID
	*object.Manifest
}

// write makes the YAML on every core, a batch at a time.
func write(out io.Writer, manifests []placed) error {
	for batch := range slices.Chunk(manifests, 1024) {
		texts := make([][]byte, len(batch))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, m := range batch {
			group.Go(func() (err error) { texts[i], err = m.document(); return err })
		}
		err := group.Wait()
		if err == nil {
			_, err = out.Write(slices.Concat(texts...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m placed) document() ([]byte, error) {
	encrypted := object.HiddenValues(object.LongestFirst(slices.Concat(m.Decrypted, sops.Placeholder.FindAllString(string(m.JSON), -1))))
	text, err := yaml.Marshal(encrypted.Mask(m.Key, m.Tree()))
	if err != nil {
		return nil, fmt.Errorf("%s: %s can't be printed: %w", m.File, m.Key, err)
	}
	return fmt.Appendf(nil, "---\n# app %s, file %s\n%s", commented(m.app.Name()), commented(m.File), text), nil
}

// commented quotes a name if it holds what YAML may take for the end of a comment.
func commented(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
