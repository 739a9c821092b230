package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// appGlobs checks the patterns that select a source's apps, and returns each in one spelling.
func appGlobs(patterns []string) ([]string, error) {
	var globs []string
	for _, pattern := range patterns {
		segments := strings.Split(pattern, "/")
		switch {
		case pattern == "":
			return nil, fmt.Errorf("a pattern is empty; write one such as %q, or remove it", "apps/*")
		case path.IsAbs(pattern):
			return nil, fmt.Errorf("%q is absolute; write it from the source's path, such as \"apps/*\"", pattern)
		case slices.Contains(segments, ".."):
			return nil, fmt.Errorf("%q has \"..\"; apps lie within the source's path, so set path to a folder that holds them all", pattern)
		case strings.Contains(pattern, "**"):
			return nil, fmt.Errorf("%q has \"**\", which would match an app's own folders too; write one * for each level, such as \"teams/*/*\"", pattern)
		case path.Clean(pattern) == ".":
			return nil, fmt.Errorf("%q is the source's path itself; name folders within it, such as \"apps/*\", or remove the setting to make the path one app", pattern)
		}
		for _, segment := range segments {
			if _, err := path.Match(segment, ""); err != nil {
				return nil, fmt.Errorf("%q is not a glob; write one such as \"apps/*\", and close every [ before the next /", pattern)
			}
		}
		globs = append(globs, path.Clean(pattern))
	}
	return globs, nil
}

// checkAfter checks the sources that sources[i] waits for.
func checkAfter(sources []Source, i int) error {
	after, names := map[string][]string{}, make([]string, len(sources))
	for j, s := range sources {
		after[s.Name], names[j] = s.After, s.Name
	}
	self := sources[i].Name
	for _, name := range sources[i].After {
		if name == self {
			return fmt.Errorf("%q can't wait for itself; remove its name from the list", name)
		}
		if !slices.Contains(names, name) {
			return fmt.Errorf("no source is named %q; the sources are %s", name, strings.Join(names, ", "))
		}
	}
	// Only earlier sources are followed, so that a cycle is reported once, at its last source.
	visited := map[string]bool{}
	var cycle func(chain []string) []string
	cycle = func(chain []string) []string {
		for _, next := range after[chain[len(chain)-1]] {
			if next == self {
				return append(chain, self)
			}
			if !visited[next] && slices.Contains(names[:i], next) {
				visited[next] = true
				if found := cycle(append(chain, next)); found != nil {
					return found
				}
			}
		}
		return nil
	}
	if found := cycle([]string{self}); found != nil {
		return fmt.Errorf("these sources wait for each other: %s; remove one of them from an after list", strings.Join(found, " -> "))
	}
	return nil
}
