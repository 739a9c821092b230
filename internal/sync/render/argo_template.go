package render

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"sigs.k8s.io/yaml"
)

// This file has an ApplicationSet's two styles of template. Each string and each key is a template of its own.

// parameters is what a generator gives for one Application. Without Go templates it is flat, with keys such as path.basename.
type parameters = map[string]any

var templateOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}

// fillTree returns a filled copy of a JSON value. As in Argo CD, a key whose value is null is left out.
func (s *applicationSet) fillTree(field string, value any, set parameters) (_ any, err error) {
	switch value := value.(type) {
	case string:
		text, err := s.fill(value, set, s.recipe.GoTemplateOptions)
		if err != nil {
			return nil, s.refusePointer(field, s.scrub(err.Error()))
		}
		return text, nil
	case []any:
		filled := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			filled[i], err = s.fillTree(fmt.Sprintf("%s[%d]", field, i), value[i], set)
		}
		return filled, err
	case map[string]any:
		filled := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name, err := s.fillTree(field, key, set)
			if err == nil && value[key] != nil {
				filled[name.(string)], err = s.fillTree(memberField(field, key), value[key], set)
			}
			if err != nil {
				return nil, err
			}
		}
		return filled, nil
	}
	return value, nil
}

func memberField(parent, key string) string {
	if strings.ContainsAny(key, "./") {
		return parent + "[" + key + "]"
	}
	return parent + "." + key
}

var plainParameter = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

func (s *applicationSet) fill(text string, set parameters, options []string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !s.recipe.GoTemplate {
		return plainParameter.ReplaceAllStringFunc(text, func(tag string) string {
			value, isSet := set[strings.TrimSpace(tag[2:len(tag)-2])].(string)
			if !isSet { // it may be meant for Helm
				return tag
			}
			return value
		}), nil
	}
	key := fmt.Sprint(options, text)
	if s.templates[key] == nil {
		parsed, err := template.New("").Funcs(setFunctions()).Option(options...).Parse(text)
		if err != nil {
			return "", templateError(err)
		}
		s.templates[key] = parsed
	}
	var out strings.Builder
	err := s.templates[key].Execute(&out, set)
	if err != nil {
		return "", templateError(err)
	}
	return out.String(), nil
}

var templateErrorStart = regexp.MustCompile(`^template: :(\d+)(:\d+)?: (executing "" )?`)

func templateError(err error) error {
	return errors.New(templateErrorStart.ReplaceAllString(err.Error(), "line $1 of this template: "))
}

// setFunctions are Sprig's and Argo CD's own, without those that read the host or give another result each time.
var setFunctions = sync.OnceValue(func() template.FuncMap {
	functions := maps.Clone(sprigFunctions())
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	for _, name := range nondeterministic {
		functions[name] = func(...any) (string, error) {
			return "", errors.New("it would give the Application another value each time; write the value out")
		}
	}
	var sorted stableRandom
	sorted.makeFunctions()
	maps.Copy(functions, template.FuncMap{
		"keys": sorted.functions["keys"], "values": sorted.functions["values"],
		"normalize": normalizeName, "slugify": slugify,
		"toYaml": func(value any) (string, error) {
			text, err := yaml.Marshal(value)
			return strings.TrimSuffix(string(text), "\n"), err
		},
		"fromYaml":      fromYAML[map[string]any],
		"fromYamlArray": fromYAML[[]any],
	})
	return functions
})

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

var (
	notInDNSName = regexp.MustCompile(`[^a-z0-9.-]`)
	wordBreaks   = regexp.MustCompile(`[.-]+`)
)

func normalizeName(name string) string {
	const longest = 253
	name = notInDNSName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), longest)], "-.")
}

// slugify takes the text last. Before it may come the greatest length, and then whether to cut between words.
func slugify(arguments ...any) string {
	longest, betweenWords := 50, true
	if len(arguments) > 1 {
		longest = arguments[0].(int) // the template reports a panic as an error
	}
	if len(arguments) > 2 {
		betweenWords = arguments[1].(bool)
	}
	slug := wordBreaks.ReplaceAllString(normalizeName(arguments[len(arguments)-1].(string)), "-")
	if len(slug) <= longest || longest == 0 {
		return slug
	}
	if end := strings.LastIndexByte(slug[:longest+1], '-'); betweenWords && end >= 0 {
		return slug[:end]
	}
	return slug[:longest]
}

// flatten adds a value's leaves as text, under keys such as cluster.zones.0.
func flatten(into map[string]string, key string, value any) {
	below := func(member any) string { return strings.TrimPrefix(fmt.Sprint(key, ".", member), ".") }
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			flatten(into, below(name), member)
		}
	case map[string]string:
		for name, member := range value {
			into[below(name)] = member
		}
	case []any:
		for i, item := range value {
			flatten(into, below(i), item)
		}
	default:
		into[key] = fmt.Sprint(value)
	}
}
