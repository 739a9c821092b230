package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"syncd/internal/sync/input"
)

// This file keeps the inputs of a rendering that is over, and finds out when one of them has moved.

// usedInput is an input that a rendering has read.
type usedInput struct {
	*fetched
	// latest and err are what came of resolving it the last time.
	latest input.Pin
	err    error
}

// used returns the inputs that a session got, in a fixed order, and has its rendering depend on them.
func (s *session) used() (used []*usedInput) {
	for _, in := range s.fetches.byRef {
		if in.pin.Digest == "" {
			continue
		}
		in.files = nil // or it would stay open
		u := &usedInput{fetched: in, latest: in.pin, err: in.err}
		s.dependOn(fmt.Sprint(u.pin), func(context.Context) (string, error) { return fmt.Sprint(u.latest), nil })
		used = append(used, u)
	}
	slices.SortFunc(used, func(a, b *usedInput) int { return cmp.Compare(fmt.Sprint(a.pin), fmt.Sprint(b.pin)) })
	return used
}

// Pins returns what the last Snapshot fetched, even if it was then refused.
func (s *Source) Pins() (pins []input.Pin) {
	for _, u := range s.used {
		pins = append(pins, u.shownPin())
	}
	return pins
}

// ResolveAgain starts to resolve the ranges and moving tags of the last Snapshot that are due.
// Once the group is done, OutsideChanged tells whether one has moved. If ctx ends first, a later call gets the answer.
func (s *Source) ResolveAgain(ctx context.Context, group *sync.WaitGroup) {
	for _, u := range s.used {
		group.Go(func() {
			pin, err := s.Fetcher.Resolve(ctx, u.ref, s.Settings.Interval)
			u.err = err
			if pin.Digest != "" {
				u.latest = pin
			}
		})
	}
}

// Unresolved returns the pins that the last Snapshot keeps since their servers fail, each with the cause.
func (s *Source) Unresolved() (pins []input.Pin, causes []error) {
	for _, u := range s.used {
		if errors.Is(u.err, context.DeadlineExceeded) {
			pins, causes = append(pins, u.shownPin()), append(causes, fmt.Errorf("%s has not answered yet", u.shownPin().URL))
		} else if u.err != nil {
			pins, causes = append(pins, u.shownPin()), append(causes, u.shownError(u.err))
		}
	}
	return pins, causes
}
