package override

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// digestKey keeps a digest from confirming a guess at a hidden value. It is
// not stored, so a preview from before a restart is outdated.
var digestKey = []byte(rand.Text())

// effectFacts is what a digest covers. It leaves out what two runs of one change
// never share: the time, the new override's ID, and generated names.
type effectFacts struct {
	Summary                  string
	Holds, Warnings, LeftOut []api.Notice
	Changes                  []changeFacts
	AtDeadline               []api.ObjectChange
	// Consequences counts what the controllers did, by action and object.
	Consequences map[string]int
	Overrides    []*api.OverrideStatus
}

// changeFacts is one change, with no value hidden.
type changeFacts struct {
	Key    object.Key
	Action state.Action
	UID    types.UID
	Orphan bool
	Fields []fields.Difference
}

func digest(effect api.Effect, changes []reconcile.Change, now time.Time) string {
	facts := effectFacts{
		Summary: effect.Summary, Holds: effect.Holds, Warnings: effect.Warnings, LeftOut: effect.LeftOut, AtDeadline: effect.AtDeadline, Consequences: map[string]int{},
	}
	for _, change := range changes {
		if change.Action != state.Unchanged {
			facts.Changes = append(facts.Changes, factsOf(change, now))
		}
	}
	for _, consequence := range effect.Consequences {
		facts.Consequences[consequence.Action+" "+cmp.Or(consequence.Group, consequence.Object)]++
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

func factsOf(change reconcile.Change, now time.Time) changeFacts {
	facts := changeFacts{Key: change.Key, Action: change.Action, Orphan: change.Orphan}
	if change.Before != nil {
		facts.UID = change.Before.UID
	}
	if change.After != nil {
		after := reconcile.Editable(&state.Entry{Object: *change.After})
		facts.Fields = fields.SchemaOf(change.After.GroupVersionKind()).Diff(reconcile.Editable(change.Before), after)
	}
	for i, field := range facts.Fields {
		if field.After == restartTime(now) {
			facts.Fields[i].After = "now"
		}
	}
	return facts
}

// restartTime is the value of the annotation that restarts a workload.
func restartTime(now time.Time) string { return now.UTC().Format(time.RFC3339Nano) }
