package sync

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// ErrOutdated refuses a change whose effect is not the one that was previewed.
var ErrOutdated = errors.New("nothing was applied, because the change would no longer do what its preview showed")

// digestKey keeps a digest from confirming a guess at a hidden value. It is
// not stored, so a preview from before a restart is outdated.
var digestKey = []byte(rand.Text())

// byHand runs a change that someone asked for. A cluster can't take a write back, so
// there the change is first run dry, under the same lock and with every check that follows the write.
func (e *Engine) byHand(ctx context.Context, dryRun bool, change func(*writer) error) error {
	if err := e.writable(); err != nil {
		return err
	}
	if err := e.prepare(ctx, nil); err != nil {
		return err
	}
	if dryRun {
		return e.write(ctx, func(w *writer) error { w.run.Dry = true; return cmp.Or(change(w), state.ErrDrop) })
	}
	return e.write(context.WithoutCancel(ctx), func(w *writer) error {
		if w.view.Store.Mirrors() {
			if err := change(w.dryCopy()); err != nil {
				return err
			}
		}
		return change(w)
	})
}

// checkPreview gives an effect its digest, and returns ErrOutdated if the request
// carries the digest of another one. Call it within byHand, once the changes are
// applied and the effect is complete.
func (w *writer) checkPreview(effect *Effect, changes []reconcile.Change, previewed string) error {
	effect.Digest = w.digest(*effect, changes)
	clusterWritten := w.view.Store.Mirrors() && !w.run.Dry // the dry run before it was checked
	if previewed != "" && previewed != effect.Digest && !clusterWritten {
		return ErrOutdated
	}
	return nil
}

// effectFacts is what a digest covers. It leaves out what two runs of one change
// never share: the time, the new override's ID, and generated names.
type effectFacts struct {
	Summary         string
	Holds, Warnings []Notice
	Changes         []changeFacts
	AtDeadline      []ObjectChange
	// Consequences counts what the controllers did, by action and object.
	Consequences map[string]int
	Overrides    []*OverrideStatus
}

// changeFacts is one change, with no value hidden.
type changeFacts struct {
	Key    object.Key
	Action state.Action
	UID    types.UID
	Orphan bool
	Fields []fields.Difference
}

func (w *writer) digest(effect Effect, changes []reconcile.Change) string {
	facts := effectFacts{
		Summary: effect.Summary, Holds: effect.Holds, Warnings: effect.Warnings, AtDeadline: effect.AtDeadline, Consequences: map[string]int{},
	}
	for _, change := range changes {
		if change.Action != state.Unchanged {
			facts.Changes = append(facts.Changes, w.factsOf(change))
		}
	}
	for _, consequence := range effect.Consequences {
		facts.Consequences[consequence.Action+" "+cmp.Or(consequence.group, consequence.Object)]++
		if consequence.Override != nil {
			facts.Overrides = append(facts.Overrides, consequence.Override)
		}
	}
	mac := hmac.New(sha256.New, digestKey)
	if err := json.NewEncoder(mac).Encode(facts); err != nil {
		panic(fmt.Errorf("encoding an effect: %w", err)) // its values came from JSON
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (w *writer) factsOf(change reconcile.Change) changeFacts {
	facts := changeFacts{Key: change.Key, Action: change.Action, Orphan: change.Orphan}
	if change.Before != nil {
		facts.UID = change.Before.UID
	}
	if change.After != nil {
		after := reconcile.Editable(&state.Entry{Object: *change.After})
		facts.Fields = fields.SchemaOf(change.After.GroupVersionKind()).Diff(reconcile.Editable(change.Before), after)
	}
	for i, field := range facts.Fields {
		if field.After == restartTime(w.now) {
			facts.Fields[i].After = "now"
		}
	}
	return facts
}

// restartTime is the value of the annotation that restarts a workload.
func restartTime(now time.Time) string { return now.UTC().Format(time.RFC3339Nano) }
