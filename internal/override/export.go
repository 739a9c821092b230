package override

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/sync/patch"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// Export returns the patch that makes a source declare the selected drift.
func (s *Service) Export(ctx context.Context, selection api.Selection) (api.Export, error) {
	view, x := s.engine.View(), exporting{Export: api.Export{Left: []string{}}, edits: map[app.ID]map[string]fileEdits{}}
	if err := s.reporter.CheckSelection(view, selection); err != nil {
		return x.Export, err
	}
	if err := x.collect(view, s.reporter.DriftReport(view), selection); err != nil || len(x.edits) == 0 {
		return x.Export, err
	}
	apps := slices.Sorted(maps.Keys(x.edits))
	snapshots, err := s.engine.NewestFiles(ctx, x.Source, apps)
	if err != nil {
		return x.Export, fmt.Errorf("reading source %s: %w", x.Source, err)
	}
	for _, id := range apps {
		if view.Store.App(id).Pin != nil {
			x.Left = append(x.Left, "the rollback of "+id.Label()+": a commit of this patch waits behind it, unless it changes a field that was rolled back")
		}
		x.addApp(snapshots[id], x.edits[id])
	}
	x.Patch = x.diff.String()
	return x.Export, nil
}

// exporting is one call of Export.
type exporting struct {
	api.Export
	edits map[app.ID]map[string]fileEdits // by app and file
	diff  strings.Builder
}

type fileEdits = map[object.Key][]patch.Edit

func (x *exporting) collect(view reconcile.View, all *report.DriftReport, selection api.Selection) error {
	for _, o := range all.Overrides {
		if o.SourceName == "" && selection.PicksOverride(o) {
			x.Left = append(x.Left, o.Key().String()+": no source declares it")
		}
	}
	var values *reconcile.LiveValues // of the last object, since drift is in key order
	var id app.ID
	var last object.Key
	for _, d := range all.Drift {
		if !selection.PicksDrift(d) {
			continue
		} else if x.Source != "" && x.Source != d.SourceName {
			return api.InvalidField("source", "is required, since the drift is in several")
		}
		x.Source = d.SourceName
		if d.Key().Is(object.Secret) {
			x.Left = append(x.Left, d.Key().String()+": a patch would show a Secret's values")
			continue
		}
		if d.Key() != last {
			last, id, values = d.Key(), view.Record(d.Key()).App, reconcile.ValuesOf(view.Store.Get(d.Key()))
		}
		if x.edits[id] == nil {
			x.edits[id] = map[string]fileEdits{}
		}
		if x.edits[id][d.File] == nil {
			x.edits[id][d.File] = fileEdits{}
		}
		value, after := values.At(d.Path)
		x.edits[id][d.File][d.Key()] = append(x.edits[id][d.File][d.Key()], patch.Edit{Path: d.Path, Value: value, After: after})
	}
	x.Left = slices.Compact(x.Left)
	return nil
}

func (x *exporting) addApp(snapshot *source.Snapshot, edits map[string]fileEdits) {
	listed, _ := snapshot.Changes(nil)
	files := make(map[string]source.File, len(listed))
	for _, file := range listed {
		files[file.Path] = file
	}
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		if file, ok := files[path]; !ok {
			x.Left = append(x.Left, path+": the source's newest revision doesn't have this file")
		} else if err := x.addFile(snapshot, file, edits[path]); err != nil {
			x.Left = append(x.Left, fmt.Sprintf("%s: %v", path, err))
		}
	}
}

// committedText returns a file as the source has it, and the namespace that its app gives to objects that name none.
func committedText(snapshot *source.Snapshot, file source.File) (text []byte, namespace string, err error) {
	rendering := snapshot.RenderingOf(file.Path)
	if rendering == nil {
		text, err = snapshot.Read(file)
		return text, "", err
	}
	if snapshot.Committed != nil {
		text = snapshot.Committed(file.Path)
	}
	if text == nil {
		return nil, "", fmt.Errorf("its objects are rendered by %s, so syncd can't tell which line to change; make the change by hand", rendering.Tool)
	}
	return text, rendering.Namespace, nil
}

func (x *exporting) addFile(snapshot *source.Snapshot, file source.File, edits fileEdits) error {
	before, namespace, err := committedText(snapshot, file)
	if err != nil {
		return err
	}
	if sops.Encrypted(before) {
		return errors.New("it is encrypted; make the change with `sops edit`")
	}
	after, refused := patch.ApplyAll(before, namespace, edits)
	for _, key := range slices.SortedFunc(maps.Keys(refused), object.Key.Compare) {
		x.Left = append(x.Left, fmt.Sprintf("%s: %v", key, refused[key]))
	}
	diff, err := patch.Diff(file.Path, before, after)
	x.diff.WriteString(diff)
	return err
}
