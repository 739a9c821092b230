package render

import "syncd/internal/app"

func (b *build) argoApplication(*app.ApplicationRecipe) error {
	return b.refusePointer("spec", "can't be followed")
}

func (b *build) argoSet(*app.SetRecipe) error {
	return b.refusePointer("spec", "can't be followed")
}
