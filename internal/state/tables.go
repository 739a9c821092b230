package state

import (
	"encoding/json"
	"time"

	"syncd/internal/env"
	"syncd/internal/object"
)

// The tables of the store. Their names and the JSON of their rows are part of
// the format: add to them, but rename nothing.
var (
	// Sources is keyed by the source's name.
	Sources = Table[Source]{name: "sources"}
	// Files is keyed by FileKey.
	Files = Table[File]{name: "files"}
	// SkippedFiles is keyed by FileKey, and says why a file holds no manifests.
	SkippedFiles = Table[string]{name: "skipped"}
	// Warnings is keyed by FileKey.
	Warnings = Table[object.Problems]{name: "warnings"}
	// Records is keyed by the object's ID.
	Records = Table[Record]{name: "records"}
	// PodEnv is keyed by the Pod's ID, and holds the env that it started with.
	PodEnv = Table[[]env.Container]{name: "env"}
	// StalePods is keyed by the Pod's ID, and holds since when a fresh resolution has differed.
	StalePods = Table[time.Time]{name: "stale"}
	// Draws is keyed by a hash of a call in a Helm release, and holds what that call drew by chance.
	Draws = Table[json.RawMessage]{name: "draws"}
	// Counters holds the last number given out, by what it numbers.
	Counters = Table[uint64]{name: "counters"}
)

// ReaderVersion goes up when a release takes more from the same files than the one before. Every file is then read again, once.
const ReaderVersion = 1

// Source is what is known of one source.
type Source struct {
	// URL and Path are where the records came from. The URL has no credentials.
	URL  string `json:"url"`
	Path string `json:"path,omitempty"`
	// Revision is the last one applied.
	Revision Revision `json:"revision"`
	// BeforeRollback is the last revision that the source itself gave, while Revision is one that a rollback applied.
	BeforeRollback Revision  `json:"beforeRollback,omitzero"`
	AppliedAt      time.Time `json:"appliedAt,omitzero"`
	Objects        int       `json:"objects"`
	Bytes          int       `json:"bytes,omitempty"` // the sum of its files'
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
	// Rejected is the newest revision, if it was refused or held.
	Rejected *Rejection `json:"rejected,omitempty"`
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
	// HeldSince is when the first revision was held, of those since the last one that landed.
	HeldSince time.Time `json:"heldSince,omitzero"`
	// Prunes is what confirming a held revision would delete.
	Prunes []object.Key `json:"prunes,omitempty"`
	// Landed is what a cluster has taken of a partial revision.
	Landed []object.Key `json:"landed,omitempty"`
}

// File is one file of the applied revision.
type File struct {
	Hash    string       `json:"hash"`
	Bytes   int          `json:"bytes,omitempty"` // with aliases expanded
	Objects []object.Key `json:"objects,omitempty"`
}

// FileKey is the key of a source's file. With an empty path it is the prefix of them all.
func FileKey(source, path string) string { return source + "/" + path }

// Record is what syncd last applied to one object. Merge and prune trust it alone.
type Record struct {
	Source   string          `json:"source"`
	File     string          `json:"file"`
	Line     int             `json:"line"`
	Revision string          `json:"revision"`
	Manifest json.RawMessage `json:"manifest"`
	// Observed says that the manifest was only compared with the object, never applied.
	Observed bool `json:"observed,omitempty"`
}

// Next gives out the next number of a counter, from 1.
func (w *WriteTxn) Next(counter string) uint64 {
	n, _ := Counters.Get(&w.ReadTxn, counter)
	Counters.Put(w, counter, n+1)
	return n + 1
}
