package object

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// report gathers the problems of one object.
type report struct {
	problems Problems
}

// nameRule says what is wrong with a name, or nothing.
type nameRule func(name string) string

func (r *report) add(at *field.Path, format string, args ...any) {
	r.problems = append(r.problems, Problem{Field: at.String(), Message: fmt.Sprintf(format, args...)})
}

// about names the object in each problem and puts them in the order of their
// fields, since maps are walked in no order.
func (ps Problems) about(key Key) Problems {
	for i := range ps {
		ps[i].Object = strings.TrimSpace(key.String())
	}
	slices.SortStableFunc(ps, func(a, b Problem) int { return strings.Compare(a.Field, b.Field) })
	return ps
}
