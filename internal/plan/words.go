package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// section is a part of a report in words, which text and Markdown lay out each in their way.
type section struct {
	title string
	// app is set in a section about one app, whose title is then what happens to it.
	app string
	// aside marks a section that follows those of the apps, and is folded sooner.
	aside bool
	lines []line
}

// line starts with a mark as in a diff: + comes, - goes, ~ changes, ! needs attention.
type line struct {
	mark  byte
	depth int
	text  string
}

func (s *section) add(mark byte, depth int, text string) {
	s.lines = append(s.lines, line{mark, depth, text})
}

var (
	actionMarks = map[state.Action]byte{state.Deleted: '-', state.Deferred: '-', state.Replaced: '!', state.Released: '~', state.Configured: '~', state.Created: '+'}
	actionWords = map[state.Action]string{
		state.Deleted: "pruned", state.Deferred: "pruned once its old Pods are gone",
		state.Replaced: "deleted and created again", state.Released: "kept, but no longer managed", state.Configured: "changed", state.Created: "created",
	}
)

func (r *Report) sections() []section {
	warnings := notices("Warnings", r.Warnings)
	files := map[string][]string{} // by reason
	for _, skipped := range r.Skipped {
		files[skipped.Reason] = append(files[skipped.Reason], skipped.File)
	}
	for _, skipped := range r.Skipped {
		switch alike := files[skipped.Reason]; {
		case !r.byApp || len(alike) < mergeFrom:
			warnings.add(' ', 0, skipped.File+" is skipped: "+skipped.Reason)
		case skipped.File == alike[0]:
			warnings.add(' ', 0, firstAndCount(alike)+" are skipped: "+skipped.Reason)
			alike[0] = ""
		}
	}
	if len(r.Warnings) == 0 {
		warnings.title = "Skipped"
	}
	all := []section{notices("Errors", r.Errors), notices("Held because", r.Holds), warnings, r.inputSection(), r.waveSection()}
	switch {
	case r.isCheck():
		all = append(all, r.hookSection())
	case r.byApp:
		all = append(all, r.appSections()...)
	default:
		all = append(all, r.objectSection(), r.hookSection(), r.podSection(), r.envSection())
	}
	for _, s := range []section{r.leftOutSection(), notices("Unknown", r.Unknown), notices("Not acted on", r.NotActedOn)} {
		s.aside = true
		all = append(all, s)
	}
	return all
}

func (r *Report) objectSection() section {
	s := section{title: "Objects"}
	for _, change := range r.Changes {
		words := actionWords[change.Action]
		if change.Succeeds != "" {
			words += " in place of " + change.Succeeds
		}
		if change.File != "" { // a Namespace that an app creates for itself has none
			words += " (" + object.Place(change.File, change.Line) + ")"
		}
		s.add(actionMarks[change.Action], 0, change.Label()+" "+words)
		for _, field := range change.Fields {
			before, after := valueText(field.Before), valueText(field.After)
			switch {
			case before == after: // both are hidden
				s.add(' ', 1, field.Field+": changed "+object.Hidden)
			case change.toldBelow:
				s.add(' ', 1, field.Field+": "+inBrief(before, after))
			default:
				s.add(' ', 1, field.Field)
				s.addValues(before, after)
			}
		}
	}
	return s
}

// inBrief reads "2 -> 3", and only "changed" for values that don't fit on a line.
func inBrief(before, after string) string {
	const longest = 100
	if len(before+after) > longest || strings.Contains(before+after, "\n") {
		return "changed"
	}
	return cmp.Or(before, "(none)") + " -> " + cmp.Or(after, "(none)")
}

// valueText gives a value as it would be written in YAML, but several lines of text as they are.
func valueText(value json.RawMessage) string {
	var text string
	if value == nil || json.Unmarshal(value, &text) == nil && strings.Contains(text, "\n") {
		return text
	}
	written, _ := yaml.JSONToYAML(value) // it is JSON
	if text != "" && strings.Count(string(written), "\n") > 1 {
		return text // the encoder folded a long line
	}
	return strings.TrimSuffix(string(written), "\n")
}

// addValues shows the lines in which two values differ, with a little of what is around them.
func (s *section) addValues(before, after string) {
	ended := func(text string) string {
		if text != "" && (!strings.HasSuffix(text, "\n") || strings.TrimSuffix(before, "\n") == strings.TrimSuffix(after, "\n")) {
			return text + "\n"
		}
		return text
	}
	diff, _ := udiff.ToUnifiedDiff("", "", ended(before), udiff.Lines(ended(before), ended(after)), 2) // the edits are its own
	marks := map[udiff.OpKind]byte{udiff.Delete: '-', udiff.Insert: '+', udiff.Equal: ' '}
	for i, hunk := range diff.Hunks {
		if i > 0 {
			s.add(' ', 2, "…")
		}
		for _, l := range hunk.Lines {
			s.add(marks[l.Kind], 2, strings.TrimSuffix(l.Content, "\n"))
		}
	}
}

func (r *Report) podSection() section {
	s := section{title: "Pods"}
	for _, effect := range r.Pods {
		mark := byte('~')
		if effect.Stale+effect.Pending+effect.Orphaned > 0 {
			mark = '!'
		}
		s.add(mark, 0, fmt.Sprintf("%s: %s", effect.Key(), effect.words()))
	}
	return s
}

func (r *Report) envSection() section {
	s := section{title: "Environment"}
	for _, effect := range r.Env {
		if title := fmt.Sprintf("%s, container %s", effect.Key(), effect.Container); effect.NeedsRestart {
			s.add('!', 0, title+": running Pods keep the old values until they are restarted")
		} else {
			s.add('~', 0, title)
		}
		for _, change := range effect.Changes {
			for i, value := range []*env.Value{change.Old, change.New} {
				if value != nil {
					s.add("-+"[i], 2, strings.TrimSuffix(fmt.Sprintf("%s=%s  from %s", change.Name, value.Value, cmp.Or(value.From, string(value.Origin))), "  from "))
				}
			}
		}
	}
	return s
}

// notes says what the plan could not see.
func (r *Report) notes() (notes []string) {
	if r.BaseFault != "" {
		notes = append(notes, r.BaseFault)
	}
	if n := len(r.Encrypted); n > 0 {
		notes = append(notes, fmt.Sprintf("Not decrypted: %s. An encrypted value is opaque here, and counts as changed when its ciphertext does.", strings.Join(r.Encrypted, ", ")))
	}
	if len(r.Reencrypted) > 0 && !r.isCheck() {
		notes = append(notes, "Changed by this revision: "+strings.Join(r.Reencrypted, ", ")+".")
	}
	if r.OldWarnings > 0 {
		notes = append(notes, fmt.Sprintf("Not listed: %s that the base has too.", reconcile.Count(r.OldWarnings, "warning")))
	}
	unlisted := func(what string, all []api.Notice) {
		var apps []string
		for _, notice := range all {
			apps = append(apps, cmp.Or(notice.App, r.Apps[0].Name))
		}
		slices.Sort(apps)
		if len(apps) > 0 {
			notes = append(notes, fmt.Sprintf("As in the base, app %s: something is %s. A plan without a base lists it.", firstAndCount(slices.Compact(apps)), what))
		}
	}
	unlisted("unknown", r.oldUnknown)
	unlisted("not acted on", r.oldNotActedOn)
	return notes
}

// subject names the revisions.
func (r *Report) subject() string {
	if r.Base == "" {
		return api.Short(r.Revision)
	}
	return api.Short(r.Revision) + " against " + api.Short(r.Base)
}
