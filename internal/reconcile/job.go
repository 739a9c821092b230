package reconcile

import (
	"syncd/internal/object"
	"syncd/internal/state"
)

// ExpiredJob reports whether a declared Job is gone and has run, or may have.
// It is then not missing: creating it again would run it again.
func ExpiredJob(live *state.ReadTxn, key object.Key) (run state.JobRun, expired bool) {
	if !key.Is(object.Job) || live.Get(key) != nil {
		return run, false
	}
	run, _ = state.JobRuns.Get(live, key.ID())
	return run, run.Outcome == state.JobSucceeded || run.Outcome == state.JobFailed || run.Outcome == state.JobUnseen
}
