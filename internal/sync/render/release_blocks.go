package render

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// blockEnding is what becomes of the blank lines after a |+ block that ends a document. Versions of Helm differ on it.
// The numbers are part of the store's format.
type blockEnding int

const (
	asHelm42 blockEnding = iota // the last document of a file as in 4.3, and the others as in 4.1
	asHelm41                    // they are dropped, as in every version up to it
	asHelm43                    // they stay, and one is added
)

var blockHeader = regexp.MustCompile(`(?m)\s[|>]\+\d?\s*(#.*)?$`)

// keepsBlankLines reports whether YAML has such a block.
func keepsBlankLines(text string) bool {
	return (strings.Contains(text, "|+") || strings.Contains(text, ">+")) && blockHeader.MatchString(text)
}

// end returns a document with the newlines that Helm ends it with.
func (e blockEnding) end(document string, isLast bool) string {
	switch {
	case !keepsBlankLines(document):
		return strings.TrimSuffix(document, "\n") + "\n"
	case e == asHelm43, e == asHelm42 && isLast:
		return document + "\n"
	}
	return strings.TrimRightFunc(document, unicode.IsSpace) + "\n"
}

// settleBlocks has a release that is taken over go on in the way of the Helm that installed it, so that no ConfigMap changes by a newline.
func (b *build) settleBlocks(r *stableRandom, namespace string, files map[string]string, execute execution) (map[string]string, error) {
	withBlocks := func(files map[string]string) map[string]string {
		found := maps.Clone(files)
		maps.DeleteFunc(found, func(_, text string) bool { return !keepsBlankLines(text) })
		return found
	}
	if len(withBlocks(files)) == 0 {
		return files, nil
	}
	key, ending := keyOf("%q block ending", r.release), &b.daemon.blockEnding
	if json.Unmarshal(r.stored(key), ending) == nil {
		return execute()
	}
	existing := b.existing(fieldsIn(withBlocks(files), namespace))
	differsInNewlines := func(f field) bool {
		live := existing.foreign[f.object][f.path]
		return live != "" && live != f.text && strings.TrimSpace(live) == strings.TrimSpace(f.text)
	}
	if !slices.ContainsFunc(fieldsIn(withBlocks(files), namespace), differsInNewlines) {
		return files, nil
	}
	for _, *ending = range []blockEnding{asHelm41, asHelm43} {
		other, err := execute()
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(fieldsIn(withBlocks(other), namespace), differsInNewlines) {
			value, _ := json.Marshal(*ending) // it is a number
			r.store(key, value)
			return other, nil
		}
	}
	*ending = asHelm42
	return files, nil
}
