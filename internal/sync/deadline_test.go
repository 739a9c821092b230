package sync_test

import (
	"testing"
	"time"

	"syncd/internal/config"
)

func TestARunningDaemonWakesForEachDeadline(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Drift.Hold.Duration = time.Second })
	undone := func() bool { return w.get("Deployment", ".spec.replicas") == "1" }
	w.push(deployment("replicas: 1", "image: a"))
	w.override(debug("1", "1h")) // a later deadline must not hide an earlier one
	w.runInBackground()

	w.override(scale(2, "1s"))
	w.await("the override's end", undone)
	w.expectOverrides(1)

	w.kubectl(`{"spec":{"replicas":3}}`)
	w.await("the healing", undone)
}

func TestDriftHealsWhenItsSourceIsConfiguredAgain(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Drift.Hold.Duration = time.Millisecond })
	w.push(deployment("replicas: 1", "image: a"))
	w.kubectl(`{"spec":{"replicas":3}}`)
	w.Reload(nil)
	w.runInBackground()
	time.Sleep(500 * time.Millisecond) // long enough to heal, and to fall asleep with no deadline
	w.expect("Deployment", ".spec.replicas", "3")

	w.Reload(w.settings.Sources)
	w.await("the healing", func() bool { return w.get("Deployment", ".spec.replicas") == "1" })
}
