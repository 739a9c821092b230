package object

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// report gathers the problems of one object. Its checks that return a bool
// report whether the value passed.
type report struct {
	problems Problems
}

var (
	metadataPath = field.NewPath("metadata")
	specPath     = field.NewPath("spec")
)

func (r *report) add(at *field.Path, format string, args ...any) {
	if len(r.problems) <= MaxProblems {
		r.problems = append(r.problems, Problem{Field: at.String(), Message: fmt.Sprintf(format, args...)})
	}
}

func (r *report) required(at *field.Path, present bool) bool {
	if !present {
		r.add(at, "is required")
	}
	return present
}

// name checks a name that must be given.
func (r *report) name(at *field.Path, name string, rule nameRule) bool {
	return r.required(at, name != "") && r.spelling(at, name, rule)
}

func (r *report) spelling(at *field.Path, text string, rule nameRule) bool {
	fault := rule(text)
	if fault != "" {
		r.add(at, "%s %s", quoted(text), fault)
	}
	return fault == ""
}

// unique adds a name to those seen, and refuses one that is there already.
func (r *report) unique(at *field.Path, name string, seen map[string]bool) {
	if seen[name] && name != "" {
		r.add(at, "%s is used twice", quoted(name))
	}
	seen[name] = true
}

// exactlyOne checks a struct whose pointer fields are alternatives.
func (r *report) exactlyOne(at *field.Path, union any, examples string) {
	var set []string
	value := reflect.ValueOf(union).Elem()
	for name, index := range fieldsOf(value.Type()) {
		if member := value.FieldByIndex(index); member.Kind() == reflect.Pointer && !member.IsNil() {
			set = append(set, name)
		}
	}
	slices.Sort(set)
	if len(set) == 0 {
		r.add(at, "needs one of %s", examples)
	} else if len(set) > 1 {
		r.add(at, "has %s; keep only one", strings.Join(set, " and "))
	}
}

func oneOf[T ~string](r *report, at *field.Path, value T, allowed ...T) {
	if slices.Contains(allowed, value) {
		return
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	if value == "" {
		r.add(at, "is required: one of %s", strings.Join(names, ", "))
	} else {
		r.add(at, "%s is not one of %s", quoted(string(value)), strings.Join(names, ", "))
	}
}

// atLeast checks a number that may be absent.
func atLeast[T int32 | int64](r *report, at *field.Path, value *T, least T) {
	if value != nil && *value < least {
		r.add(at, "%d is less than %d", *value, least)
	}
}

// between checks a number that may be absent.
func (r *report) between(at *field.Path, value *int32, least, most int32) {
	if value != nil && (*value < least || *value > most) {
		r.add(at, "%d is not between %d and %d", *value, least, most)
	}
}

// about names the object in each problem and puts them in the order of their
// fields, since maps are walked in no order.
func (ps Problems) about(key Key) Problems {
	for i := range ps {
		ps[i].Object, ps[i].Field = printable(strings.TrimSpace(key.String())), printable(ps[i].Field)
	}
	slices.SortStableFunc(ps, func(a, b Problem) int { return strings.Compare(a.Field, b.Field) })
	return ps
}

// printable keeps a malformed name from breaking a message's line, or from sending control codes to a terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, Steers) {
		return quoted(name)
	}
	return name
}

// Steers reports whether a character can move a terminal's cursor, start a line, or reorder one.
func Steers(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
