package state

import (
	"bytes"
	"encoding/json"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
)

// The tables of what apps have applied.
var (
	// Apps is keyed by the app's ID.
	Apps = Table[App]{name: "sources"}
	// Files is keyed by the app's Row of a path.
	Files = Table[File]{name: "files"}
	// SkippedFiles is keyed like Files, and says why a file holds no manifests.
	SkippedFiles = Table[string]{name: "skipped"}
	// Warnings is keyed like Files.
	Warnings = Table[object.Problems]{name: "warnings"}
	// Records is keyed by the object's ID.
	Records = Table[Record]{name: "records"}
	// Unhealthy is keyed by the app's Row of an object's ID.
	Unhealthy = Table[Health]{name: "unhealthy"}
	// GeneratedValues is keyed by the hash of a call in a chart, a slash and the app's ID. It holds the call's random result.
	GeneratedValues = Table[json.RawMessage]{name: "draws"}
	// FormerOwners is keyed by the ID of a Secret that has left its app, whose generated values it gets back if it returns in another.
	FormerOwners = Table[app.ID]{name: "former-owners"}
)

// ReaderVersion goes up when a release takes more from the same files than the one before. Every file is then read again, once.
const ReaderVersion = 1

// App is what is stored of one app.
type App struct {
	// URL, Path and Globs are the settings of the source that the records came from. The URL has no credentials.
	URL   string   `json:"url"`
	Path  string   `json:"path,omitempty"`
	Globs []string `json:"globs,omitempty"`
	// Pointer is set for an app that a pointer makes, and for one that declares a pointer to itself.
	Pointer *Pointer `json:"pointer,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Follows says that its revision was applied to a cluster while pointers were followed, and so were not sent.
	Follows bool `json:"follows,omitempty"`
	// Revision is the last one applied. A child's stays while commits change nothing that it reads.
	Revision Revision `json:"revision"`
	// Inputs are what that revision fetched.
	Inputs Inputs `json:"inputs,omitempty"`
	// BeforeRollback is the last revision that the source itself gave, while Revision is one that a rollback applied.
	BeforeRollback Revision  `json:"beforeRollback,omitzero"`
	AppliedAt      time.Time `json:"appliedAt,omitzero"`
	Objects        int       `json:"objects"`
	Bytes          int       `json:"bytes,omitempty"` // the sum of its files'
	// HasWaves says that a manifest may be in another wave than 0.
	HasWaves bool `json:"hasWaves,omitempty"`
	// Observed says that the revision was read in observe mode.
	Observed bool `json:"observed,omitempty"`
	// Reload says that the files table no longer tells what the records are, so every file must be read again.
	Reload bool `json:"reload,omitempty"`
	// Reader is the ReaderVersion with which its files were read.
	Reader int `json:"reader,omitempty"`
	// Warnings are those of applying the revision. Those of its files are in their own table.
	Warnings object.Problems `json:"warnings,omitempty"`
	Pause    *Pause          `json:"pause,omitempty"`
	Pin      *Pin            `json:"pin,omitempty"`
	// Rollback is one that was begun on a cluster and is not yet recorded.
	Rollback *RollbackIntent `json:"rollback,omitempty"`
	// Rejected is the newest revision, if it was refused or held.
	Rejected *Rejection `json:"rejected,omitempty"`
	// Wait is where the newest revision stands, if its next step can't start yet.
	Wait *Wait `json:"wait,omitempty"`
	// Hooks identifies the hooks of the applied revision, and is empty if it has none. Run is the last run of them, or the one under way.
	Hooks string `json:"hooks,omitempty"`
	Run   *Run   `json:"run,omitempty"`
	// Release is the key in Releases of a chart that has landed.
	Release string `json:"release,omitempty"`
	// GaveAway says that another app has taken over one of its objects since its last revision.
	GaveAway bool `json:"gaveAway,omitempty"`
	// PruneWaitsFor has the unreadable apps to which an object that left this one may be moving.
	PruneWaitsFor []app.ID `json:"pruneWaitsFor,omitempty"`
	// HandsOverTo is an app that has yet to take over an object which left this one.
	HandsOverTo app.ID `json:"handsOverTo,omitempty"`
}

// Pointer is the Kustomization, HelmRelease, Application or ApplicationSet behind an app.
type Pointer struct {
	Key object.Key `json:"key"`
	// Parent is the app that declares it.
	Parent app.ID    `json:"parent"`
	Rules  app.Rules `json:"rules,omitzero"`
	// Deleted says that the parent has pruned it. One that was only released leaves the app's objects.
	Deleted bool `json:"deleted,omitempty"`
}

// Upgrade is a revision that is rolled back unless it becomes ready.
type Upgrade struct {
	From       string    `json:"from"` // the name of the last revision that was ready
	Content    string    `json:"content"`
	Since      time.Time `json:"since"`
	RolledBack bool      `json:"rolledBack,omitempty"`
}

// Rules returns what the app's pointer allows, which without one is everything.
func (a *App) Rules() app.Rules {
	if a.Pointer == nil {
		return app.Rules{}
	}
	return a.Pointer.Rules
}

// Revision identifies one state of a source.
type Revision struct {
	ID      string    `json:"id"`
	Author  string    `json:"author,omitempty"`
	Message string    `json:"message,omitempty"`
	Time    time.Time `json:"time,omitzero"`
}

// Rejection says why a revision did not land.
type Rejection struct {
	Revision Revision        `json:"revision"`
	Outcome  Outcome         `json:"outcome"`
	Problems object.Problems `json:"problems"`
	// Lacks says that nothing is wrong but that a Secret or a ConfigMap has yet to exist.
	Lacks bool `json:"lacks,omitempty"`
	// Content identifies the app's own files, which later commits may leave as they are.
	// First and Since are the revision in which they were first rejected, and when.
	Content string    `json:"content,omitempty"`
	First   string    `json:"first,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// HeldSince is when the first revision was held, of those since the last one that landed.
	HeldSince time.Time `json:"heldSince,omitzero"`
	// Prunes is what confirming a held revision would delete.
	Prunes []object.Key `json:"prunes,omitempty"`
	// SourceHold is set if it is held for what all apps of the source would delete together.
	SourceHold string `json:"sourceHold,omitempty"`
	// Landed is what a cluster has taken of a partial revision.
	Landed []object.Key `json:"landed,omitempty"`
}

