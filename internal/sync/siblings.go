package sync

import (
	"context"
	"slices"

	"syncd/internal/object"
)

// siblings is what other sources are about to declare and to drop. An object
// that moves between two sources in one commit is handed over, whichever of
// them sees the commit first.
type siblings struct {
	declared map[object.Key]bool
	dropped  map[object.Key]string // by which source
}

// peek looks at the other sources that the same commit or edit may have
// changed, but only if an object leaves this source or comes from another.
func (l *loop) peek(ctx context.Context, d *delta) siblings {
	s := siblings{declared: map[object.Key]bool{}, dropped: map[object.Key]string{}}
	if len(l.loops()) == 1 || !l.crossesSources(d) {
		return s
	}
	for _, other := range l.loops() {
		if other == l || other.git && other.settings.URL != l.settings.URL {
			continue
		}
		pending, err := other.load(ctx, loadOptions{})
		if err != nil || pending == nil {
			continue // its own loop reports the error
		}
		for _, m := range pending.manifests {
			s.declared[m.Key] = true
		}
		if len(pending.problems) == 0 {
			for _, key := range pending.leaving() {
				s.dropped[key] = other.settings.Name
			}
		}
	}
	return s
}

func (l *loop) crossesSources(d *delta) bool {
	view := l.View()
	return len(d.leaving()) > 0 || slices.ContainsFunc(d.manifests, func(m object.Manifest) bool {
		record := view.Record(m.Key)
		return record != nil && record.Source != l.settings.Name
	})
}

func (d *delta) leaving() []object.Key {
	declared := make(map[object.Key]bool, len(d.manifests))
	for _, m := range d.manifests {
		declared[m.Key] = true
	}
	return slices.DeleteFunc(slices.Clone(d.touched), func(key object.Key) bool { return declared[key] })
}
