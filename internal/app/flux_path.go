package app

import (
	"path"
	"regexp"
	"strings"
)

// FluxPath cleans a path within an artifact as Flux does, for which ".." at the root stays there. The root is empty.
func FluxPath(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

// FluxCapture matches the {app} of an ArtifactGenerator's "apps/{app}".
var FluxCapture = regexp.MustCompile(`\{\w+\}`)

// MatcherOfCaptures matches what a path or a name with captures stands for, and has a group for each capture.
func MatcherOfCaptures(pattern string) *regexp.Regexp {
	literals := FluxCapture.Split(pattern, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	return regexp.MustCompile("^" + strings.Join(literals, "([^/]+)") + "$")
}
