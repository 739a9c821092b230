package render

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"syncd/internal/app"
)

// This file has the git generator of an ApplicationSet.

func (s *applicationSet) git(field string, g *app.GitGenerator) ([]parameters, error) {
	var origin app.Origin
	if !s.recipe.Self.Is(g.RepoURL, g.Revision) {
		origin = app.Origin{Kind: app.FromGit, URL: g.RepoURL, Field: field + ".repoURL", Login: app.LoginFor(s.recipe.Logins, g.RepoURL, s.recipe.Project)}
		origin.Login.CA = s.recipe.Authorities[app.HostName(g.RepoURL)]
		if g.Revision != "HEAD" {
			origin.Version = g.Revision
		}
	}
	repository, err := s.open(origin)
	if err != nil {
		return nil, err
	}
	if len(g.Directories) > 0 {
		return s.gitFolders(field, g, repository.Path)
	}
	return s.gitFiles(field, g, repository.Path)
}

// chosenBy reports whether a pattern includes a path, and none excludes it.
func chosenBy(patterns []app.PathPattern, name string, matches func(pattern, name string) bool) (chosen bool) {
	for _, pattern := range patterns {
		if !matches(pattern.Path, name) {
			continue
		}
		if pattern.Exclude {
			return false
		}
		chosen = true
	}
	return chosen
}

func matchesPath(pattern, name string) bool {
	matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing, as in Argo CD
	return matches
}

func (s *applicationSet) gitFolders(field string, g *app.GitGenerator, top string) (sets []parameters, err error) {
	mayLeadToOne := func(folder string) bool {
		depth := strings.Count(folder, "/") + 1
		return !strings.HasPrefix(path.Base(folder), ".") && slices.ContainsFunc(g.Directories, func(p app.PathPattern) bool {
			parts := strings.Split(p.Path, "/")
			return !p.Exclude && len(parts) >= depth && matchesPath(strings.Join(parts[:depth], "/"), folder)
		})
	}
	_, folders, err := s.walk(top, func(string) bool { return false }, mayLeadToOne)
	for _, folder := range folders {
		if err == nil && chosenBy(g.Directories, folder, matchesPath) {
			set := parameters{}
			s.addPath(set, g.PathParamPrefix, folder, "")
			sets, err = append(sets, set), s.addValues(field, set, g.Values)
		}
	}
	return sets, err
}

func (s *applicationSet) gitFiles(field string, g *app.GitGenerator, top string) (sets []parameters, err error) {
	var starts []string // what is before the first wildcard of each pattern
	for i, p := range g.Files {
		if !filepath.IsLocal(p.Path) {
			return nil, s.refusePointer(fmt.Sprintf("%s.files[%d].path", field, i), "is not inside the repository; name it from the top, without a leading slash")
		}
		if pattern := fromTop("", p.Path); !p.Exclude {
			starts = append(starts, pattern[:strings.IndexAny(pattern+"*", `*?[{\`)])
		}
	}
	mayLeadToOne := func(folder string) bool {
		return slices.ContainsFunc(starts, func(start string) bool {
			return strings.HasPrefix(folder+"/", start) || strings.HasPrefix(start, folder+"/")
		})
	}
	names, _, err := s.walk(top, func(name string) bool { return chosenBy(g.Files, name, s.matchesFile) }, mayLeadToOne)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var reads []fileQuery
	for _, name := range names {
		reads = append(reads, fileQuery{readFile, path.Join(top, name)})
	}
	s.daemon.prefetch(reads...)
	for _, name := range names {
		found, err := s.mapsIn(path.Join(top, name))
		if err != nil {
			return nil, err
		}
		for _, members := range found {
			set := parameters{}
			s.put(set, "", members)
			s.addPath(set, g.PathParamPrefix, path.Dir(name), path.Base(name))
			err = s.addValues(field, set, g.Values)
			if err != nil {
				return nil, err
			}
			sets = append(sets, set)
		}
	}
	return sets, nil
}

// matchesFile matches as `git ls-files` does, unless Argo CD is set otherwise: a * crosses slashes, and a folder stands for all in it.
func (s *applicationSet) matchesFile(pattern, name string) bool {
	pattern = path.Clean(pattern)
	if s.recipe.NewFileGlobs {
		return doublestar.MatchUnvalidated(pattern, name)
	}
	asOneName := strings.NewReplacer("/", "\x00", "[!", "[^")
	return pattern == "." || strings.HasPrefix(name, pattern+"/") || matchesPath(asOneName.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
}

// mapsIn reads a file that holds a map, or a list of them.
func (s *applicationSet) mapsIn(file string) ([]parameters, error) {
	content, err := s.read(file, asYAML)
	if err != nil || s.Opaque[file] {
		return nil, err
	}
	one, err := fromYAML[parameters](string(content))
	if err == nil {
		return []parameters{one}, nil
	}
	several, err := fromYAML[[]parameters](string(content))
	if err == nil {
		return several, nil
	}
	_, err = s.screen(file, content) // it knows the line
	if err != nil {
		return nil, err
	}
	return nil, s.refuse(file, 0, "a git generator reads this file, and it is neither a map nor a list of maps; correct it, or exclude it there")
}

// addPath adds the parameters that describe a folder and, if one is given, a file in it.
func (s *applicationSet) addPath(set parameters, prefix, folder, file string) {
	about, segments := parameters{"basename": path.Base(folder), "basenameNormalized": normalizeName(path.Base(folder))}, strings.Split(folder, "/")
	if file != "" {
		about["filename"], about["filenameNormalized"] = file, normalizeName(file)
	}
	if s.recipe.GoTemplate {
		about["path"], about["segments"] = folder, segments
		s.put(set, prefix, parameters{"path": about})
		return
	}
	name := strings.TrimPrefix(prefix+".path", ".")
	s.put(set, name, about)
	set[name] = folder
	for i, segment := range segments {
		set[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
}
