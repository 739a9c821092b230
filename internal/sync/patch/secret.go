package patch

import (
	"regexp"
	"slices"
	"strings"

	"syncd/internal/object"
)

var (
	// secretKind errs on the side of Secrets, and needs no valid YAML.
	secretKind = regexp.MustCompile(`\bkind["']?\s*:\s*([&!]\S*\s+)*["']?Secret(List)?\b`)
	// boilerplate is a line that any Secret might start with.
	boilerplate = regexp.MustCompile(`^[\s{-]*("?(apiVersion|kind|metadata)"?:\s*["']?(v1|Secret)?["']?)?[\s{,]*$`)
)

// secretLines tells for each line whether it belongs to a Secret. The comments
// around one count, as they may hold an old value.
func secretLines(content []byte) []bool {
	t := newText(content)
	var starts []int
	for at := 0; at < len(t.s); at = t.nextLine(at) {
		starts = append(starts, at)
	}
	secret := make([]bool, len(starts))
	hide := func(from, to int) {
		first, _ := slices.BinarySearch(starts, t.lineStart(from))
		for i := first; i < len(starts) && starts[i] < to; i++ {
			secret[i] = strings.TrimRight(t.s[starts[i]:t.lineEnd(starts[i])], " ") != "---"
		}
	}
	for _, d := range t.documents() {
		objects := objectsIn(d.root)
		if d.root == nil && secretKind.MatchString(t.s[d.start:d.end]) {
			hide(d.start, d.end)
		}
		for _, n := range objects {
			switch kind := n.kind(); {
			case kind != "Secret" && (n.child("kind") != nil && n.child("kind").Alias == nil || !secretKind.MatchString(t.s[d.start:d.end])):
			case n.parent == nil || len(d.aliased) > 0: // an alias may take values from anywhere in the document
				hide(d.start, d.end)
			default:
				from, to := n.parent.lead, t.token(n.end)
				if n.index > 0 {
					from = n.parent.children[n.index-1].end
				}
				hide(min(t.nextLine(from), n.entry), max(t.lineStart(to), n.end))
			}
		}
	}
	for _, m := range read(content).Manifests {
		if m.Key.Is(object.Secret) && m.Line <= len(secret) && !secret[m.Line-1] && !strings.HasPrefix(t.s[starts[m.Line-1]:], "---") {
			hide(0, len(t.s)) // its kind is spelt in a way that only the full reader sees through
		}
	}
	return secret
}
