package sync

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file notices that a source's settings point elsewhere than when its objects were applied.

// origin is the source's URL as it is stored. Another chart of the same repository is another place.
func (s *sourceSyncer) origin() string {
	if s.settings.Chart == "" {
		return source.Redact(s.settings.URL)
	}
	return strings.TrimSuffix(source.Redact(s.settings.URL), "/") + "/" + s.settings.Chart
}

// setOrigin stores where an app's records come from.
func (s *sourceSyncer) setOrigin(stored *state.App) {
	stored.URL, stored.Path, stored.Globs = s.origin(), s.settings.Path, s.settings.Apps
}

// movedFrom says where an app's records came from, if the source's settings now point elsewhere.
func (s *sourceSyncer) movedFrom(stored state.App) string {
	if stored.URL == "" || stored.URL == s.origin() && stored.Path == s.settings.Path && slices.Equal(stored.Globs, s.settings.Apps) {
		return ""
	}
	origin := stored.URL
	if stored.Path != "" {
		origin += fmt.Sprintf(" (path %s)", path.Clean(stored.Path))
	}
	if stored.Globs != nil {
		origin += fmt.Sprintf(" (apps %s)", strings.Join(stored.Globs, ", "))
	}
	return origin
}
