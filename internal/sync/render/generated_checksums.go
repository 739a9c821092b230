package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"syncd/internal/sync/source"
)

// This file keeps a takeover from restarting Pods for the sake of a checksum.
//
// Many charts annotate a Pod template with the checksum of a Secret's template. At an install Helm runs that template twice, with another
// random password each time, so no later rendering gives the same checksum. syncd keeps the live one for as long as its own stays the same.

// minChecksum is how many hexadecimal digits make a checksum.
const minChecksum = 16

func isNotHex(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }

func isChecksum(text string) bool {
	return len(text) >= minChecksum && !strings.ContainsFunc(text, isNotHex)
}

// checksumFields returns the annotations of Pod templates that hold a checksum.
func checksumFields(files map[string]string, namespace string) []field {
	candidates := maps.Clone(files)
	maps.DeleteFunc(candidates, func(_, text string) bool { // parsing costs far more than this
		for word := range strings.FieldsFuncSeq(text, isNotHex) {
			if len(word) >= minChecksum {
				return !strings.Contains(text, "annotations")
			}
		}
		return true
	})
	return slices.DeleteFunc(fieldsIn(candidates, namespace), func(f field) bool {
		return !strings.Contains(f.path, ".template.metadata.annotations.") || !isChecksum(f.text)
	})
}

// keepChecksums puts into a chart's output the checksums that its workloads had when syncd took them over.
func (b *build) keepChecksums(r *stableRandom, namespace string, files map[string]string) {
	checksums := checksumFields(files, namespace)
	if len(checksums) == 0 {
		return
	}
	keyFor := func(f field) string { return keyOf("%q %q checksum %s", r.release, f.file, f.text) } // part of the store's format
	workloads := b.existing(checksums)
	differing := slices.DeleteFunc(slices.Clone(checksums), func(f field) bool {
		live := workloads.foreign[f.object][f.path]
		return live == f.text || !isChecksum(live)
	})
	mayKeep := len(differing) > 0 && b.configurationStays(fieldsIn(files, namespace))
	for _, f := range checksums {
		live := workloads.foreign[f.object][f.path]
		if mayKeep && slices.Contains(differing, f) {
			value, _ := json.Marshal(live) // it is text
			r.store(keyFor(f), value)
		} else if !workloads.ours[f.object] || json.Unmarshal(r.stored(keyFor(f)), &live) != nil {
			continue
		}
		files[f.file] = strings.ReplaceAll(files[f.file], f.text, live)
		b.Regenerated = slices.DeleteFunc(b.Regenerated, func(other source.Regenerated) bool { return other == f.regenerated() })
	}
}

// configurationStays reports whether the target has every ConfigMap and Secret as it is rendered. If not, Pods may have a reason to restart.
func (b *build) configurationStays(fields []field) bool {
	data := slices.DeleteFunc(withoutHooks(fields), func(f field) bool {
		return f.object.APIVersion != "v1" || !strings.HasPrefix(f.path, "data.") && !strings.HasPrefix(f.path, "binaryData.")
	})
	existing := b.existing(data)
	return !slices.ContainsFunc(data, func(f field) bool {
		live, exists := existing.foreign[f.object][f.path]
		return !exists || live != f.text
	})
}

func withoutHooks(fields []field) []field {
	hooks := map[place]bool{}
	for _, f := range fields {
		if f.path == "metadata.annotations.helm.sh/hook" {
			hooks[place{file: f.file, document: f.document}] = true
		}
	}
	return slices.DeleteFunc(fields, func(f field) bool { return hooks[place{file: f.file, document: f.document}] })
}
