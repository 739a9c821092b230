package sync

import (
	"errors"

	"syncd/internal/object"
	"syncd/internal/reconcile"
)

// The kinds of error that are the caller's doing. The engine's errors wrap them, or are an *Invalid.
var (
	ErrNotFound   = errors.New("not found")
	ErrBadRequest = errors.New("bad request")
	ErrExists     = errors.New("already exists")
	ErrConflict   = errors.New("conflict")
)

// ErrUnreachable is wrapped by an error that is the cluster's own.
var ErrUnreachable = reconcile.ErrUnreachable

// Invalid is the refusal of a change, field by field. Nothing was changed.
type Invalid struct{ Problems object.Problems }

func (i *Invalid) Error() string { return i.Problems.Error() }

func invalid(field, message string) error {
	return &Invalid{object.Problems{{Field: field, Message: message}}}
}

// asInvalid turns a target's refusal into an *Invalid, and leaves any other error as it is.
func asInvalid(err error) error {
	if failure, ok := errors.AsType[*reconcile.Failure](err); ok {
		return &Invalid{failure.Problems()}
	}
	return err
}
