package render

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// decryption is a file that a build decrypted.
type decryption struct{ encrypted, plain []byte }

// vary builds again with the values that were decrypted, looked up in Secrets or hidden in the recipe changed. It returns the values that
// it changed, and the files or the refusal that came of it.
func (b *build) vary(variation sops.Variation, unchecked bool) (values sops.Values, files map[string]string, refusal string) {
	varied, task := map[string][]byte{}, b.task
	task.Recipe, values = variedRecipe(task.Recipe, variation)
	for name, file := range b.decrypted {
		content, changed := variation.Vary(name, file.encrypted, file.plain)
		varied[name], values = content, append(values, changed...)
	}
	lookups := []secretVariation{sameSecrets}
	if variation == sops.OtherText && len(b.lookedUp) > 0 {
		// A chart that parses a certificate fails on other text, and most can do without the Secret.
		values, lookups = append(values, b.lookedUp...), []secretVariation{otherSecrets, noSecrets}
	}
	if len(values) == 0 {
		return nil, nil, ""
	}
	for _, secrets := range lookups {
		other := newBuild(task, b.daemon, func(name string, encrypted []byte) ([]byte, error) {
			if content, ok := varied[name]; ok {
				return content, nil
			}
			if b.task.Concealed {
				return b.decrypt(name, encrypted)
			}
			return nil, errors.New("the real build did not read " + name)
		})
		other.unchecked, other.secretLookups = unchecked, secrets
		err := other.run()
		if err == nil {
			return object.LongestFirst(values), other.files, ""
		}
		refusal = cmp.Or(refusal, reasonOf(err))
	}
	return object.LongestFirst(values), nil, refusal
}

func reasonOf(err error) string {
	if refusal, ok := errors.AsType[*source.ContentError](err); ok {
		return refusal.Reason
	}
	return err.Error()
}

// traceDecrypted finds the fields of the rendered files that were made from decrypted values.
func (b *build) traceDecrypted() {
	if len(b.decrypted)+len(b.lookedUp) == 0 && (b.task.Recipe == nil || len(b.task.Recipe.Hidden) == 0) {
		return
	}
	variants := map[string][]manifest.Variant{}
	for _, variation := range []sops.Variation{sops.OtherText, sops.OtherBooleans} {
		// A refusal leaves no files, so that Trace takes every value for derived.
		values, files, _ := b.vary(variation, true)
		for name := range b.files {
			variants[name] = append(variants[name], manifest.Variant{Variation: variation, Values: values, Text: []byte(files[name])})
		}
	}
	b.Decrypted = map[string]source.DecryptedByObject{}
	for name, text := range b.files {
		b.Decrypted[name] = manifest.Trace([]byte(text), variants[name])
	}
}

// hideDecrypted takes decrypted values, and parts of them, out of the reason for a refusal.
// It builds again with other values: a word that is in both refusals did not come from them, and stays.
func (b *build) hideDecrypted(reason string) string {
	values, _, other := b.vary(sops.OtherText, false)
	if len(values) == 0 || other == reason {
		return reason
	}
	words, otherWords := word.FindAllString(reason, -1), word.FindAllString(other, -1)
	secret := map[string]bool{}
	if len(words) == len(otherWords) { // the same complaint, about other values
		for i := range words {
			secret[words[i]] = secret[words[i]] || words[i] != otherWords[i]
		}
	} else {
		for _, found := range word.FindAllString(strings.Join(values, " "), -1) {
			secret[found] = len(found) >= minSecret && !slices.Contains(otherWords, found)
		}
		// Only the real values lead to this complaint, so any word of unknown origin may have been made from them.
		lowered := word.FindAllString(strings.ToLower(strings.Join(values, " ")), -1)
		for _, found := range words {
			known := slices.Contains(otherWords, found) || slices.ContainsFunc(b.clear, func(text []byte) bool { return bytes.Contains(text, []byte(found)) })
			encoded := len(found) >= minSecret && !ordinaryWord.MatchString(found)
			secret[found] = secret[found] || !known && (encoded || slices.Contains(lowered, strings.ToLower(found)))
		}
	}
	for _, value := range values {
		if object.HideWord(other, value) == other {
			reason = object.HideWord(reason, value)
		}
	}
	reason = word.ReplaceAllStringFunc(reason, func(found string) string {
		if found != "hidden" && (secret[found] || values.In(found) && !slices.Contains(otherWords, found)) {
			return object.Hidden
		}
		return found
	})
	return hiddenRun.ReplaceAllString(reason, object.Hidden)
}

// hiddenRun matches hidden words with what joins them, which is a part of the value too.
var hiddenRun = regexp.MustCompile(`\(hidden\)([^\pL\pN"]*\(hidden\))+`)

// ordinaryWord matches what a library may say, and not what encoding or hashing a value gives.
var ordinaryWord = regexp.MustCompile(`^[A-Za-z][a-z]*$`)
