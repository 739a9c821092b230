package kubeapi

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"syncd/internal/object"
	"syncd/internal/state"
)

func (s *server) get(w http.ResponseWriter, r *request) error {
	live := s.store.Read()
	entry := live.Get(r.key())
	if entry == nil {
		return apierrors.NewNotFound(r.resource(), r.name)
	}
	return reply(w, http.StatusOK, r.presenter(live)(r.decode(&entry.Object)))
}

func (s *server) list(w http.ResponseWriter, r *request) error {
	matches, err := r.filter()
	if err != nil {
		return err
	}
	limit, err := r.number("limit")
	if err != nil {
		return err
	}
	live, from := s.store.Read(), r.key()
	if token := r.parameter("continue"); token != "" {
		if live, from, err = s.pages.resume(token); err != nil {
			return err
		}
	}
	items, meta := []object.Typed{}, metav1.ListMeta{ResourceVersion: strconv.FormatUint(live.ResourceVersion(), 10)}
	var remaining int64
	for entry := range live.From(from) {
		if !entry.Key.Is(r.kind.GroupKind) || r.namespace != "" && entry.Key.Namespace != r.namespace {
			break
		}
		switch {
		case meta.Continue != "":
			remaining++
		case !matches(entry):
		case limit > 0 && uint64(len(items)) == limit:
			meta.Continue, remaining = s.pages.suspend(live, entry.Key), 1
		default:
			items = append(items, r.decode(&entry.Object))
		}
	}
	if remaining > 0 && r.parameter("labelSelector")+r.parameter("fieldSelector") == "" {
		meta.RemainingItemCount = &remaining
	}
	if r.wantsTable() {
		return reply(w, http.StatusOK, r.table(r.columns(live), meta, items))
	}
	return reply(w, http.StatusOK, document{"apiVersion": r.gvk().GroupVersion().String(), "kind": r.kind.Kind + "List", "metadata": meta, "items": items})
}

// number reads a parameter, which is zero if absent.
func (r *request) number(name string) (uint64, error) {
	text := r.parameter(name)
	n, err := strconv.ParseUint(text, 10, 64)
	if text != "" && err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s is %q, which is not a whole number", name, text))
	}
	return n, nil
}

// filter returns what tells the objects that a request is about.
func (r *request) filter() (func(*state.Entry) bool, error) {
	byLabel, err := labels.Parse(r.parameter("labelSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(r.parameter("fieldSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	var deep []string
	for _, requirement := range byField.Requirements() {
		if name := requirement.Field; slices.Contains(r.kind.Selectable, name) {
			deep = append(deep, name)
		} else if name != "metadata.name" && name != "metadata.namespace" {
			return nil, apierrors.NewBadRequest("field label not supported: " + name)
		}
	}
	return func(entry *state.Entry) bool {
		if entry == nil || !entry.Key.Is(r.kind.GroupKind) || r.namespace != "" && entry.Key.Namespace != r.namespace ||
			r.name != "" && entry.Key.Name != r.name || !byLabel.Matches(entry.Labels) {
			return false
		}
		values := fields.Set{"metadata.name": entry.Key.Name, "metadata.namespace": entry.Key.Namespace}
		if deep != nil {
			tree := entry.Tree()
			for _, name := range deep {
				if value, ok, _ := unstructured.NestedFieldNoCopy(tree, strings.Split(name, ".")...); ok {
					values[name] = fmt.Sprint(value)
				}
			}
		}
		return byField.Matches(values)
	}, nil
}
