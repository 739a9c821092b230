package override

import (
	"context"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"syncd/internal/api"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// This file ends overrides at their deadlines, and heals drift.

// Run ends overrides at their deadlines and heals drift, until the context ends.
func (s *Service) Run(ctx context.Context) {
	s.engine.MeetDeadlines(ctx, s.Tick, s.nextDeadline)
}

// nextDeadline returns when Tick next has work if nothing is written meanwhile, or the zero time.
func (s *Service) nextDeadline() time.Time {
	if s.engine.CheckWritable() != nil {
		return time.Time{}
	}
	return ptr.Deref(s.reporter.DriftReport(s.engine.View()).Next, time.Time{})
}

// Tick ends the overrides and heals the drift that are due by now.
func (s *Service) Tick(ctx context.Context, now time.Time) error {
	due := func(deadline *time.Time) bool { return deadline != nil && !deadline.After(now) }
	next := s.nextDeadline()
	if next.IsZero() || next.After(now) {
		return nil
	}
	for _, r := range []*reversal{{
		entry: state.ExpiryEntry, verb: "the deadline ended",
		overrides: func(o api.OverrideStatus) bool { return due(&o.Expires) }, drift: func(api.Drift) bool { return false },
	}, {
		entry: state.HealEntry, verb: "healed",
		overrides: func(api.OverrideStatus) bool { return false }, drift: func(d api.Drift) bool { return d.Override == "" && due(d.Expires) },
	}} {
		r.actor, r.lenient = sync.System, true
		if _, err := s.reverse(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.entry, err)
		}
	}
	return nil
}
