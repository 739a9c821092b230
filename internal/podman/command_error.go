package podman

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"syncd/internal/env"
	"syncd/internal/object"
)

// commandError is a failed command's standard error. It is kept whole until secrets are hidden, since half a secret would not be recognized.
type commandError string

// Error gives Podman's own words, on one short line.
func (e commandError) Error() string {
	message := string(e)
	if at := strings.LastIndex("\n"+message, "\nError: "); at >= 0 { // warnings come before it
		message = message[at+len("Error: "):]
	}
	return fmt.Sprintf("%.1000s", strings.Join(strings.Fields(message), " "))
}

// withoutSecrets hides the secret values in an error that quotes a command or a variable.
func withoutSecrets(err error, started []env.Container) error {
	if err == nil {
		return nil
	}
	if whole, ok := errors.AsType[commandError](err); ok {
		return commandError(masker(started).Replace(string(whole)))
	}
	return errors.New(masker(started).Replace(err.Error()))
}

func masker(started []env.Container) *strings.Replacer {
	var spellings []string
	for _, c := range started {
		values := slices.Concat(c.Command, c.Args)
		for _, v := range c.Variables {
			values = append(values, v.Value)
		}
		for _, v := range values {
			if trimmed := strings.TrimSpace(v.Value); v.Secret && trimmed != "" {
				quoted := strconv.Quote(v.Value)
				spellings = append(spellings, escaped([]string{trimmed})...)
				spellings = append(spellings, quoted[1:len(quoted)-1], trimmed, strings.Join(strings.Fields(trimmed), " "))
			}
		}
	}
	var pairs []string
	for _, spelling := range object.LongestFirst(spellings) { // one secret may begin with another
		pairs = append(pairs, spelling, object.Hidden)
	}
	return strings.NewReplacer(pairs...)
}
