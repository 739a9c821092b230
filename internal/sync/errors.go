package sync

import (
	"errors"

	"syncd/internal/object"
)

// The kinds of error that are the caller's doing. The engine's errors wrap them, or are an *Invalid.
var (
	ErrNotFound   = errors.New("not found")
	ErrBadRequest = errors.New("bad request")
	ErrExists     = errors.New("already exists")
	ErrConflict   = errors.New("conflict")
)

// Invalid is the refusal of a change, field by field. Nothing was changed.
type Invalid struct{ Problems object.Problems }

func (i *Invalid) Error() string { return i.Problems.Error() }

func invalid(field, message string) error {
	return &Invalid{object.Problems{{Field: field, Message: message}}}
}

// asInvalid turns a target's refusal into an *Invalid, and leaves any other error as it is.
func asInvalid(err error) error {
	if refusal, ok := errors.AsType[*object.Refusal](err); ok {
		return &Invalid{object.Problems{{Object: refusal.Key.String(), Message: refusal.Message}}}
	}
	return err
}
