package podman

import (
	"encoding/json"
	"testing"
)

func TestARunThatARebootInterruptedIsNoSuccess(t *testing.T) {
	for state, want := range map[string]int32{
		`"Status": "created", "StartedAt": "2026-01-01T00:00:00Z", "FinishedAt": "0001-01-01T00:00:00Z"`: lostExitCode,
		`"Status": "exited", "StartedAt": "2026-01-01T00:00:00Z", "FinishedAt": "2026-01-01T00:00:01Z"`:  0,
		`"Status": "exited", "StartedAt": "2026-01-01T00:00:01Z", "FinishedAt": "2026-01-01T00:00:00Z"`:  0,
		`"Status": "running", "Running": true, "StartedAt": "2026-01-01T00:00:00Z"`:                      0,
		`"Status": "created"`: 0,
	} {
		var c container
		err := json.Unmarshal([]byte(`{"State": {"ExitCode": 0, `+state+`}}`), &c)
		c.noteLostRun()
		if err != nil || c.State.ExitCode != want {
			t.Errorf("%s: the exit code is %d, want %d (%v)", state, c.State.ExitCode, want, err)
		}
	}
}
