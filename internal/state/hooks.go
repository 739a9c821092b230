package state

import (
	"encoding/json"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
)

// The tables of hooks. Where an app's hooks stand is in its own row.
var (
	// HookObjects is keyed by the ID of an object that was made as a hook, for as long as that exists.
	HookObjects = Table[HookObject]{name: "hook-objects"}
	// KeptHooks is keyed by the app's ID. It has the hooks that run when their files are gone.
	KeptHooks = Table[[]KeptHook]{name: "kept-hooks"}
	// RollbackHooks is keyed by the app's Row of a JournalKey. It has those of the app's revisions from that entry on.
	RollbackHooks = Table[[]KeptHook]{name: "rollback-hooks"}
)

// Started is how the creation of a hook is reported.
const Started Action = "started"

// HookObject says whose hook an object is.
type HookObject struct {
	App     app.ID `json:"source"`
	Version string `json:"version"`
}

// KeptHook is the manifest of a hook.
type KeptHook struct {
	File      string          `json:"file"`
	Line      int             `json:"line,omitempty"`
	Manifest  json.RawMessage `json:"manifest"`
	Decrypted []string        `json:"decrypted,omitempty"`
}

// Run is the hooks of one revision of an app, and how far they have come.
type Run struct {
	// Declared identifies the objects and hooks that the revision declares, however its files are written.
	Declared string       `json:"declared"`
	Occasion app.Occasion `json:"occasion"`
	// Hooks are in the order in which they start.
	Hooks []HookRun `json:"hooks"`
	// Earlier has the hooks of earlier runs whose objects may have to be deleted.
	Earlier []HookRun `json:"earlier,omitempty"`
	// Failure says why the run has stopped. It goes on only when someone asks for a sync.
	Failure string `json:"failure,omitempty"`
	// Wrote says that something which stays has been written since the last revision that landed whole.
	Wrote bool `json:"wrote,omitempty"`
	// Done says that the revision has landed whole.
	Done bool `json:"done,omitempty"`
}

// HookRun is one hook in one phase.
type HookRun struct {
	Phase app.Phase  `json:"phase"`
	Key   object.Key `json:"key"`
	// Mark is the value of its object's HookRunAnnotation, which tells that from the object of another run.
	Mark    string    `json:"mark"`
	State   HookState `json:"state"`
	Message string    `json:"message,omitempty"` // why it failed
	// MayExpireAt is the earliest time at which a cluster removes its finished Job by itself.
	MayExpireAt time.Time `json:"mayExpireAt,omitzero"`
	// Temporary says that its object is of no use once its app no longer has the hook.
	Temporary bool `json:"temporary,omitempty"`
}

// HookState is how far a hook has come.
type HookState string

// The states of a hook.
const (
	HookPending   HookState = "pending"
	HookStarting  HookState = "starting" // its object was sent to a cluster, with no answer yet
	HookRunning   HookState = "running"
	HookSucceeded HookState = "succeeded"
	HookFailed    HookState = "failed"
)

// Ended reports whether the hook has succeeded or failed.
func (h HookRun) Ended() bool { return h.State == HookSucceeded || h.State == HookFailed }

// String reads "PreSync hook Job default/migrate".
func (h HookRun) String() string { return string(h.Phase) + " hook " + h.Key.String() }
