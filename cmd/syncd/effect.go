package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"syncd/internal/sync"
)

// consequencesShown keeps a change to a large workload on one screen.
const consequencesShown = 20

var errNoReason = errors.New("say why with --reason TEXT; the team sees it until the change ends")

// change previews a change, asks, and makes it. Check may refuse the preview, and may be nil.
func (r *remote) change(ctx context.Context, send func(dryRun bool) (sync.Effect, error), check func(sync.Effect) error) error {
	effect, err := send(true)
	if err != nil {
		return err
	}
	if !r.dryRun {
		if check != nil {
			if err := check(effect); err != nil {
				return err
			}
		}
		if err := r.ask(ctx, func(out io.Writer) { printEffect(out, effect) }); err != nil {
			return err
		}
		if effect, err = send(false); err != nil {
			return err
		}
	}
	return r.print(effect, func(out io.Writer) { printEffect(out, effect) })
}

// plainChange is change for what touches no object by itself, so that a sentence is its whole preview.
func (r *remote) plainChange(ctx context.Context, summary string, send func() error) error {
	effect := sync.Effect{Summary: summary, DryRun: true, Changes: []sync.ObjectChange{}, Consequences: []sync.Consequence{}}
	preview := func(out io.Writer) { printEffect(out, effect) }
	if r.dryRun {
		return r.print(effect, preview)
	}
	if err := r.ask(ctx, preview); err != nil {
		return err
	}
	return send()
}

func printEffect(out io.Writer, effect sync.Effect) {
	if effect.DryRun {
		fmt.Fprint(out, "dry run: ")
	}
	fmt.Fprintln(out, printable(effect.Summary))
	printChanges(out, effect.Changes)
	for i, consequence := range effect.Consequences {
		if i == consequencesShown {
			printDetail(out, "then", fmt.Sprintf("%d more", len(effect.Consequences)-i))
			break
		}
		printDetail(out, "then", consequence.Object+" "+consequence.Action)
	}
	if effect.DryRun {
		for _, hold := range effect.Holds {
			printDetail(out, "held", hold.String())
		}
	}
	if !effect.Expires.IsZero() {
		printDetail(out, "ends", until(effect.Expires)+", at "+effect.Expires.Local().Format(time.DateTime))
	}
	if effect.ID != "" {
		printDetail(out, "to undo", "syncd override revert "+effect.ID)
		printDetail(out, "to keep", "syncd override export "+effect.ID+" | git apply")
	}
}

func printChanges(out io.Writer, changes []sync.ObjectChange) {
	for _, change := range changes {
		printDetail(out, string(change.Action), change.Key().String())
		for _, field := range change.Fields {
			values := cmp.Or(jsonText(field.Before), "(none)") + " -> " + cmp.Or(jsonText(field.After), "(none)")
			printDetail(out, "", "  "+strings.TrimPrefix(field.Field+": "+values, ": "))
		}
	}
}
