package render

import "syncd/internal/app"

func (b *build) fluxKustomization(*app.KustomizationRecipe) error {
	return b.refusePointer("spec", "can't be followed")
}

func (b *build) fluxRelease(*app.ReleaseRecipe) error {
	return b.refusePointer("spec", "can't be followed")
}
