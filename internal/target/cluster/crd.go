package cluster

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// definition is a change that writes a CRD.
type definition struct {
	*result
	before, after object.Tree // before is nil if the kind is defined afresh
}

func definitionBy(r *result) *definition {
	d := &definition{result: r, after: r.After.Tree()}
	if r.Action == state.Configured {
		d.before = r.Before.Tree()
	}
	return d
}

func (d *definition) introduces(version string) bool {
	return reconcile.SchemaIn(d.before, version) == nil && reconcile.SchemaIn(d.after, version) != nil
}

// changes reports whether the cluster may judge the objects of a version differently afterwards.
func (d *definition) changes(version string) bool {
	return !reflect.DeepEqual(reconcile.SchemaIn(d.before, version), reconcile.SchemaIn(d.after, version))
}

var (
	unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)
	listIndex    = regexp.MustCompile(`\[\d+]`)
)

// mayLift reports whether the new schema may accept an object that the old one refuses.
// It can't if the rules for any one of the refused fields stay as they are.
func (d *definition) mayLift(version string, refusal error) bool {
	var refusedFields []string
	for _, cause := range causesOf(refusal) {
		if !slices.Contains([]string{"", "<nil>", "patch"}, cause.Field) { // these stand for the whole object
			refusedFields = append(refusedFields, cause.Field)
		}
	}
	for _, match := range unknownField.FindAllStringSubmatch(refusal.Error(), -1) {
		refusedFields = append(refusedFields, match[1])
	}
	before, after := reconcile.SchemaIn(d.before, version), reconcile.SchemaIn(d.after, version)
	return (apierrors.IsInvalid(refusal) || apierrors.IsBadRequest(refusal)) && !slices.ContainsFunc(refusedFields, func(field string) bool {
		return sameRules(before, after, strings.Split(listIndex.ReplaceAllString(field, ".[]"), "."))
	})
}

// sameRules reports whether two schemas agree on a field, and on all that encloses it. The step "[]" is a list's element.
func sameRules(a, b object.Tree, path []string) bool {
	if len(path) == 0 {
		return reflect.DeepEqual(a, b)
	}
	child := func(parent object.Tree) object.Tree {
		properties, _ := parent["properties"].(object.Tree)
		found, _ := properties[path[0]].(object.Tree)
		if path[0] == "[]" {
			found, _ = parent["items"].(object.Tree)
		}
		return found
	}
	ownRules := func(node object.Tree) object.Tree {
		node = maps.Clone(node)
		maps.DeleteFunc(node, func(keyword string, _ any) bool {
			return keyword == "properties" || keyword == "items" || keyword == "description"
		})
		return node
	}
	if child(a) == nil && child(b) == nil && strings.Contains(path[0], "[") { // a map's key, which may hold dots
		return reflect.DeepEqual(a, b)
	}
	return reflect.DeepEqual(ownRules(a), ownRules(b)) && sameRules(child(a), child(b), path[1:])
}

func (c *client) awaitEstablished(ctx context.Context, crd *object.Object) error {
	resource, err := c.resource(ctx, crd.GroupVersionKind(), "")
	if err != nil {
		return err
	}
	kind := object.Defines(crd.Tree())
	err = wait.PollUntilContextTimeout(ctx, pollEvery, requestTimeout, true, func(ctx context.Context) (bool, error) {
		live, err := resource.Get(ctx, crd.Key.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		established := slices.ContainsFunc(conditions, func(c any) bool {
			condition, _ := c.(object.Tree)
			return condition["type"] == "Established" && condition["status"] == "True"
		})
		return established && !slices.ContainsFunc(kind.Versions, func(version string) bool {
			_, err := c.resource(ctx, schema.GroupVersionKind{Group: kind.Group, Version: version, Kind: kind.Kind}, "")
			return err != nil
		}), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for it to be established: %w", err)
	}
	return nil
}
