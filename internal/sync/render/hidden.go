package render

import (
	"bytes"
	"encoding/gob"
	"reflect"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/sops"
)

// variedRecipe returns a copy of a recipe with its hidden texts changed, and the values that it changed. The recipe may be nil.
func variedRecipe(recipe *app.Recipe, variation sops.Variation) (varied *app.Recipe, values sops.Values) {
	if recipe == nil || len(recipe.Hidden) == 0 {
		return recipe, nil
	}
	bare := *recipe
	bare.Hidden, bare.Folder = nil, ""
	var copied bytes.Buffer
	_ = gob.NewEncoder(&copied).Encode(bare) // that is how it came here
	_ = gob.NewDecoder(&copied).Decode(&varied)
	changeTexts(reflect.ValueOf(varied), func(text string) string {
		other, changed := variation.VaryHidden(text, recipe.Hidden)
		values = append(values, changed...)
		return other
	})
	return varied, values
}

// pathFields are the fields of a recipe that say which files are read. With other text in them there would be nothing to compare.
var pathFields = []string{"Path", "Components", "ValueFiles", "Libs", "Source", "Chart"}

// changeTexts replaces each text below a value. It leaves paths and origins alone, so that nothing is fetched from another address.
func changeTexts(v reflect.Value, change func(string) string) {
	switch kind := v.Kind(); {
	case !v.IsValid(), v.IsZero(), v.Type() == reflect.TypeFor[app.Origin]():
	case kind == reflect.String:
		v.SetString(change(v.String()))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(change(string(v.Bytes()))))
	case kind == reflect.Pointer:
		changeTexts(v.Elem(), change)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if !slices.Contains(pathFields, v.Type().Field(i).Name) {
				changeTexts(v.Field(i), change)
			}
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			changeTexts(v.Index(i), change)
		}
	case kind == reflect.Map:
		for _, key := range v.MapKeys() {
			member := reflect.New(v.Type().Elem()).Elem()
			member.Set(v.MapIndex(key))
			changeTexts(member, change)
			v.SetMapIndex(key, member)
		}
	}
}

// withoutKeys returns a recipe as a worker gets it, since only the daemon decrypts.
func withoutKeys(recipe *app.Recipe) *app.Recipe {
	if recipe == nil || recipe.Kustomization == nil {
		return recipe
	}
	sent, kustomization := *recipe, *recipe.Kustomization
	kustomization.Decryption.AgeKeys, sent.Kustomization = "", &kustomization
	return &sent
}

// hideInWarnings takes the recipe's hidden values out of the warnings, which may quote a library.
func (b *build) hideInWarnings() {
	if len(b.Warnings) == 0 {
		return
	}
	_, values := variedRecipe(b.task.Recipe, sops.OtherText)
	for file, warning := range b.Warnings {
		b.Warnings[file] = object.HideValues(warning, values)
	}
}
