package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dario.cat/mergo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/app"
)

// This file has the generators of an ApplicationSet, apart from git.

// generate returns the sets of parameters that a generator makes and its selector keeps.
func (s *applicationSet) generate(field string, g app.Generator) (sets []parameters, err error) {
	switch {
	case g.List != nil:
		sets, err = s.list(field+".list", g.List)
	case g.Clusters != nil:
		sets, err = s.clusters(field+".clusters", g.Clusters)
	case g.Git != nil:
		sets, err = s.git(field+".git", g.Git)
	case g.Matrix != nil:
		sets, err = s.matrix(field+".matrix", g.Matrix.Generators[0], g.Matrix.Generators[1])
	default:
		sets, err = s.merge(field+".merge", g.Merge)
	}
	if err == nil && g.Selector != nil {
		sets = slices.DeleteFunc(sets, func(set parameters) bool {
			flat := map[string]string{}
			flatten(flat, "", set)
			return !selects(g.Selector, flat)
		})
		err = s.checkSelector(field+".selector", g.Selector)
	}
	if err == nil && len(sets) > maxApplications {
		err = s.refuseTooMany(field)
	}
	return sets, err
}

// selects matches as Kubernetes does, whose own selectors refuse a value such as a URL.
func selects(selector *metav1.LabelSelector, labels map[string]string) bool {
	for key, wanted := range selector.MatchLabels {
		if value, has := labels[key]; !has || value != wanted {
			return false
		}
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
		value, has := labels[e.Key]
		isListed := has && slices.Contains(e.Values, value)
		return !map[metav1.LabelSelectorOperator]bool{"In": isListed, "NotIn": !isListed, "Exists": has, "DoesNotExist": !has}[e.Operator]
	})
}

func (s *applicationSet) checkSelector(field string, selector *metav1.LabelSelector) error {
	for i, e := range selector.MatchExpressions {
		takesValues, takesNone := e.Operator == "In" || e.Operator == "NotIn", e.Operator == "Exists" || e.Operator == "DoesNotExist"
		if len(e.Values) > 0 && !takesValues || len(e.Values) == 0 && !takesNone {
			return s.refusePointer(fmt.Sprintf("%s.matchExpressions[%d]", field, i), "is no expression; use In or NotIn with values, or Exists or DoesNotExist without")
		}
	}
	return nil
}

func (s *applicationSet) list(field string, g *app.ListGenerator) (sets []parameters, err error) {
	for i, element := range g.Elements {
		var set parameters
		if json.Unmarshal(element, &set) != nil {
			return nil, s.refusePointer(fmt.Sprintf("%s.elements[%d]", field, i), "is not a map; give each parameter a name")
		}
		if values, isMap := set["values"].(map[string]any); isMap && !s.recipe.GoTemplate {
			delete(set, "values")
			for key, value := range values {
				set["values."+key] = value
			}
		}
		for _, key := range slices.Sorted(maps.Keys(set)) {
			if _, isText := set[key].(string); !isText && !s.recipe.GoTemplate {
				return nil, s.refusePointer(fmt.Sprintf("%s.elements[%d].%s", field, i, key), "is not text; quote it, or set goTemplate: true")
			}
		}
		sets = append(sets, set)
	}
	more, err := fromYAML[[]parameters](g.ElementsYAML)
	if err != nil {
		return nil, s.refusePointer(field+".elementsYaml", "is not a list of maps: "+s.scrub(err.Error()))
	}
	return append(sets, more...), nil
}

func (s *applicationSet) clusters(field string, g *app.ClusterGenerator) (sets []parameters, err error) {
	hasSelector := len(g.Selector.MatchLabels)+len(g.Selector.MatchExpressions) > 0
	for _, c := range s.recipe.Clusters {
		hasSecret := c.Labels != nil
		if hasSelector && (!hasSecret || !selects(&g.Selector, c.Labels)) {
			continue
		}
		set, metadata := parameters{"name": c.Name, "nameNormalized": normalizeName(c.Name), "server": c.Server, "project": c.Project}, parameters{}
		for name, pairs := range map[string]map[string]string{"labels": c.Labels, "annotations": c.Annotations} {
			if len(pairs) > 0 {
				metadata[name] = maps.Clone(pairs)
			}
		}
		if hasSecret {
			s.put(set, "metadata", metadata)
		}
		err = s.addValues(field, set, g.Values)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	if g.FlatList {
		sets = []parameters{{"clusters": sets}}
	}
	return sets, s.checkSelector(field+".selector", &g.Selector)
}

// put adds a parameter, or without Go templates its leaves. An empty name stands for the top.
func (s *applicationSet) put(set parameters, name string, value any) {
	members, isMap := value.(parameters)
	switch {
	case !s.recipe.GoTemplate:
		flat := map[string]string{}
		flatten(flat, name, value)
		for key, text := range flat {
			set[key] = text
		}
	case name == "" && isMap:
		maps.Copy(set, members)
	default:
		set[name] = value
	}
}

// addValues adds a generator's values, which are templates over its other parameters.
func (s *applicationSet) addValues(field string, set parameters, given map[string]string) (err error) {
	values := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		values[key], err = s.fill(given[key], set, s.recipe.GoTemplateOptions)
		if err != nil {
			return s.refusePointer(memberField(field+".values", key), s.scrub(err.Error()))
		}
	}
	if len(values) > 0 {
		s.put(set, "values", values)
	}
	return nil
}

