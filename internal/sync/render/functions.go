package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// maxCount bounds what a template may ask for by number, since the meter can't stop a call.
const maxCount = 1_000_000

var counting = strings.Fields("until untilStep seq repeat indent nindent randAlpha randAlphaNum randAscii randNumeric randBytes")

// boundedFunctions is Helm's library of functions, in which those that count refuse a huge number.
var boundedFunctions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range counting {
		all[name] = bounded(name, reflect.ValueOf(all[name]))
	}
	return all
})

// steadyFunctions returns what replaces Helm's own functions, so that a rendering ends, and ends the same way each time.
func steadyFunctions() template.FuncMap {
	functions := template.FuncMap{
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
	for _, name := range counting {
		functions[name] = boundedFunctions()[name]
	}
	return functions
}

// bounded panics at a huge number, which a template turns into an error at its line.
func bounded(name string, function reflect.Value) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		for _, argument := range arguments {
			numbers, _ := argument.Interface().([]int)
			if argument.CanInt() {
				numbers = []int{int(argument.Int())}
			}
			if slices.ContainsFunc(numbers, func(n int) bool { return n > maxCount || n < -maxCount }) {
				panic(fmt.Sprintf("%s takes numbers up to %d", name, maxCount))
			}
		}
		if madeText(name, arguments) > maxText {
			panic(fmt.Sprintf("%s would make more than the limit of %d MiB of text", name, maxText>>20))
		}
		if function.Type().IsVariadic() {
			return function.CallSlice(arguments)
		}
		return function.Call(arguments)
	}).Interface()
}

// madeText is how much text a call adds, for the functions that multiply theirs.
func madeText(name string, arguments []reflect.Value) int64 {
	switch name {
	case "repeat":
		return arguments[0].Int() * int64(arguments[1].Len())
	case "indent", "nindent":
		return arguments[0].Int() * int64(strings.Count(arguments[1].String(), "\n"))
	}
	return 0
}
