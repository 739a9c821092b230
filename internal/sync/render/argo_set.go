package render

import "syncd/internal/app"

func (b *build) argoSet(*app.SetRecipe) error {
	return b.refusePointer("spec", "can't be followed")
}
