package render

import "syncd/internal/sync/source"

// Inputs returns what the last rendering read, or nil if the source is not rendered.
func (s *Source) Inputs() source.Inputs {
	if s.kept == nil {
		return nil
	}
	return s.kept.inputs
}

// MayChange reports whether the next Snapshot may give other files than the last, though the files at the
// source's path are the same. The diff is since the last Snapshot, and nil if it is not known.
func (s *Source) MayChange(diff *source.Diff) bool {
	return s.tool != "" && (s.kept == nil || diff.Affects(s.kept.inputs)) || s.jsonnet.any(func(entryPoint *Source) bool { return entryPoint.MayChange(diff) })
}

// Provisional reports whether the last rendering failed for a reason that may pass, such as a missing key.
func (s *Source) Provisional() bool {
	return s.tool != "" && (s.kept == nil || s.kept.late) || s.jsonnet.any((*Source).Provisional)
}

// Forget has the next Snapshot render again.
func (s *Source) Forget() { s.kept, s.last = nil, nil }

// Tool returns what rendered the last Snapshot, or failed to. It is empty for plain YAML.
func (s *Source) Tool() source.Tool { return s.tool }
