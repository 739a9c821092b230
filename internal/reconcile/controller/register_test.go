package controller

import (
	"testing"

	"syncd/internal/object"
)

func TestTheTableOfKindsNamesEveryController(t *testing.T) {
	for _, kind := range object.Kinds() {
		if _, registered := controllers[kind.GroupKind]; registered != kind.Controlled {
			t.Errorf("%s: Controlled is %v, and registered is %v", kind.Kind, kind.Controlled, registered)
		}
	}
}
