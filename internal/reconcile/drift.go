package reconcile

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// deviation is a field in which a live object differs from its manifest.
type deviation struct {
	fields.Difference // Before is the source's value, After the live one
	declared          bool
}

func (d deviation) change() state.DriftChange {
	switch {
	case len(d.Path) == 0:
		return state.Missing
	case !d.declared:
		return state.Added
	case d.After == nil:
		return state.Removed
	}
	return state.Changed
}

// deviations compares a manifest with a live object, which may be nil. Defaults and bookkeeping don't count.
func (d desired) deviations(key object.Key, live object.Tree) (found []deviation) {
	if live == nil {
		return []deviation{{declared: true}}
	}
	known := sync.OnceValues(func() (object.Tree, object.Tree) {
		return object.WithoutUnknown(live), object.WithoutUnknown(d.defaulted)
	})
	for _, difference := range d.schema.Diff(d.defaulted, live) {
		declaration := d.schema.Get(d.declared, difference.Path)
		switch {
		case bookkeeping(key, difference.Path) && (declaration == nil || reflect.ValueOf(declaration).IsZero()):
		case d.aggregatesRules() && fields.Members("rules").Contains(difference.Path):
		case d.onlyAddsUnknown(known, difference):
		case difference.After == nil && isStoredAsNull(key, declaration):
		case declaration != nil:
			if difference.Before == nil {
				difference.Before = declaration // a zero, which the encoding leaves out
			}
			found = append(found, deviation{difference, true})
		case difference.After != nil && !d.isDefault(live, difference):
			difference.Before = nil
			found = append(found, deviation{difference, false})
		}
	}
	return found
}

// isStoredAsNull reports whether a value is an empty list of a built-in kind, which protobuf can't tell from none.
func isStoredAsNull(key object.Key, value any) bool {
	list, isList := value.([]any)
	_, isBuiltin := object.Lookup(key.GroupKind())
	return isList && len(list) == 0 && isBuiltin
}

// isDefault reports whether a live value is only the default that follows from other live values.
func (d desired) isDefault(live object.Tree, difference fields.Difference) bool {
	path := difference.Path
	if !d.schema.MayBeDefault(path) {
		return false
	}
	if last := len(path) - 1; last >= 0 && path[last].Name == "serviceAccountName" { // or it and its old alias would each be the other's default
		live = d.schema.Set(live, slices.Concat(path[:last], fields.Members("serviceAccount")), nil, nil)
	}
	without, problems := object.AnyRelease.FromTree(d.schema.Set(live, path, nil, nil))
	if problems != nil {
		return false
	}
	object.Default(without)
	return reflect.DeepEqual(d.schema.Get(object.TreeOf(without), path), difference.After)
}

var (
	controllersFields = regexp.MustCompile(`^metadata\.ownerReferences\[|metadata\.annotations\[(deployment\.kubernetes\.io/.*|` +
		regexp.QuoteMeta(object.RestartedAtAnnotation) + `|` + object.ConfigHashAnnotation + `)]$`)
	jobFields       = regexp.MustCompile(`^spec\.selector$|metadata\.labels(\.|\[batch\.kubernetes\.io/)(controller-uid|job-name)]?$`)
	allocatedFields = regexp.MustCompile(`^spec\.(clusterIPs?|ipFamilies|ipFamilyPolicy|healthCheckNodePort|ports\[.*]\.nodePort)$`)
)

// bookkeeping reports whether servers and controllers fill in a field, unless a manifest does.
func bookkeeping(key object.Key, path fields.Path) bool {
	field := path.String()
	return controllersFields.MatchString(field) || key.Is(object.Service) && allocatedFields.MatchString(field) ||
		key.Is(object.Namespace) && field == "spec.finalizers" || key.Group == "batch" && jobFields.MatchString(field)
}

// Ignore gives a field away for good. An empty part matches anything, and in
// Field "*" stands for one name: containers[name=*].image.
type Ignore struct{ Group, Kind, Namespace, Name, Field string }

// Ignores reports whether a rule gives away a field, or something that contains it.
func (p Policy) Ignores(key object.Key, path fields.Path) bool {
	return slices.ContainsFunc(p.Ignore, func(rule Ignore) bool {
		matches := func(pattern, value string) bool { return pattern == "" || pattern == value }
		if !matches(rule.Group, key.Group) || !matches(rule.Namespace, key.Namespace) || !matches(rule.Name, key.Name) ||
			rule.Kind != "" && !key.GroupKind().GoesBy(rule.Kind) {
			return false
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(rule.Field), `\*`, `[^\]]*`)
		return regexp.MustCompile(`^` + pattern + `($|[.\[])`).MatchString(path.String())
	})
}

// Editable returns an object, which may be nil, as someone would edit it: without its status and what the server sets.
func Editable(entry *state.Entry) object.Tree {
	if entry == nil {
		return nil
	}
	return contentOf(&entry.Object)
}
