package render

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file finds the fields in which generated values end up.

// execution runs a chart's templates once more, and returns its manifests by file.
type execution func() (map[string]string, error)

// field is one text or number in a chart's output.
type field struct {
	place
	object source.Lookup
	text   string // of a Secret's data, decoded
}

// place is the same for a field in two executions, whatever its object is called.
type place struct {
	file     string
	document int
	path     string
}

// fieldsIn returns the fields of a chart's output in a stable order.
func fieldsIn(files map[string]string, namespace string) (fields []field) {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for i, tree := range manifest.Objects(files[file]) {
			name := nameOf(tree)
			name.Namespace = cmp.Or(name.Namespace, namespace)
			eachField(tree, func(path, text string) { fields = append(fields, field{place{file, i, path}, name, text}) })
		}
	}
	return fields
}

// eachField visits an object's scalars. An item of a list goes by its name if it is the first to have it, and a Secret's stringData counts as its data.
func eachField(tree object.Tree, visit func(path, text string)) {
	isSecret := tree["kind"] == object.Secret.Kind
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case nil:
		case object.Tree:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if key != "openAPIV3Schema" { // it is large, and holds no generated value
					walk(strings.TrimPrefix(path+"."+key, "."), value[key])
				}
			}
		case []any:
			seen := map[string]bool{}
			for i, item := range value {
				named, _ := item.(object.Tree)
				name, _ := named["name"].(string)
				if seen[name] { // as when one volume is mounted twice
					name = ""
				}
				seen[name] = true
				walk(fmt.Sprintf("%s[%s]", path, cmp.Or(name, fmt.Sprint(i))), item)
			}
		default:
			text := fmt.Sprint(value)
			if key, given := strings.CutPrefix(path, "stringData."); isSecret && given {
				path = "data." + key
			} else if plain, err := base64.StdEncoding.DecodeString(text); isSecret && err == nil && strings.HasPrefix(path, "data.") {
				text = string(plain)
			}
			visit(path, text)
		}
	}
	walk("", tree)
}

const (
	// minSearchText is the length from which a random text is not found anywhere by chance.
	minSearchText = 8
	// maxTrials bounds the executions that are spent on values which a chart has changed beyond recognition.
	maxTrials = 16
)

// searchText returns the text by which a draw's value may be recognised, or nothing.
func (d draw) searchText() string {
	var text string
	var certificate struct{ Cert string }
	if json.Unmarshal(d.value, &text) != nil && json.Unmarshal(d.value, &certificate) == nil {
		text = strings.TrimSpace(certificate.Cert)
	}
	return text
}

// other returns a value that differs from the draw's in every part.
func (d draw) other() json.RawMessage {
	if d.function == "now" {
		later, _ := json.Marshal(time.Now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second))
		return later
	}
	return d.again()
}

// tracer finds where the draws of one execution ended up.
type tracer struct {
	random    *stableRandom
	execute   execution
	namespace string
	fields    []field
	trials    int
}

// fieldsOf returns the fields that hold a draw's value, or were made from it.
func (t *tracer) fieldsOf(d draw) (found []field) {
	if wanted := d.searchText(); len(wanted) >= minSearchText {
		for _, f := range t.fields {
			if strings.Contains(f.text, wanted) {
				found = append(found, f)
			}
		}
	}
	if found != nil || t.trials >= maxTrials {
		return found
	}
	t.trials++
	return t.changedBy(d)
}

// changedBy executes the chart with other values for some draws, and returns the fields that then differ. Nothing of that is stored.
func (t *tracer) changedBy(draws ...draw) []field {
	r := t.random
	chosen, keep, made := r.chosen, r.keep, r.draws
	defer func() { r.chosen, r.keep, r.draws = chosen, keep, made }()
	r.chosen, r.keep = maps.Clone(chosen), func(string, json.RawMessage) {}
	for _, d := range draws {
		r.chosen[d.key] = d.other()
	}
	files, err := t.execute()
	if err != nil {
		r.running = nil
		return nil
	}
	texts := map[place]string{}
	for _, f := range fieldsIn(files, t.namespace) {
		texts[f.place] = f.text
	}
	return slices.DeleteFunc(slices.Clone(t.fields), func(f field) bool { return texts[f.place] == f.text })
}

var label = regexp.MustCompile(`[\pL\pN_.@][\pL\pN_.@-]*`)

// How much of the text around a value is searched for labels, and how many are taken.
const (
	labelReach = 400
	maxLabels  = 8
)

// labelsOf returns the words that may tell a value from others in the same text, such as a user's name in a file
// of passwords, the likeliest first. markValues puts a zero byte in the place of each generated value.
func labelsOf(text, value string, markValues *strings.Replacer) []string {
	before, after, found := strings.Cut(text, value)
	if !found || value == "" {
		return nil
	}
	before, after = markValues.Replace(before[max(0, len(before)-labelReach):]), markValues.Replace(after[:min(len(after), labelReach)])
	start := strings.LastIndexByte(before, '\n') + 1
	restOfLine, below, _ := strings.Cut(after, "\n")
	ownLine := !strings.Contains(before[start:]+restOfLine, "\x00")
	opensItem := strings.HasPrefix(strings.TrimSpace(before[start:]), "- ")
	last := strings.LastIndexByte(before, 0) + 1
	backwards := func(text string) []string {
		words := label.FindAllString(text, -1)
		slices.Reverse(words)
		return words
	}
	labels := backwards(before[max(start, last):])
	if ownLine {
		labels = append(labels, label.FindAllString(restOfLine, -1)...)
	}
	if opensItem { // the rest of its item in a list follows it
		below, _, _ = strings.Cut(below, "- ")
		labels = append(labels, label.FindAllString(below, -1)...)
	} else if last < start {
		above := before[last:start]
		if last > 0 { // what shares a line with the value before is that one's
			_, above, _ = strings.Cut(above, "\n")
		}
		labels = append(labels, backwards(above)...)
	}
	return labels[:min(len(labels), maxLabels)]
}
