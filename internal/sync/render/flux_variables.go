package render

import (
	"errors"

	"github.com/fluxcd/pkg/envsubst"
)

// evalVariables is envsubst.Eval, with an error where that panics, as it does on ${NAME:3:-9}.
func evalVariables(text string, lookUp func(name string) (string, bool)) (_ string, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it asks for a part that its value doesn't have")
		}
	}()
	return envsubst.Eval(text, lookUp)
}
