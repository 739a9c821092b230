package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/sync/source"
)

// Flux builds from an artifact: a repository less what it ignores, or files that were copied together. This file
// has a build see such an artifact in place of the source. Nothing is copied: a path is traced to its real file
// when it is asked for, so that the rendering depends only on what it reads.

// artifact is a tree of files. Its root is the empty path.
type artifact interface {
	find(name string) artifactEntry
	// list returns the sorted names in a folder. It may include some that find doesn't find.
	list(folder string) []string
	// needs returns what find is about to ask the daemon, and with read set what reading will.
	needs(name string, read bool) []fileQuery
}

// artifactEntry is the zero value if nothing is there.
type artifactEntry struct {
	folder bool
	isLink bool
	// files has the real file. If there are several, they are merged in order.
	files []string
}

func (e artifactEntry) exists() bool { return e.folder || e.files != nil }

// originFiles is the source itself, or a fetched input.
type originFiles struct {
	daemon *daemon
	top    string
}

func (o originFiles) find(name string) artifactEntry {
	file := path.Join(o.top, name)
	reply, err := o.daemon.queryReal(statFile, file)
	if err != nil {
		return artifactEntry{}
	}
	entry := artifactEntry{folder: reply.Folder}
	if reply.Resolved != file && name != "" {
		parent, _ := o.daemon.queryReal(statFile, parentOf(file)) // it exists
		entry.isLink = reply.Resolved != path.Join(parent.Resolved, path.Base(file))
	}
	if !entry.folder {
		entry.files = []string{file}
	}
	return entry
}

func (o originFiles) list(folder string) []string {
	reply, _ := o.daemon.queryReal(listFolder, path.Join(o.top, folder)) // the daemon refuses the rendering for a folder that it can't read
	return reply.Names
}

func (o originFiles) needs(name string, read bool) []fileQuery {
	file := path.Join(o.top, name)
	if read {
		return []fileQuery{{statFile, file}, {readFile, file}}
	}
	return []fileQuery{{statFile, file}}
}

// parentOf is path.Dir for paths whose root is empty.
func parentOf(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// below returns the rest of a path that is a folder's own, or inside it.
func below(folder, name string) (rest string, ok bool) {
	if folder == "" || name == folder {
		return name[len(folder):], true
	}
	return strings.CutPrefix(name, folder+"/")
}

// membersOf returns the names of what a folder has. Flux puts no symbolic link into an artifact.
func (d *daemon) membersOf(a artifact, folder string) []string {
	names := a.list(folder)
	var queries []fileQuery
	for _, name := range names {
		queries = append(queries, a.needs(path.Join(folder, name), false)...)
	}
	d.prefetchReal(queries)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		entry := a.find(path.Join(folder, name))
		return !entry.exists() || entry.isLink
	})
}

// openArtifact fetches the origins of one of Flux's sources.
func (b *build) openArtifact(described app.FluxArtifact) (artifact, error) {
	var files artifact
	if !described.Generated {
		reply, err := b.open(described.Origin)
		if err != nil {
			return nil, err
		}
		files = originFiles{b.daemon, reply.Path}
	}
	if described.Only != nil {
		sparse := &copiedFiles{daemon: b.daemon}
		for _, folder := range described.Only {
			sparse.copies = append(sparse.copies, copied{source: files, from: folder, to: folder})
		}
		files = sparse
	}
	if described.Generated || described.Copies != nil {
		var err error
		files, err = b.copyFiles(files, described)
		if err != nil {
			return nil, err
		}
	}
	return newUnignoredFiles(b.daemon, files, described), nil
}

// inArtifact reports whether a path is the artifact's. What a build fetches for itself lies beside it.
func (d *daemon) inArtifact(name string) bool { return d.artifact != nil && d.inputOf(name) == "" }

// queryArtifact answers as the daemon would if the artifact were the source.
func (d *daemon) queryArtifact(verb fileVerb, name string) (reply fileReply, err error) {
	reply.Resolved = name
	if name == ".." || strings.HasPrefix(name, "../") {
		return reply, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	name = app.FluxPath(name)
	entry := d.artifact.find(name)
	reply.Folder = entry.folder
	switch {
	case !entry.exists():
		err = fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case verb == listFolder:
		reply.Names = d.membersOf(d.artifact, name)
	case verb == readFile && entry.folder:
		err = fmt.Errorf("%s is a folder", name)
	case verb == readFile:
		reply.Content, err = d.readEntry(entry)
	}
	return reply, err
}

func (d *daemon) readEntry(entry artifactEntry) ([]byte, error) {
	merged := map[string]any{}
	for _, file := range entry.files {
		reply, err := d.queryReal(readFile, file)
		if err != nil || len(entry.files) == 1 {
			return reply.Content, err
		}
		layer, err := loader.LoadValues(bytes.NewReader(reply.Content))
		if err != nil { // its text may quote the file
			return nil, &source.ContentError{Path: file, Reason: "an ArtifactGenerator merges this file, but it is not a YAML map"}
		}
		merged = loader.MergeMaps(merged, layer)
	}
	return yaml.Marshal(merged)
}

// realPath returns the file of the repository that a path of the artifact stands for.
func (d *daemon) realPath(name string) string {
	if !d.inArtifact(name) {
		return name
	}
	if files := d.artifact.find(app.FluxPath(name)).files; files != nil {
		return files[len(files)-1]
	}
	if parent := parentOf(name); parent != "" && !d.artifact.find(parent).folder { // it is in a chart's archive
		return path.Join(d.realPath(parent), path.Base(name))
	}
	return name
}

// nameRealFiles has the build's output and its refusal name real files.
func (b *build) nameRealFiles(err error) error {
	if b.daemon.artifact == nil {
		return err
	}
	if refusal, ok := errors.AsType[*source.ContentError](err); ok && refusal.Path != "" {
		renamed := *refusal
		renamed.Path = b.daemon.realPath(refusal.Path)
		return &renamed
	}
	files, warnings, opaque := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		file := b.daemon.realPath(name)
		if files[file] != "" { // it was copied to two places
			files[file] += "\n"
		}
		files[file] += b.files[name]
		if b.Warnings[name] != "" {
			warnings[file] = b.Warnings[name]
		}
		if b.Opaque[name] {
			opaque[file] = true
		}
	}
	b.files, b.Warnings, b.Opaque = files, warnings, opaque
	for i := range b.Regenerated {
		b.Regenerated[i].File = b.daemon.realPath(b.Regenerated[i].File)
	}
	return err
}
