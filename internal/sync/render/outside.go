package render

import (
	"context"
	"crypto/sha1"
	"fmt"
	"slices"
)

// This file keeps what a rendering has learnt from outside its source's files.

// outsideInput is one such answer, which may change while the files stay.
type outsideInput struct {
	// version identifies the answer that the rendering got. An empty one is no part of a revision's name.
	version string
	// current returns what identifies the answer now. It is called at every poll, so it must be cheap while nothing changes.
	current func(context.Context) (string, error)
}

// dependOn has the rendering run again when an answer changes.
func (s *session) dependOn(version string, current func(context.Context) (string, error)) {
	s.outside = append(s.outside, outsideInput{version, current})
}

// outsideHolds takes an answer that can't be had for the same as before, so that an outage changes nothing.
func (r *rendering) outsideHolds(ctx context.Context) bool {
	return !slices.ContainsFunc(r.outside, func(in outsideInput) bool {
		now, err := in.current(ctx)
		return err == nil && now != in.version
	})
}

func sumOf(outside []outsideInput) string {
	var versions []string
	for _, in := range outside {
		if in.version != "" {
			versions = append(versions, in.version)
		}
	}
	if versions == nil {
		return ""
	}
	slices.Sort(versions)
	return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, slices.Compact(versions))))
}

// sum names a state of all inputs, as a directory's revision.
func (r *rendering) sum() string {
	if r.outsideSum == "" {
		return r.inputs.Sum()
	}
	return fmt.Sprintf("%x", sha1.Sum([]byte(r.inputs.Sum()+r.outsideSum)))
}

// ReadsOutside reports whether the last rendering has inputs other than files.
func (s *Source) ReadsOutside() bool { return s.kept != nil && len(s.kept.outside) > 0 }

// OutsideChanged reports whether one of those has changed. The next Snapshot then renders again.
func (s *Source) OutsideChanged(ctx context.Context) bool {
	if s.kept == nil || s.kept.outsideHolds(ctx) {
		return false
	}
	s.kept = nil
	return true
}
