package fields

// PathSet holds paths, and answers for one path in time that doesn't grow with their number.
// The nil set is empty.
type PathSet struct {
	member bool // a path ends here
	next   map[Step]*PathSet
}

// Add puts a path into the set.
func (s *PathSet) Add(path Path) {
	for _, step := range path {
		if s.next == nil {
			s.next = map[Step]*PathSet{}
		}
		if s.next[step] == nil {
			s.next[step] = &PathSet{}
		}
		s = s.next[step]
	}
	s.member = true
}

// Contains reports whether a path of the set is this path or contains it.
func (s *PathSet) Contains(path Path) bool {
	for ; s != nil && !s.member && len(path) > 0; path = path[1:] {
		s = s.next[path[0]]
	}
	return s != nil && s.member
}

// Within reports whether a path of the set is this path or lies within it.
func (s *PathSet) Within(path Path) bool {
	for ; s != nil && len(path) > 0; path = path[1:] {
		s = s.next[path[0]]
	}
	return s != nil && (s.member || len(s.next) > 0)
}

// Overlaps reports whether any path of the set overlaps this one.
func (s *PathSet) Overlaps(path Path) bool { return s.Contains(path) || s.Within(path) }