// Wait is the position of a revision between two of its steps.
type Wait struct {
	Revision Revision `json:"revision"`
	// Content identifies the app's own files. A commit that leaves them as they are doesn't restart the wait.
	Content string    `json:"content"`
	Since   time.Time `json:"since"`
	// After is the source that must be synced and healthy first. If it is empty, Wave starts once Objects are healthy.
	After   string       `json:"after,omitempty"`
	Wave    int          `json:"wave"`
	Objects []object.Key `json:"objects,omitempty"`
	// Parent is the app that must first apply or delete its pointer, or something that this reads, and DependsOn the pointer whose app must be ready.
	Parent    app.ID     `json:"parent,omitempty"`
	DependsOn object.Key `json:"dependsOn,omitzero"`
	// Hooks, if set, must end first. Superseding says that they are an earlier revision's.
	Hooks       []HookRun `json:"hooks,omitempty"`
	Superseding bool      `json:"superseding,omitempty"`
	// Halted says that its hooks have failed, and that nothing follows until someone asks for a sync.
	Halted bool `json:"halted,omitempty"`
	// Started says that the whole revision has been checked, and its first step has landed.
	Started bool `json:"started,omitempty"`
	// Confirmed says that the revision was held, and that someone let it through with these Prunes.
	Confirmed bool         `json:"confirmed,omitempty"`
	Prunes    []object.Key `json:"prunes,omitempty"`
	// Failure says why the app is failed. It still goes on if what it waits for recovers.
	Failure  string `json:"failure,omitempty"`
	TimedOut bool   `json:"timedOut,omitempty"`
}

// IsForApp reports whether it is a wait for another app.
func (w *Wait) IsForApp() bool { return w.Parent != "" || w.DependsOn != object.Key{} }

// File is one file of the applied revision.
type File struct {
	Hash    string       `json:"hash"`
	Bytes   int          `json:"bytes,omitempty"` // with aliases expanded
	Objects []object.Key `json:"objects,omitempty"`
}

// Record is what syncd last applied to one object. Merge and prune trust it alone.
type Record struct {
	App      app.ID          `json:"source"` // KeysOf relies on this coming first
	File     string          `json:"file"`
	Line     int             `json:"line"`
	Revision string          `json:"revision"`
	Manifest json.RawMessage `json:"manifest"`
	// Observed says that the manifest was only compared with the object, never applied.
	Observed bool     `json:"observed,omitempty"`
	Handling Handling `json:"handling,omitempty"`
	// CRDs is set for a CRD from a chart's crds folder.
	CRDs app.CRDPolicy `json:"crds,omitempty"`
}

// Health is why an object is not as its spec asks.
type Health struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

// App returns what is stored of an app, which is nothing for a new one.
func (r *ReadTxn) App(id app.ID) App {
	stored, _ := Apps.Get(r, string(id))
	return stored
}

// UpdateApp changes what is stored of an app.
func (w *WriteTxn) UpdateApp(id app.ID, change func(*App)) {
	stored := w.App(id)
	change(&stored)
	Apps.Put(w, string(id), stored)
}

// KeysOf returns the objects that an app has records of. It looks at every record, but decodes none.
func (r *ReadTxn) KeysOf(id app.ID) (keys []object.Key) {
	opening := append([]byte(`{"source":`), JSON(id)...)
	Records.scan(r, "", func(found row) bool {
		if bytes.HasPrefix(found.value, opening) {
			key, _ := object.ParseID(found.key)
			keys = append(keys, key)
		}
		return true
	})
	return keys
}
