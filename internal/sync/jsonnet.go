package sync

import (
	"context"
	"slices"
	"strings"

	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// loadFiles parses files, and returns them in path order. The output of a Jsonnet file is parsed as the rendering that it is.
func (l loader) loadFiles(ctx context.Context, files []source.File) ([]manifest.File, error) {
	load := func(snapshot *source.Snapshot, files ...source.File) ([]manifest.File, error) {
		return manifest.LoadFor(ctx, l.view.Store.Release(), snapshot, files, l.app.source.engine.options.Open, l.options.progress.Step)
	}
	isEvaluated := func(file source.File) bool { return l.snapshot.OutputOf(file.Path) != nil }
	if !slices.ContainsFunc(files, isEvaluated) {
		return load(l.snapshot, files...)
	}
	loaded, err := load(l.snapshot, slices.DeleteFunc(slices.Clone(files), isEvaluated)...)
	if err != nil {
		return nil, err
	}
	objects, bytes := 0, 0
	for _, file := range files {
		if !isEvaluated(file) {
			continue
		}
		output, err := load(l.snapshot.OutputOf(file.Path), file)
		if err != nil {
			return nil, err
		}
		loaded, objects, bytes = append(loaded, output...), objects+len(output[0].Manifests), bytes+output[0].Bytes
		if excess, past := exceeds(objects, bytes); past {
			return nil, excess
		}
	}
	slices.SortFunc(loaded, func(a, b manifest.File) int { return strings.Compare(a.Path, b.Path) })
	return loaded, nil
}
