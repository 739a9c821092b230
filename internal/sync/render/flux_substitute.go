package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"syncd/internal/app"
)

// This file replaces the variables of a Kustomization's postBuild.

// substituteMark is the label or annotation with which an object keeps its "${…}".
const substituteMark = "kustomize.toolkit.fluxcd.io/substitute"

// withDefault matches the start of ${NAME:=default} and its like.
var withDefault = regexp.MustCompile(`\$\{(\w+):?[-=]`)

// substitution is the replacing of variables in one build.
type substitution struct {
	*app.Substitution
	used    map[string]string
	unknown map[string]map[string]bool // the variables that a plan doesn't know, by file
}

func (b *build) substitute(objects []built, given *app.Substitution) ([]built, error) {
	if given == nil {
		return objects, nil
	}
	s := substitution{Substitution: given, used: map[string]string{}, unknown: map[string]map[string]bool{}}
	for i, o := range objects {
		if !strings.Contains(o.json, "$") {
			continue
		}
		var head struct {
			Kind     string
			Metadata struct {
				Name                string
				Labels, Annotations map[string]any
			}
		}
		_ = json.Unmarshal([]byte(o.json), &head) // a field of another type is refused with the object
		if head.Metadata.Labels[substituteMark] == "disabled" || head.Metadata.Annotations[substituteMark] == "disabled" {
			continue
		}
		var err error
		objects[i].json, err = s.apply(o)
		if err != nil {
			return nil, b.refuse(o.file, 0, fmt.Sprintf("%s %s: %s", head.Kind, head.Metadata.Name, b.scrub(err.Error())))
		}
	}
	for file, names := range s.unknown {
		b.Concealed = true
		b.warn(file, "these variables are unknown to a plan, which shows their defaults or placeholders: "+strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	}
	// Tracing the hidden values costs another build, which a variable that no object uses is not worth.
	recipe, kustomization := *b.task.Recipe, *b.task.Recipe.Kustomization
	kustomization.Substitution = &app.Substitution{Variables: s.used, Unknown: given.Unknown}
	recipe.Kustomization, b.task.Recipe = &kustomization, &recipe
	return objects, nil
}

// apply works on the object's YAML, as Flux does, so that "${N}" may become a number.
func (s substitution) apply(o built) (string, error) {
	before, err := yaml.JSONToYAML([]byte(o.json))
	if err != nil {
		return "", err
	}
	missing := ""
	after, err := evalVariables(string(before), func(name string) (string, bool) {
		value, isSet := s.Variables[name]
		switch {
		case isSet:
			s.used[name] = value
			if app.Placeholder.MatchString(value) {
				s.noteUnknown(o.file, name)
			}
		case len(s.Unknown) > 0:
			s.noteUnknown(o.file, name)
			if !slices.ContainsFunc(withDefault.FindAllSubmatch(before, -1), func(match [][]byte) bool { return string(match[1]) == name }) {
				value = app.Unknown(name)
			}
			isSet = true
		default:
			missing = name
		}
		return value, isSet
	})
	const keepIt = "write $${…} for text that is to stay, or annotate the object with " + substituteMark + ": disabled"
	switch {
	case err != nil && missing != "" && strings.Contains(err.Error(), "not set"):
		return "", fmt.Errorf("the variable %s is not set; set it in spec.postBuild, give it a default as in ${%[1]s:=x}, %s", missing, keepIt)
	case err != nil:
		return "", fmt.Errorf("a variable is malformed (%w); %s", err, keepIt)
	}
	text, err := yaml.YAMLToJSON([]byte(after))
	if err != nil { // its text may quote a value
		return "", errors.New("it is not valid YAML once its variables are replaced; look for a value with a colon, or one that starts with a sign such as * or {")
	}
	return string(text), nil
}

func (s substitution) noteUnknown(file, name string) {
	if s.unknown[file] == nil {
		s.unknown[file] = map[string]bool{}
	}
	s.unknown[file][name] = true
}
