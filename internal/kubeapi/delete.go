package kubeapi

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/state"
)

// delete takes one object, or all that the selectors match. Foreground and
// background are alike, since an owner and its dependents go in one transaction.
func (s *server) delete(w http.ResponseWriter, r *request) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletionPropagation(r.parameter("propagationPolicy")))}
	if err := r.readInto(&options); err != nil {
		return err
	}
	orphan, err := r.orphans(options)
	if err != nil {
		return err
	}
	write := override.Write{Orphan: orphan, DryRun: len(options.DryRun) > 0}
	var remove override.Mutation = func(live *state.Entry) (object.Typed, error) {
		if p := options.Preconditions; p != nil &&
			(p.UID != nil && *p.UID != live.UID || p.ResourceVersion != nil && *p.ResourceVersion != strconv.FormatUint(live.ResourceVersion, 10)) {
			return nil, api.ErrConflict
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

// orphans reports whether a deletion is to leave the dependents.
func (r *request) orphans(options metav1.DeleteOptions) (bool, error) {
	older := options.OrphanDependents //nolint:staticcheck // deprecated, but still obeyed
	if text := r.parameter("orphanDependents"); older == nil && text != "" {
		older = new(text != "0" && !strings.EqualFold(text, "false")) // as Kubernetes reads it; Python's client sends "True"
	}
	switch policy := ptr.Deref(options.PropagationPolicy, ""); {
	case policy == "":
		return ptr.Deref(older, false), nil
	case older != nil:
		return false, failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "orphanDependents and propagationPolicy are both set; send only propagationPolicy")
	case policy == metav1.DeletePropagationOrphan, policy == metav1.DeletePropagationBackground, policy == metav1.DeletePropagationForeground:
		return policy == metav1.DeletePropagationOrphan, nil
	default:
		return false, apierrors.NewBadRequest(fmt.Sprintf("propagationPolicy is %q, not Orphan, Background or Foreground", policy))
	}
}
