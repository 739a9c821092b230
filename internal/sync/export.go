package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/patch"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// Export is the way from drift and overrides back into git.
type Export struct {
	// Patch is a diff against the source's newest revision, for git apply.
	Patch  string `json:"patch"`
	Source string `json:"source,omitempty"`
	// Left says what the patch leaves out, and why.
	Left []string `json:"left"`
}

// Export returns the patch that makes a source declare the selected drift.
func (e *Engine) Export(ctx context.Context, s Selection) (Export, error) {
	view, export := e.View(), Export{Left: []string{}}
	drift, err := e.Drift(s, "")
	if err != nil {
		return export, err
	}
	for _, o := range e.report(view).overrides {
		if o.SourceName == "" && s.Field == "" && s.picks("", o.Reference, "", o.ID) {
			export.Left = append(export.Left, o.Key().String()+": no source declares it")
		}
	}
	edits := map[string]map[object.Key][]patch.Edit{}
	for _, d := range drift {
		if export.Source != "" && export.Source != d.SourceName {
			return export, invalid("source", "is required, since the drift is in several")
		}
		export.Source = d.SourceName
		if d.Key().Is(object.Secret) {
			export.Left = append(export.Left, d.Key().String()+": a patch would show a Secret's values")
			continue
		}
		if edits[d.File] == nil {
			edits[d.File] = map[object.Key][]patch.Edit{}
		}
		value, after := reconcile.LiveValue(view.Store.Get(d.Key()), d.path)
		edits[d.File][d.Key()] = append(edits[d.File][d.Key()], patch.Edit{Path: d.path, Value: value, After: after})
	}
	export.Left = slices.Compact(export.Left)
	if len(edits) == 0 {
		return export, nil
	}

	l, err := e.loop(export.Source)
	if err != nil {
		return export, err
	}
	if known, _ := state.Sources.Get(view.Store, export.Source); known.Pin != nil {
		export.Left = append(export.Left, "the rollback: a commit of this patch waits behind it, unless it changes a field that was rolled back")
	}
	l.reading.Lock()
	defer l.reading.Unlock()
	snapshot, err := l.source.Snapshot(ctx)
	if err != nil {
		return export, fmt.Errorf("reading source %s: %w", export.Source, err)
	}
	files, _ := snapshot.Changes(nil)
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		if at := slices.IndexFunc(files, func(file source.File) bool { return file.Path == path }); at < 0 {
			export.Left = append(export.Left, path+": the source's newest revision doesn't have this file")
		} else if err := export.add(snapshot, files[at], edits[path]); err != nil {
			export.Left = append(export.Left, fmt.Sprintf("%s: %v", path, err))
		}
	}
	return export, nil
}

func (x *Export) add(snapshot *source.Snapshot, file source.File, edits map[object.Key][]patch.Edit) error {
	before, err := snapshot.Read(file)
	if err != nil {
		return err
	}
	if snapshot.Rendering != nil {
		return fmt.Errorf("its objects are rendered by %s, so syncd can't tell which line to change; make the change by hand", snapshot.Rendering.Tool)
	} else if sops.Encrypted(before) {
		return errors.New("it is encrypted; make the change with `sops edit`")
	}
	after := before
	for _, key := range slices.SortedFunc(maps.Keys(edits), object.Key.Compare) {
		if edited, err := patch.Apply(after, key, edits[key]); err != nil {
			x.Left = append(x.Left, fmt.Sprintf("%s: %v", key, err))
		} else {
			after = edited
		}
	}
	diff, err := patch.Diff(file.Path, before, after)
	x.Patch += diff
	return err
}
