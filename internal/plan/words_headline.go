package plan

import (
	"fmt"
	"slices"
	"strings"

	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file words the sentence with which a report starts.

// headline says what the revision does, and what the plan leaves out.
func (r *Report) headline() string {
	var gaps []string
	count := func(n int, noun, what string) {
		if n > 0 {
			gaps = append(gaps, reconcile.Count(n, noun)+" "+what)
		}
	}
	count(r.countApps(Suspended), "app", "suspended")
	count(r.countApps(Skipped), "app", "skipped")
	count(len(r.Unknown), "input", "unknown")
	count(len(r.NotActedOn), "declaration", "not acted on")
	if gaps == nil {
		return r.verdict()
	}
	return r.verdict() + " Left out: " + strings.Join(gaps, ", ") + "."
}

// verdict says in a sentence what the revision does.
func (r *Report) verdict() string {
	switch {
	case r.byApp:
		return r.verdictOfApps()
	case r.Outcome == Refused && len(r.Changes) == 0:
		return fmt.Sprintf("Refused, with %s. Nothing would change.", reconcile.Count(len(r.Errors), "error"))
	case r.isCheck() && len(r.Warnings) > 0:
		return fmt.Sprintf("Valid: %s, with %s.", reconcile.Count(r.Objects, "object"), reconcile.Count(len(r.Warnings), "warning"))
	case r.isCheck():
		return fmt.Sprintf("Valid: %s.", reconcile.Count(r.Objects, "object"))
	case len(r.Changes)+len(r.Hooks) == 0 && len(r.Reencrypted) > 0:
		return reconcile.Count(len(r.Reencrypted), "encrypted file") + " changed, with effects that a plan can't see."
	case len(r.Changes)+len(r.Hooks) == 0:
		return "No object changes."
	}
	sentence := r.effects()
	if len(r.Warnings) > 0 {
		sentence += "; " + reconcile.Count(len(r.Warnings), "new warning")
	}
	switch r.Outcome {
	case Held:
		sentence = "Held for confirmation. Once confirmed: " + sentence
	case Refused: // only a folder that is gone is refused with changes
		sentence = "Refused, since its folder is gone. Nothing would change. With the folder left empty, and once confirmed: " + sentence
	}
	return sentence + "."
}

// effects reads "1 object changed; 2 Pods replaced", and is empty if there are none.
func (r *Report) effects() string {
	objects, pods := map[state.Action]int{}, PodEffect{}
	for _, change := range r.Changes {
		objects[change.Action]++
	}
	for _, p := range r.Pods {
		pods.Created, pods.Deleted, pods.Replaced, pods.Pending = pods.Created+p.Created, pods.Deleted+p.Deleted, pods.Replaced+p.Replaced, pods.Pending+p.Pending
		pods.Adopted, pods.Orphaned, pods.Stale = pods.Adopted+p.Adopted, pods.Orphaned+p.Orphaned, pods.Stale+p.Stale
	}
	changes := tally{noun: "object"}
	for _, action := range actions {
		changes.add(objects[action], actionWords[action])
	}
	changes.add(len(r.Moves), "moved between apps")
	hooks := tally{noun: "hook"}
	hooks.add(len(r.Hooks), "run")
	return joinPresent("; ", changes.text, hooks.text, pods.words())
}

func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// tally reads "2 Pods replaced, 1 created".
type tally struct{ noun, text string }

func (t *tally) add(n int, what string) {
	if n > 0 && t.text == "" {
		t.text = reconcile.Count(n, t.noun) + " " + what
	} else if n > 0 {
		t.text += fmt.Sprintf(", %d %s", n, what)
	}
}

func (p PodEffect) words() string {
	t := tally{noun: "Pod"}
	t.add(p.Replaced, "replaced")
	t.add(p.Created, "created")
	t.add(p.Deleted, "deleted")
	t.add(p.Adopted, "adopted")
	t.add(p.Orphaned, "orphaned")
	t.add(p.Stale, "left stale")
	if p.Pending > 0 {
		t.text += fmt.Sprintf(" (%d can't start)", p.Pending)
	}
	return t.text
}
