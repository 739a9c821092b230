package object

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// decoder fills a struct from JSON values in one pass. The library decoders
// stop at the first wrong type and do not say which list element holds it.
type decoder struct {
	path     []step
	masked   bool // values are a Secret's, and stay out of messages
	items    int  // of all lists so far
	problems Problems

	root Tree
	// keepsUnknown makes a field that the struct lacks no error: its value goes into unknown, and its problem into unjudged.
	keepsUnknown bool
	unknown      []unknownField
	unjudged     Problems
}

// step is one part of a path: a struct's field, a map's key or a list's index.
// Steps become text only when there is a problem.
type step struct {
	name  string
	index int // or one of the constants below
}

const (
	fieldStep = -1
	keyStep   = -2
)

func (d *decoder) fail(format string, args ...any) { d.report(&d.problems, format, args...) }

func (d *decoder) report(to *Problems, format string, args ...any) {
	if len(*to) > MaxProblems {
		return
	}
	var path strings.Builder
	for _, s := range d.path {
		switch s.index {
		case fieldStep:
			path.WriteString("." + s.name)
		case keyStep:
			path.WriteString("[" + s.name + "]")
		default:
			path.WriteString("[" + strconv.Itoa(s.index) + "]")
		}
	}
	*to = append(*to, Problem{Field: strings.TrimPrefix(path.String(), "."), Message: fmt.Sprintf(format, args...)})
}

func (d *decoder) enter(s step) { d.path = append(d.path, s) }
func (d *decoder) leave()       { d.path = d.path[:len(d.path)-1] }

// decode stores a value that is not null.
func (d *decoder) decode(value any, into reflect.Value) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if d.scalar(value, into) {
		return
	}
	if into.Kind() == reflect.Slice {
		d.list(value, into)
		return
	}
	entries, ok := value.(map[string]any)
	switch {
	case !ok:
		d.fail("%s is not a map", d.describe(value))
	case into.Kind() == reflect.Map:
		d.entries(entries, into)
	default:
		d.fields(entries, into)
	}
}

func (d *decoder) list(value any, into reflect.Value) {
	items, ok := value.([]any)
	if !ok {
		d.fail("%s is not a list", d.describe(value))
		return
	}
	if d.items += len(items); d.items > MaxValues { // a manifest's values were counted earlier, but an API request's were not
		d.fail("%s", tooMany)
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.enter(step{index: i})
		if item == nil {
			d.fail("is empty; give it a value or remove it from the list")
		} else {
			d.decode(item, into.Index(i))
		}
		d.leave()
	}
}

func (d *decoder) entries(entries map[string]any, into reflect.Value) {
	into.Set(reflect.MakeMapWithSize(into.Type(), len(entries)))
	key, element := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	for name, value := range entries {
		if value == nil {
			continue
		}
		d.enter(step{name, keyStep})
		key.SetString(name)
		element.SetZero()
		d.decode(value, element)
		into.SetMapIndex(key, element)
		d.leave()
	}
}

func (d *decoder) fields(entries map[string]any, into reflect.Value) {
	known := fieldsOf(into.Type())
	for name, value := range entries {
		d.enter(step{name, fieldStep})
		if index, ok := known[name]; !ok {
			d.unknownField(name, value, known)
		} else if value != nil {
			d.decode(value, into.FieldByIndex(index))
		}
		d.leave()
	}
}

func (d *decoder) unknownField(name string, value any, known map[string][]int) {
	to := &d.problems
	if d.keepsUnknown {
		if to = &d.unjudged; value != nil {
			d.noteUnknown(value)
		}
	}
	if len(*to) <= MaxProblems { // finding a similar name is costly, so stop once there are enough problems
		d.report(to, "unknown field%s", DidYouMean(name, slices.Collect(maps.Keys(known))))
	}
}

var fieldCache sync.Map // of reflect.Type to the result of fieldsOf

// fieldsOf locates a struct's fields by their JSON names, inlined ones included.
func fieldsOf(t reflect.Type) map[string][]int {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string][]int)
	}
	found := map[string][]int{}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" && f.Anonymous {
			for inner, index := range fieldsOf(f.Type) {
				found[inner] = slices.Concat(f.Index, index)
			}
		} else if name != "" && name != "-" {
			found[name] = f.Index
		}
	}
	fieldCache.Store(t, found)
	return found
}
