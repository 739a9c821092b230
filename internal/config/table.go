package config

import (
	"slices"
	"time"

	"github.com/BurntSushi/toml"
)

// table reads one TOML table key by key. Decoding into structs would match keys
// in any case, take a bare integer for nanoseconds and stop at the first fault.
// A reader leaves its target alone when the key is absent or refused.
type table struct {
	*document
	path    toml.Key
	element int // which of several [[path]] this is
	values  map[string]any
	known   []string // the keys that were asked for; any other is unknown
}

func (t *table) get(key string) (any, bool) {
	t.known = append(t.known, key)
	value, ok := t.values[key]
	return value, ok
}

// typed returns a key's value if it is present and a T.
func typed[T any](t *table, key, want string) (T, bool) {
	value, present := t.get(key)
	result, ok := value.(T)
	if present && !ok {
		t.refuse(key, "must be %s", want)
	}
	return result, ok
}

// text returns the key if it was given, and else nothing.
func (t *table) text(key string, into *string) string {
	if value, ok := typed[string](t, key, "a string in quotes"); ok {
		*into = value
	}
	if _, given := t.values[key]; !given {
		return ""
	}
	return key
}

func (t *table) checked(key string, into *string, check func(string) (string, error)) {
	if text, ok := typed[string](t, key, "a string in quotes"); ok {
		if value, err := check(text); err != nil {
			t.refuse(key, "%v", err)
		} else {
			*into = value
		}
	}
}

// choice reads a key that takes one of two words.
func choice[T ~string](t *table, key, noun string, into *T, first, second T) {
	text := string(*into)
	t.text(key, &text)
	if *into = T(text); *into != first && *into != second {
		t.refuse(key, "%q is not a %s; write %q or %q", text, noun, first, second)
	}
}

func (t *table) texts(key string, into *[]string) {
	const want = `a list of strings, such as ["a", "b"]`
	list, _ := typed[[]any](t, key, want)
	for _, item := range list {
		if text, ok := item.(string); ok {
			*into = append(*into, text)
		} else {
			t.refuse(key, "must be %s", want)
		}
	}
}

func (t *table) flag(key string, into *bool) {
	if value, ok := typed[bool](t, key, "true or false, without quotes"); ok {
		*into = value
	}
}

func (t *table) count(key string, into *int, least int64) {
	if value, ok := typed[int64](t, key, "a whole number, without quotes"); ok && value < least {
		t.refuse(key, "must be at least %d", least)
	} else if ok {
		*into = int(value)
	}
}

func (t *table) fraction(key string, into *float64) {
	value, present := t.get(key)
	if whole, ok := value.(int64); ok {
		value = float64(whole)
	}
	if number, ok := value.(float64); ok && number >= 0 && number <= 1 {
		*into = number
	} else if present {
		t.refuse(key, "must be a number from 0 to 1, such as 0.5")
	}
}

func (t *table) duration(key string, into *time.Duration, least time.Duration) {
	const want = `a duration with a unit, in quotes, such as "30s", "5m" or "24h"`
	text, ok := typed[string](t, key, want)
	if !ok {
		return
	}
	switch value, err := time.ParseDuration(text); {
	case err != nil:
		t.refuse(key, "%q is not %s", text, want)
	case value < least:
		t.refuse(key, "must be at least %q", least)
	default:
		*into = value
	}
}

// table returns a [key] section, which is empty if absent.
func (t *table) table(key string) *table {
	values, _ := typed[map[string]any](t, key, "a section, written ["+t.key(key).String()+"]")
	element := 0 // a section within [[source]] is one of several too
	for _, other := range t.all {
		if other.values != nil && slices.Equal(other.path, t.key(key)) {
			element++
		}
	}
	return t.child(key, element, values)
}

// tables returns each [[key]] section.
func (t *table) tables(key string) []*table {
	value, present := t.get(key)
	list, ok := value.([]map[string]any)
	if inline, isList := value.([]any); isList {
		for _, item := range inline {
			if values, isTable := item.(map[string]any); isTable {
				list = append(list, values)
			}
		}
		ok = len(list) == len(inline)
	}
	if present && !ok {
		t.refuse(key, "must be a list of sections, each written [[%s]]", t.key(key))
	}
	tables := make([]*table, len(list))
	for i, values := range list {
		tables[i] = t.child(key, i, values)
	}
	return tables
}

func (t *table) child(key string, element int, values map[string]any) *table {
	child := &table{document: t.document, path: t.key(key), element: element, values: values}
	t.all = append(t.all, child)
	return child
}

func (t *table) key(name string) toml.Key { return append(slices.Clip(t.path), name) }