// matrix combines each set of the first generator with each of the second, which may use the first's parameters.
func (s *applicationSet) matrix(field string, first, second app.Generator) (sets []parameters, err error) {
	outer, err := s.generate(field+".generators[0]", first)
	if err != nil {
		return nil, err
	}
	var inner []parameters
	var last []byte // the second generator, as it made those
	for _, a := range outer {
		filled, text, err := s.fillGenerator(field+".generators[1]", second, a)
		if err == nil && !bytes.Equal(text, last) {
			last = text
			inner, err = s.generate(field+".generators[1]", filled)
		}
		if err != nil {
			return nil, err
		}
		if len(sets)+len(inner) > maxCombinations {
			return nil, s.refuseTooMany(field)
		}
		for _, b := range inner {
			for key, value := range a {
				if other, isShared := b[key]; isShared && !s.recipe.GoTemplate && fmt.Sprint(other) != fmt.Sprint(value) {
					return nil, s.refusePointer(field, fmt.Sprintf("its generators give %s different values; rename one, or set pathParamPrefix", key))
				}
			}
			sets = append(sets, overlay(b, a))
		}
	}
	return sets, nil
}

// maxCombinations bounds a matrix before its selector narrows it.
const maxCombinations = 10 * maxApplications

// fillGenerator fills a generator's templates with the parameters of the one before it, and also returns it as JSON.
func (s *applicationSet) fillGenerator(field string, g app.Generator, set parameters) (filled app.Generator, text []byte, err error) {
	text, _ = json.Marshal(g) // it was read from JSON
	if len(set) == 0 || !bytes.Contains(text, []byte("{{")) {
		return g, text, nil
	}
	_ = json.Unmarshal(text, &filled) // a copy
	var values []map[string]string
	eachValues(&filled, func(given *map[string]string) { values, *given = append(values, *given), nil })
	var tree any
	text, _ = json.Marshal(filled)
	_ = json.Unmarshal(text, &tree)
	tree, err = s.fillTree(field, tree, set)
	if err != nil {
		return g, nil, err
	}
	text, _ = json.Marshal(tree)
	filled = app.Generator{}
	if json.Unmarshal(text, &filled) != nil {
		return g, nil, s.refusePointer(field, "is no generator once its templates are filled; correct it")
	}
	// A value may use the generator's own parameters, and is then left for later.
	eachValues(&filled, func(given *map[string]string) {
		*given, values = values[0], values[1:]
		for key, value := range *given {
			early, err := s.fill(value, set, []string{"missingkey=error"})
			if err == nil {
				(*given)[key] = early
			}
		}
	})
	text, _ = json.Marshal(filled)
	return filled, text, nil
}

// eachValues visits the values of a generator, and of those within it.
func eachValues(g *app.Generator, visit func(*map[string]string)) {
	switch nesting := cmp.Or(g.Matrix, g.Merge); {
	case g.Git != nil:
		visit(&g.Git.Values)
	case g.Clusters != nil:
		visit(&g.Clusters.Values)
	case nesting != nil:
		for i := range nesting.Generators {
			eachValues(&nesting.Generators[i], visit)
		}
	}
}

// merge overrides the sets of the first generator with those of the others that have the same values under the keys.
func (s *applicationSet) merge(field string, g *app.NestingGenerator) (merged []parameters, err error) {
	places := map[string]int{}
	for i, generator := range g.Generators {
		field := fmt.Sprintf("%s.generators[%d]", field, i)
		sets, err := s.generate(field, generator)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, set := range sets {
			var values []any
			for _, key := range g.MergeKeys {
				values = append(values, set[key])
			}
			id, _ := json.Marshal(values) // they were read from JSON or YAML
			place, isKnown := places[string(id)]
			switch {
			case seen[string(id)]:
				return nil, s.refusePointer(field, fmt.Sprintf("gives two sets with the same %s; choose mergeKeys that tell them apart", strings.Join(g.MergeKeys, " and ")))
			case i == 0:
				places[string(id)], merged = len(merged), append(merged, set)
			case isKnown:
				merged[place] = overlay(merged[place], set)
			}
			seen[string(id)] = true
		}
	}
	return merged, nil
}

// overlay merges two sets at every depth, and changes neither.
func overlay(under, over parameters) parameters {
	merged := copyMaps(under).(parameters)
	_ = mergo.Merge(&merged, copyMaps(over), mergo.WithOverride) // it fails only for other types than these
	return merged
}

func copyMaps(value any) any {
	switch value := value.(type) {
	case map[string]string:
		return maps.Clone(value)
	case parameters:
		copied := make(parameters, len(value))
		for key, member := range value {
			copied[key] = copyMaps(member)
		}
		return copied
	}
	return value
}
