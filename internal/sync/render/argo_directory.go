package render

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file reads an Application's folder of YAML, JSON and Jsonnet.

const (
	skipFileMark = "+argocd:skip-file-rendering"
	// maxWalked bounds the entries that one walk looks at.
	maxWalked = 200_000
)

var manifestName = regexp.MustCompile(`\.(yaml|yml|json|jsonnet)$`)

func (s *argoSource) renderDirectory() error {
	options, folder := s.Directory, s.root
	isWanted := func(name string) bool {
		return (options.DisableExtensionFilter || manifestName.MatchString(name)) &&
			(options.Include == "" || app.MatchGlob(options.Include, name)) && (options.Exclude == "" || !app.MatchGlob(options.Exclude, name))
	}
	names, _, err := s.walk(folder, isWanted, func(string) bool { return options.Recurse })
	if err != nil {
		return err
	}
	var reads []fileQuery
	for _, name := range names {
		reads = append(reads, fileQuery{readFile, path.Join(folder, name)})
	}
	s.daemon.prefetch(reads...)
	for _, q := range reads {
		committed, err := s.daemon.Read(q.Path)
		switch {
		case err != nil, bytes.Contains(manifest.Decode(committed), []byte(skipFileMark)):
		case path.Ext(q.Path) == ".jsonnet":
			err = s.evaluate(folder, q.Path)
		default:
			err = s.addManifests(q.Path, committed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walk returns the wanted files below a folder, and the folders that it was to enter, by their paths from there.
// Like Argo CD, it follows no link to a folder.
func (b *build) walk(top string, isWanted, enter func(name string) bool) (files, folders []string, err error) {
	seen := 0
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		folder := fromTop(top, queue[0])
		names, err := b.daemon.List(folder)
		if err != nil {
			return nil, nil, err
		}
		seen += len(names)
		if seen > maxWalked {
			return nil, nil, b.refuseLargeWalk(top)
		}
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !isWanted(path.Join(queue[0], name)) && !enter(path.Join(queue[0], name))
		})
		stats := []fileQuery{{statFile, folder}}
		for _, name := range names {
			stats = append(stats, fileQuery{statFile, path.Join(folder, name)})
		}
		b.daemon.prefetch(stats...)
		for _, name := range names {
			entry, relative := path.Join(folder, name), path.Join(queue[0], name)
			switch exists, isFolder := b.daemon.Stat(entry); {
			case exists && !isFolder && isWanted(relative):
				files = append(files, relative)
			case isFolder && enter(relative) && b.daemon.Resolve(entry) == path.Join(b.daemon.Resolve(folder), name):
				folders, queue = append(folders, relative), append(queue, relative)
			}
		}
	}
	return files, folders, nil
}

func (b *build) refuseLargeWalk(top string) error {
	return b.refuse(top, 0, tooLargeToWalk)
}

var tooLargeToWalk = fmt.Sprintf("has more than the limit of %d files and folders; name a smaller folder", maxWalked)

func (s *argoSource) addManifests(file string, committed []byte) error {
	content, err := s.actual(file, committed, asYAML)
	if err != nil || isUnrelated(file, manifest.Decode(content)) {
		return err
	}
	s.files[file] = string(content)
	if bytes.Equal(content, committed) {
		s.Verbatim[file] = true
	}
	return nil
}

// isUnrelated reports whether a file is one that Argo CD passes over although it can't be read, such as a template.
// One that looks more like a manifest is refused, since to pass it over would prune its objects.
func isUnrelated(file string, text []byte) bool {
	marks := 0
	for _, mark := range []string{"apiVersion", "kind", "metadata"} {
		if bytes.Contains(text, []byte(mark)) {
			marks++
		}
	}
	return marks < 2 && path.Ext(file) != ".json" && len(manifest.Parse("", text).Problems) > 0
}

// evaluate adds the objects of a Jsonnet file. Its libraries are named from the top of the repository.
func (s *argoSource) evaluate(folder, file string) error {
	settings := config.Jsonnet{Libs: []string{folder}}
	for i, lib := range s.Directory.Jsonnet.Libs {
		lib = strings.TrimLeft(lib, "/")
		if !s.isInside(s.fetched.Path, lib) && lib != "" {
			return s.refuseField(fmt.Sprintf("directory.jsonnet.libs[%d]", i), "is outside the repository; name a folder from its top")
		}
		settings.Libs = append(settings.Libs, path.Join(s.fetched.Path, lib))
	}
	settings.ExtVars, settings.ExtCode = s.variables(s.Directory.Jsonnet.ExtVars)
	settings.TLAs, settings.TLACode = s.variables(s.Directory.Jsonnet.TLAs)
	// What a plan can't read of one file says nothing of the others.
	files, opaque, warnings := s.files, s.Opaque, s.Warnings
	s.Tool, s.root, s.files, s.Opaque, s.Warnings = source.Jsonnet, file, map[string]string{}, map[string]bool{}, map[string]string{}
	err := s.jsonnet(settings)
	maps.Copy(s.files, files)
	maps.Copy(s.Opaque, opaque)
	maps.Copy(s.Warnings, warnings)
	return err
}

func (s *argoSource) variables(given []app.JsonnetVariable) (texts, code map[string]string) {
	texts, code = map[string]string{}, map[string]string{}
	for _, v := range given {
		if v.Code {
			code[v.Name] = s.expand(v.Value)
		} else {
			texts[v.Name] = s.expand(v.Value)
		}
	}
	return texts, code
}
