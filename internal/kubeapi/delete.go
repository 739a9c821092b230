package kubeapi

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// delete takes one object, or all that the selectors match. Foreground and
// background are alike, since an owner and its dependents go in one transaction.
func (s *server) delete(w http.ResponseWriter, r *request) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletionPropagation(r.parameter("propagationPolicy")))}
	if err := r.readInto(&options); err != nil {
		return err
	}
	policy := *cmp.Or(options.PropagationPolicy, new(metav1.DeletionPropagation))
	if !slices.Contains([]metav1.DeletionPropagation{"", metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground}, policy) {
		return apierrors.NewBadRequest(fmt.Sprintf("propagationPolicy is %q, not Orphan, Background or Foreground", policy))
	}
	write := sync.Write{Orphan: policy == metav1.DeletePropagationOrphan, DryRun: len(options.DryRun) > 0}
	var remove sync.Mutation = func(live *state.Entry) (object.Typed, error) {
		if p := options.Preconditions; p != nil &&
			(p.UID != nil && *p.UID != live.UID || p.ResourceVersion != nil && *p.ResourceVersion != strconv.FormatUint(live.ResourceVersion, 10)) {
			return nil, sync.ErrConflict
		}
		return nil, nil
	}
	status := metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess}
	if r.name != "" {
		gone, err := s.change(r, write, remove)
		if err != nil {
			return err
		}
		status.Details = &metav1.StatusDetails{Group: r.kind.Group, Kind: r.kind.Plural, Name: r.name, UID: gone.Decode().GetUID()}
		return reply(w, http.StatusOK, status)
	}
	matches, err := r.filter()
	if err != nil {
		return err
	}
	if r.kind.Namespaced && r.namespace == "" {
		return notServed("deleting from every namespace at once")
	}
	for entry := range s.store.Read().List(r.kind.GroupKind, r.namespace) {
		if one := *r; matches(entry) {
			one.name = entry.Key.Name
			if _, err := s.change(&one, write, remove); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
	return reply(w, http.StatusOK, status)
}
