package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"syncd/internal/object"
)

// lastKey finds the key in the library's error for a value of the wrong type, which is only text.
var lastKey = regexp.MustCompile(`\(last key ("(?:[^"\\]|\\.)*")\)`)

// decodeInto lays a document over a struct. The library stops at a value of the wrong type, which is then the only fault.
func decodeInto[T any](d *document, into *T) (toml.MetaData, error) {
	meta, err := toml.Decode(d.source, into)
	if err == nil {
		return meta, nil
	}
	line := d.firstLine(func(head string, _ int) bool {
		_, err = toml.Decode(head, new(T))
		return err != nil
	})
	var name string
	if match := lastKey.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		name, _ = strconv.Unquote(match[1])
	}
	message := "has a value of the wrong type; see docs/configuration.md"
	if i := slices.IndexFunc(d.keys, func(key toml.Key) bool { return key.String() == name }); i >= 0 {
		if wanted := typeAt(d.keys[i]); wanted != nil {
			message = "must be " + describe(wanted, name)
		} else {
			message = "unknown key; " + advise(d.keys[i])
		}
	}
	d.record(line, name, message)
	return meta, d.err()
}

func describe(t reflect.Type, key string) string {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return "a string in quotes"
	case kind == reflect.Bool:
		return "true or false, without quotes"
	case kind == reflect.Int:
		return "a whole number, without quotes"
	case kind == reflect.Float64:
		return "a number, without quotes"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		return `a list of strings, such as ["a", "b"]`
	case kind == reflect.Slice:
		return "a list of sections, each written [[" + key + "]]"
	}
	return "a section, written [" + key + "]"
}

// refuseUnknown records each key that no field took, or that one took although it is in another case.
func (d *document) refuseUnknown(meta toml.MetaData) {
	undecoded := map[string]bool{}
	for _, key := range meta.Undecoded() {
		undecoded[key.String()] = true
	}
	for position, key := range d.keys {
		if !undecoded[key.String()] && typeAt(key) != nil {
			continue
		}
		// Only the outermost unknown name is a fault, and not what its section holds.
		known := len(key) - 1
		for known > 0 && typeAt(key[:known]) == nil {
			known--
		}
		if key = key[:known+1]; position == 0 || !hasPrefix(d.keys[position-1], key) {
			d.record(d.lineOfKey(position), key.String(), "unknown key; "+advise(key))
		}
	}
}

// typeAt returns the type that a key is decoded into, or nil.
func typeAt(key toml.Key) reflect.Type {
	t := reflect.TypeFor[settings]()
	for _, name := range key {
		if t.Kind() == reflect.Map {
			t = t.Elem()
		} else if t = keysOf(t)[name]; t == nil {
			return nil
		}
	}
	return t
}

// keysOf returns the keys of a section, or of a list of sections, with their types.
func keysOf(t reflect.Type) map[string]reflect.Type {
	if t != nil && t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	keys := map[string]reflect.Type{}
	if t == nil || t.Kind() != reflect.Struct {
		return keys
	}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			if keys[name] = field.Type; field.Type.Kind() == reflect.Pointer {
				keys[name] = field.Type.Elem()
			}
		}
	}
	return keys
}

// advise guesses what was meant by an unknown key: a typo, or a key of another section.
func advise(key toml.Key) string {
	parent, name := key[:len(key)-1], key[len(key)-1]
	top := keysOf(typeAt(nil))
	if top[name] != nil {
		return "it belongs at the top of the file, before any [section]"
	}
	for _, other := range slices.Concat([]string{"source", "target"}, slices.Sorted(maps.Keys(top))) {
		// The target's keys read as if each source could have its own.
		if keysOf(top[other])[name] != nil && (len(parent) == 0 || other == "target") {
			return fmt.Sprintf("it belongs in the %s section", other)
		}
	}
	known := slices.Sorted(maps.Keys(keysOf(typeAt(parent))))
	if len(known) == 0 {
		return "there are no keys here"
	}
	typed := strings.ToLower(name)
	nearest := slices.MinFunc(known, func(a, b string) int { return object.EditDistance(typed, a) - object.EditDistance(typed, b) })
	if object.EditDistance(typed, nearest) <= min(2, len(nearest)-1) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}
