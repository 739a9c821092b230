// Package api has the types that the JSON API, its client, the page and the commands share, and the errors that a request can get.
package api

import (
	"errors"

	"syncd/internal/object"
)

// The kinds of error that are the caller's doing. An error wraps one of them, or is an *Invalid.
var (
	ErrNotFound   = errors.New("not found")
	ErrBadRequest = errors.New("bad request")
	ErrExists     = errors.New("already exists")
	ErrConflict   = errors.New("conflict")
)

// ErrOutdated refuses a change whose effect is not the one that was previewed.
var ErrOutdated = errors.New("nothing was applied, because the change would no longer do what its preview showed")

// Invalid is the refusal of a change, field by field. Nothing was changed.
type Invalid struct{ Problems object.Problems }

func (i *Invalid) Error() string { return i.Problems.Error() }

// InvalidField returns the refusal of one field, which may be empty for the whole request.
func InvalidField(field, message string) error {
	return &Invalid{object.Problems{{Field: field, Message: message}}}
}
