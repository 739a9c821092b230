package app

// ApplicationRecipe is an Argo CD Application.
type ApplicationRecipe struct {
	Namespace string
}

// SetRecipe is an Argo CD ApplicationSet, whose manifests are Applications.
type SetRecipe struct {
	Namespace string
}
