package object

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Problem is an error or a warning about a file or an object. Every part but
// Message may be empty. Message never holds a Secret's value.
type Problem struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Object string `json:"object,omitempty"` // as Key.String gives it
	// Field is a path such as spec.containers[0].image, spec.containers[name=web].image or data[log.level].
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Error reads `apps/web.yaml:14: Deployment web: spec.replicas: "two" is not a number`.
func (p Problem) Error() string {
	parts := []string{Place(p.File, p.Line), p.Object, p.Field, p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// Place reads "apps/web.yaml:14". What was rendered or decrypted has a file and no line.
func Place(file string, line int) string {
	if file != "" && line > 0 {
		return file + ":" + strconv.Itoa(line)
	}
	return file
}

// Problems is everything that is wrong with one input.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Sort puts problems in the order of their files and lines.
func (ps Problems) Sort() {
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

// Refusal is a target's reason not to take one object.
type Refusal struct {
	Key     Key
	Field   string // may be empty
	Message string
}

// Problem returns the refusal as a Problem.
func (r *Refusal) Problem() Problem {
	return Problem{Object: r.Key.String(), Field: r.Field, Message: r.Message}
}

func (r *Refusal) Error() string { return r.Problem().Error() }
