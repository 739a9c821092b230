package sync

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file hides what SOPS decrypted outside Secrets.

// hideDecrypted stores the values to hide of some manifests.
func (e *Engine) hideDecrypted(manifests []object.Manifest) error {
	if !slices.ContainsFunc(manifests, func(m object.Manifest) bool { return len(m.Decrypted) > 0 }) {
		return nil
	}
	return e.Update(func(txn *Txn) error {
		for _, m := range manifests {
			txn.Hide(m.Key, m.Decrypted)
		}
		return nil
	})
}

// hideInProblems takes each manifest's decrypted values out of what is said about it.
func hideInProblems(problems object.Problems, manifests []object.Manifest) {
	hidden := map[string]object.HiddenValues{}
	for _, m := range manifests {
		if len(m.Decrypted) > 0 {
			hidden[m.Key.String()] = m.Decrypted
		}
	}
	for i, problem := range problems {
		problems[i].Message = hidden[problem.Object].Text(problem.Message)
	}
}

// hideInRefusals takes decrypted values out of what the target said. The failure may be nil.
func hideInRefusals(snapshot *state.ReadTxn, failure *reconcile.Failure) {
	if failure == nil {
		return
	}
	for _, refusal := range failure.Refusals {
		refusal.Message = snapshot.Hidden(refusal.Key).Text(refusal.Message)
	}
}
