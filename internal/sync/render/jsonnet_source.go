package render

import (
	"cmp"
	"context"
	"crypto/sha1"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"syncd/internal/config"
	"syncd/internal/sync/source"
)

// This file keeps the Jsonnet files of a plain folder evaluated. Each entry point is a Source
// of its own, and so is evaluated again only when a file that it read changes.

// jsonnetFolder is what a Source remembers of them.
type jsonnetFolder struct {
	entryPoints map[string]*Source
	// last was made of plain and outputs.
	last, plain *source.Snapshot
	outputs     map[string]*source.Snapshot
}

// libraryFolders are the names that jsonnet-bundler and Tanka use. The later one wins.
var libraryFolders = []string{"vendor", "lib"}

// withJsonnet returns a plain folder's snapshot with each entry point replaced by its output.
func (s *Source) withJsonnet(ctx context.Context, plain *source.Snapshot) (*source.Snapshot, error) {
	j, names := &s.jsonnet, slices.DeleteFunc(plain.JsonnetFiles(), s.isLibrary)
	if len(names) == 0 {
		*j = jsonnetFolder{}
		return plain, nil
	}
	entryPoints, retry := make(map[string]*Source, len(names)), s.retry.Swap(false)
	evaluated, failures := make([]*source.Snapshot, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		entryPoint := j.entryPoints[name]
		if entryPoint == nil {
			entryPoint = s.newEntryPoint(name)
		}
		entryPoints[name] = entryPoint
		entryPoint.retry.Store(retry)
		group.Go(func() error {
			evaluated[i], failures[i] = entryPoint.Snapshot(ctx)
			return nil
		})
	}
	_ = group.Wait() // the failures are kept in order, so that every poll reports the same one
	j.entryPoints = entryPoints
	err := cmp.Or(failures...)
	if err != nil {
		return nil, err
	}
	outputs, sums := make(map[string]*source.Snapshot, len(names)), plain.Revision.ID
	for i, name := range names {
		outputs[name] = evaluated[i]
		sums += evaluated[i].Revision.ID
	}
	if plain != j.plain || !maps.Equal(outputs, j.outputs) {
		revision := plain.Revision
		if !s.Git { // a directory's own hash leaves out what is only imported
			revision.ID = fmt.Sprintf("%x", sha1.Sum([]byte(sums)))
		}
		j.last, j.plain, j.outputs = plain.WithOutputs(revision, outputs), plain, outputs
	}
	return j.last, nil
}

// isLibrary reports whether a Jsonnet file is only there to be imported.
func (s *Source) isLibrary(file string) bool {
	for folder := path.Dir(file); folder != "." && len(folder) > len(s.Settings.Path); folder = path.Dir(folder) {
		if slices.Contains(libraryFolders, path.Base(folder)) || slices.Contains(s.Settings.Jsonnet.Libs, folder) {
			return true
		}
	}
	return false
}

func (s *Source) newEntryPoint(file string) *Source {
	folder, settings := s.Settings.Path, s.Settings.Jsonnet
	if !strings.HasPrefix(file, folder+"/") { // the path is empty, or names the file
		folder = ""
	}
	var usual []string
	for _, parent := range slices.Compact([]string{"", folder}) {
		for _, name := range libraryFolders {
			usual = append(usual, path.Join(parent, name))
		}
	}
	settings.Libs = slices.Concat(usual, []string{folder}, settings.Libs)
	return &Source{Files: s.Files, Settings: config.Source{Path: file, Jsonnet: settings}, Git: s.Git, Open: s.Open, entryPoint: true}
}

// any reports whether a test holds for one of the entry points.
func (j *jsonnetFolder) any(test func(*Source) bool) bool {
	for _, entryPoint := range j.entryPoints {
		if test(entryPoint) {
			return true
		}
	}
	return false
}

// JsonnetInputs returns what each entry point read, by its path.
func (s *Source) JsonnetInputs() map[string]source.Inputs {
	inputs := make(map[string]source.Inputs, len(s.jsonnet.entryPoints))
	for name, entryPoint := range s.jsonnet.entryPoints {
		inputs[name] = entryPoint.Inputs()
	}
	return inputs
}
