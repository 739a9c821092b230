package sync

import (
	"context"
	"slices"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// parsedFile is a file as a plan has read it. A plan reads an app several times: while it waits for
// another, and again to print it. A daemon keeps none, since they would double its memory.
type parsedFile struct {
	manifest.File
	release object.Release
}

// parseFiles is manifest.LoadFor, which a plan is spared for the files that it has read.
func (l loader) parseFiles(ctx context.Context, files []source.File) ([]manifest.File, error) {
	a, release, options := l.app, l.release(), l.app.source.engine.options
	if !options.Preview {
		return manifest.LoadFor(ctx, release, l.snapshot, files, options.Open, l.options.progress.Step)
	}
	// A rendered file's hash covers what parsing takes from its rendering, such as the namespace. See source.Memory.
	unread := slices.DeleteFunc(slices.Clone(files), func(file source.File) bool {
		known, ok := a.parsed[file.Path]
		return ok && known.Hash == file.Hash && known.release == release
	})
	read, err := manifest.LoadFor(ctx, release, l.snapshot, unread, options.Open, l.options.progress.Step)
	if err != nil {
		return nil, err
	}
	if a.parsed == nil {
		a.parsed = map[string]parsedFile{}
	}
	for _, file := range read {
		a.parsed[file.Path] = parsedFile{file, release}
	}
	all := make([]manifest.File, len(files))
	for i, file := range files {
		all[i] = a.parsed[file.Path].File
		all[i].Manifests = slices.Clone(all[i].Manifests) // adapt changes them
	}
	return all, nil
}
