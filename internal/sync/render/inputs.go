package render

import "syncd/internal/sync/source"

// Inputs returns what the last rendering read, or nil if the source is not rendered.
func (s *Source) Inputs() source.Inputs {
	if s.kept == nil {
		return nil
	}
	return s.kept.inputs
}
