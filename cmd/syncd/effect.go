package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/state"
)

// consequencesShown keeps a change to a large workload on one screen.
const consequencesShown = 20

const outdatedNote = "Nothing was applied, because things have changed since that preview. Here is a new one."

var (
	errNoReason    = errors.New("say why with --reason TEXT; the team sees it until the change ends")
	errUnconfirmed = errors.New("nothing was changed; to allow what is held, add --confirm")
)

// sender sends a change. The digest is empty, or that of the preview that someone agreed to.
type sender func(dryRun bool, digest string) (api.Effect, error)

// change previews a change, asks, makes it, and prints what it did. Check may refuse the preview, and may be nil.
func (r *remote) change(ctx context.Context, send sender, check func(api.Effect) error) (err error) {
	var effect api.Effect
	if r.dryRun {
		effect, err = send(true, "")
	} else {
		effect, err = applyPreviewed(send, os.Stderr, r.approver(ctx, check))
	}
	if err != nil {
		return err
	}
	return r.print(effect, func(out io.Writer) { printEffect(out, effect) })
}

// approver passes a preview that needs no --confirm or has it, that check passes, and that the user, if asked, agrees to.
func (r *remote) approver(ctx context.Context, check func(api.Effect) error) func(api.Effect) (seen bool, err error) {
	return func(preview api.Effect) (bool, error) {
		if len(preview.Holds) > 0 && !r.confirm {
			printEffect(os.Stderr, preview)
			return false, errUnconfirmed
		}
		if check != nil {
			if err := check(preview); err != nil {
				return false, err
			}
		}
		return r.asks(), r.ask(ctx, func(out io.Writer) { printEffect(out, preview) })
	}
}

// applyPreviewed makes a change once approve has passed its preview. If someone
// saw that preview and the change would now do anything else, it starts over.
func applyPreviewed(send sender, notes io.Writer, approve func(api.Effect) (seen bool, err error)) (api.Effect, error) {
	for {
		preview, err := send(true, "")
		if err != nil {
			return preview, err
		}
		if seen, err := approve(preview); err != nil {
			return preview, err
		} else if !seen {
			return send(false, "")
		}
		if effect, err := send(false, preview.Digest); !errors.Is(err, api.ErrOutdated) {
			return effect, err
		}
		fmt.Fprintln(notes, outdatedNote)
	}
}

// plainChange asks for and makes a change that touches no object by itself, such as a pause. A sentence is its whole preview.
func (r *remote) plainChange(ctx context.Context, summary string, send func() error) error {
	effect := api.Effect{Summary: summary, DryRun: true, Changes: []api.ObjectChange{}, Consequences: []api.Consequence{}}
	preview := func(out io.Writer) { printEffect(out, effect) }
	if r.dryRun {
		return r.print(effect, preview)
	}
	if err := r.ask(ctx, preview); err != nil {
		return err
	}
	return send()
}

func printEffect(out io.Writer, effect api.Effect) {
	if effect.DryRun {
		fmt.Fprint(out, "dry run: ")
	}
	fmt.Fprintln(out, printable(effect.Summary))
	printEffectChanges(out, effect)
	for _, left := range effect.LeftOut {
		printDetail(out, "left out", left.String())
	}
	for i, consequence := range effect.Consequences {
		if i == consequencesShown {
			printDetail(out, "then", fmt.Sprintf("%d more", len(effect.Consequences)-i))
			break
		}
		printDetail(out, "then", consequence.Object+" "+consequence.Action)
		if o := consequence.Override; o != nil {
			printDetail(out, "", fmt.Sprintf("  %s made it, to end %s (%s); it loses %s", o.Actor, until(o.Expires), cmp.Or(o.Reason, "no reason given"), o.FieldList()))
		}
	}
	for _, warning := range effect.Warnings {
		printDetail(out, "warning", warning.String())
	}
	if effect.DryRun {
		for _, hold := range effect.Holds {
			printDetail(out, "held", hold.String())
		}
	}
	if !effect.Expires.IsZero() {
		printEnd(out, effect)
	}
}

// printEnd says when an override ends, and what returns then.
func printEnd(out io.Writer, effect api.Effect) {
	printDetail(out, "ends", until(effect.Expires)+", at "+effect.Expires.Local().Format(time.DateTime))
	loses := len(effect.Holds) > 0
	for _, change := range effect.AtDeadline {
		if change.Action == state.Created {
			printDetail(out, "", "  "+change.Label()+" is created again from its source")
		}
		for _, field := range change.Fields {
			printDetail(out, "", "  "+field.Field+" returns to "+cmp.Or(jsonText(field.After), "(none)"))
		}
	}
	if loses {
		printDetail(out, "", "  deleted data does not return")
	}
	if effect.ID == "" {
		return
	}
	label := "to undo"
	if loses {
		label = "to end"
	}
	printDetail(out, label, "syncd override revert "+effect.ID)
	printDetail(out, "to keep", "syncd override export "+effect.ID+" | git apply")
}

// printEffectChanges lists a few changes whole. Of many it lists the first, and then sums them all up.
func printEffectChanges(out io.Writer, effect api.Effect) {
	printChanges(out, effect.Changes[:min(len(effect.Changes), api.ManyChanges)])
	more := len(effect.Changes) - api.ManyChanges
	if more > 0 {
		printDetail(out, "", fmt.Sprintf("and %d more, which -o json lists", more))
	}
	for _, total := range effect.Totals() {
		printDetail(out, "in all", total)
	}
}

func printChanges(out io.Writer, changes []api.ObjectChange) {
	for _, change := range changes {
		printDetail(out, string(change.Action), change.Label())
		for _, field := range change.Fields {
			values := cmp.Or(jsonText(field.Before), "(none)") + " -> " + cmp.Or(jsonText(field.After), "(none)")
			printDetail(out, "", "  "+strings.TrimPrefix(field.Field+": "+values, ": "))
		}
	}
}
