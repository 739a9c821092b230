package sync

import (
	"cmp"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/sync/source"
)

// findSelf returns the names by which a pointer means this source.
func (s *sourceSyncer) findSelf() app.Self {
	own := source.Identify(s.settings.URL)
	if s.git != nil {
		own = s.git.Identity()
	}
	self := app.Self{URLs: slices.Concat(own.URLs, s.settings.Aliases), Refs: []string{cmp.Or(s.settings.Ref, own.Head)}}
	// A work tree, like a pull request, shows what is about to become of the default branch.
	if s.isDirectory() || s.engine.options.Preview {
		if other := s.settings.ComparedWith; other.URL != "" {
			compared := source.Identify(other.URL)
			self.URLs, self.Refs = append(self.URLs, compared.URLs...), append(self.Refs, other.Ref, compared.Head)
			own.Remotes, own.Upstream = append(own.Remotes, compared.Remotes...), append(own.Upstream, compared.Upstream...)
		}
		if len(own.Upstream) == 0 { // a checkout in CI doesn't say which that is
			own.Upstream = []string{"main", "master"}
		}
		self.Refs = slices.Concat(self.Refs, own.Upstream, []string{own.Head})
	}
	for i := range self.Refs {
		for _, remote := range own.Remotes {
			self.Refs[i] = strings.TrimPrefix(strings.TrimPrefix(self.Refs[i], "refs/remotes/"), remote+"/")
		}
		self.Refs[i] = app.ShortRef(self.Refs[i])
	}
	for i, location := range self.URLs {
		self.URLs[i] = source.Redact(location)
	}
	// Both sides of a plan get the same, so that a recipe which holds it is the same too.
	slices.Sort(self.URLs)
	slices.Sort(self.Refs)
	return app.Self{URLs: slices.Compact(self.URLs), Refs: slices.Compact(self.Refs)}
}
