package kubeapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/api"
)

var (
	statusType        = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	errNoSuchResource = failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")
)

func failure(code int32, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func notServed(format string, args ...any) error {
	return failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "syncd's embedded store doesn't serve "+fmt.Sprintf(format, args...))
}

func fail(w http.ResponseWriter, err error) {
	status := statusOf(err)
	_ = reply(w, int(status.Code), status)
}

func statusOf(err error) metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if errors.As(err, new(*http.MaxBytesError)) {
		known = apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", MaxBody))
	} else if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta = statusType
	return status
}

// translate words the engine's errors as Kubernetes does.
func (r *request) translate(err error) error {
	invalid, isInvalid := errors.AsType[*api.Invalid](err)
	if errors.Is(err, api.ErrConflict) {
		return apierrors.NewConflict(r.resource(), r.name, errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	} else if !isInvalid {
		return err
	}
	details := &metav1.StatusDetails{Group: r.kind.Group, Kind: r.kind.Kind, Name: r.name}
	var reasons []string
	for _, problem := range invalid.Problems {
		details.Causes = append(details.Causes, metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: problem.Field, Message: problem.Message})
		problem.Object = ""
		reasons = append(reasons, problem.Error())
	}
	status := failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid,
		fmt.Sprintf("%s %q is invalid: %s", r.gvk().GroupKind(), r.name, strings.Join(reasons, "; ")))
	status.ErrStatus.Details = details
	return status
}
