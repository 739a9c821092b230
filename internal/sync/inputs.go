package sync

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync/input"
)

// This file follows the charts, bases and files that apps fetch.

// pollPatience is how long a poll waits for the servers of its inputs, so that one which hangs doesn't keep commits out.
const pollPatience = 3 * time.Second

// resolveInputs resolves the ranges and moving tags of all apps that are due, at the same time. The caller holds the reading lock.
func (r *round) resolveInputs(ctx context.Context) {
	patience := pollPatience
	if r.request != nil {
		patience = max(patience, r.source.settings.Timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	apps := r.source.allApps()
	var resolving sync.WaitGroup
	for _, a := range apps {
		a.renderer.ResolveAgain(ctx, &resolving)
	}
	resolving.Wait()
	for _, a := range apps {
		a.noteUnresolved()
	}
}

// noteUnresolved has the app's status say which inputs it keeps for lack of an answer.
func (a *appSyncer) noteUnresolved() {
	var warnings object.Problems
	pins, causes := a.renderer.Unresolved()
	for i, pin := range pins {
		kept := inputOf(pin)
		warnings = append(warnings, object.Problem{Message: fmt.Sprintf("keeps %s %s, since it can't be resolved again: %v", kept.Label(), kept.Got(), causes[i])})
	}
	a.updateStatus(func(status *appStatus) {
		if len(status.unresolved) == 0 {
			logProblems(a.log, warnings)
		}
		status.unresolved = warnings
	})
}

// inputs returns what the app's last rendering fetched.
func (a *appSyncer) inputs() (inputs state.Inputs) {
	for _, pin := range a.renderer.Pins() {
		inputs = append(inputs, inputOf(pin))
	}
	return inputs
}

func inputOf(pin input.Pin) state.Input {
	return state.Input{Kind: string(pin.Kind), URL: pin.URL, Name: pin.Name, Version: pin.Version, Resolved: pin.Resolved, Digest: pin.Digest}
}

// collectInputsDaily runs until the context ends. It first waits an hour, in which the sources ask for what they use.
func (e *Engine) collectInputsDaily(ctx context.Context) {
	for wait := time.Hour; ; wait = 24 * time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		err := e.CollectInputs()
		if err != nil {
			e.log.Warn("unused inputs can't be removed from the state folder", zap.Error(err))
		}
	}
}

// CollectInputs removes the fetched inputs that no applied or kept revision uses. It reads the whole journal.
func (e *Engine) CollectInputs() error {
	var pins []input.Pin
	snapshot := e.target.Read()
	seen := map[state.Input]bool{}
	add := func(inputs state.Inputs) {
		for _, in := range inputs {
			if !seen[in] {
				ref := input.Ref{Kind: input.Kind(in.Kind), URL: in.URL, Name: in.Name, Version: in.Version}
				pins, seen[in] = append(pins, input.Pin{Ref: ref, Resolved: in.Resolved, Digest: in.Digest}), true
			}
		}
	}
	for _, stored := range state.Apps.All(snapshot, "") {
		add(stored.Inputs)
	}
	for _, entry := range state.Journal.All(snapshot, "") {
		add(entry.Inputs)
	}
	return e.inputs.Keep(pins)
}
