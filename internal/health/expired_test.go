package health

import (
	"testing"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// allInSight is a target whose every kind is watched.
type allInSight struct{}

func (allInSight) Fault() error                      { return nil }
func (allInSight) WatchError(object.GroupKind) error { return nil }

func TestAnExpiredJobIsJudgedByItsRun(t *testing.T) {
	const failure = "it failed (too slow), and has since been removed; change its manifest to run it again"
	for _, hasRuntime := range []bool{false, true} {
		s, key := healthStore{t, state.InMemory()}, object.Job.Key("default", "x")
		expire := func(run state.JobRun) {
			s.write(func(txn *state.WriteTxn) {
				txn.SetRuntime(hasRuntime)
				state.Records.Put(txn, key.ID(), state.Record{App: "apps"})
				state.JobRuns.Put(txn, key.ID(), run)
				state.Unhealthy.PutIf(txn, run.Outcome != state.JobSucceeded, app.Root("apps").Row(key.ID()), OfExpiredJob(run))
			})
		}

		expire(state.JobRun{Outcome: state.JobSucceeded})
		s.expect()
		condition, why := ConditionOf(allInSight{}, s.Read(), key)
		if condition != Healthy {
			t.Errorf("a Job that succeeded is %s: %v", condition, why)
		}

		expire(state.JobRun{Outcome: state.JobFailed, Message: "too slow"})
		s.expect("x Failed: " + failure)
		condition, why = ConditionOf(allInSight{}, s.Read(), key)
		if condition != Unhealthy || why.Message != failure {
			t.Errorf("a Job that failed is %s: %v", condition, why)
		}
	}
}
