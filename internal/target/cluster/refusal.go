package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"syncd/internal/object"
)

// objection is syncd's own reason not to make a change. It quotes no value of the object.
type objection string

func (o objection) Error() string { return string(o) }

// refused reports whether an error is a verdict on an object, rather than a failure to give one.
func refused(err error) bool {
	_, objected := errors.AsType[objection](err)
	return objected || meta.IsNoMatchError(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) ||
		apierrors.IsNotFound(err) || apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err) || apierrors.IsConflict(err)
}

// valueFree matches the refusals of a Secret that are known to quote nothing of it.
var valueFree = regexp.MustCompile(`^(namespaces "[^"]*" not found|secrets( "[^"]*")? is forbidden: User "[^"]*" cannot \w+ resource "secrets")`)

func refusal(r *result) *object.Refusal {
	message := explain(r.err).Error()
	if status, answered := errors.AsType[*apierrors.StatusError](r.err); answered && r.Key.Is(object.Secret) {
		message = cmp.Or(valueFree.FindString(message), fmt.Sprintf("the cluster refused it (%s); its reason is not shown, since it may quote a value", status.ErrStatus.Reason))
	} else if at := strings.LastIndex(message, "strict decoding error: "); at >= 0 {
		message = message[at:] // what comes before may quote the whole object
	} else if meta.IsNoMatchError(r.err) {
		message = "the cluster doesn't serve this kind in this version; add its CRD to a source, or install it"
	}
	if r.As.Name != "" && apierrors.IsForbidden(r.err) {
		message += "; syncd writes it as " + r.As.String()
	}
	return &object.Refusal{Key: r.Key, Message: message}
}
