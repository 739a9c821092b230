package app

// KustomizationRecipe is a Flux Kustomization, with its source and variables looked up.
// With only Path set, it builds a folder of the source as Flux does by default.
type KustomizationRecipe struct {
	Origin Origin
	Path   string // from the root of the origin; empty is the root
}

// ReleaseRecipe is a Flux HelmRelease, with its chart's source and its values looked up.
type ReleaseRecipe struct {
	Origin Origin
}
