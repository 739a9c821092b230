// Package flux turns Flux's pointers into apps. It does no I/O.
package flux

import (
	"syncd/internal/app"
	"syncd/internal/object"
)

// Resolve returns what a pointer asks for. The Rules are filled in as far as they can be, also if there are Problems.
func Resolve(pointer *app.Declaration, tree app.Tree) app.Spec {
	return app.Spec{Problems: object.Problems{{Message: "can't be followed"}}}
}

// NotActedOn says why syncd passes over an object of a delivery kind that is no pointer, or is empty if it reads such objects.
func NotActedOn(declared *app.Declaration) string { return "" }

// StillActive says how to stop Flux from acting on a pointer that a cluster has, or is empty if it doesn't act on it.
func StillActive(live *app.Declaration) (remedy string) { return "" }
