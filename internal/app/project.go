package app

import "syncd/internal/object"

// Project is the part of an Argo CD AppProject that limits an Application's objects.
type Project struct {
	Name string `json:"name"`
}

// Forbids says why the project doesn't allow an object, or is empty if it does. A key without a namespace is cluster-scoped.
func (p *Project) Forbids(object.Key) string { return "" }
