package sync

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file finds the lines of pointers, for errors. What a tool has rendered has none of its own.

// place puts a problem at its field of a declaration or, for a generated Application, of its template.
// The caller holds the reading lock.
func (s *sourceSyncer) place(problem object.Problem, d *declaration) object.Problem {
	problem.File, problem.Line, problem.Object = d.file, d.line, cmp.Or(problem.Object, d.Key.String())
	problem.Message = object.HiddenValues(object.LongestFirst(slices.Clone(d.Hidden))).Text(problem.Message)
	if set := s.appWithID(d.by); set != nil {
		if f := set.status().following; f != nil && f.pointer.Key.Is(app.ApplicationSet) && d.Key.Is(app.Application) {
			template := s.place(object.Problem{Field: strings.TrimSuffix("spec.template."+problem.Field, ".")}, f.pointer)
			problem.File, problem.Line = template.File, template.Line
			return problem
		}
	}
	tree, err := s.files.Tree(s.snapshot)
	if err != nil {
		return problem
	}
	content, err := tree.Read(d.file) // it fails for a file that was fetched
	if err != nil {
		return problem
	}
	line, isYAML := d.line, true
	if line == 0 {
		line, isYAML = lineOf(d, content)
	}
	problem.Line = line
	if isYAML && problem.Field != "" && problem.Object == d.Key.String() {
		problem.Line = manifest.Locator(content)(line, problem.Field)
	}
	return problem
}

// lineOf finds the document that an object was rendered from, though its name may have got a prefix or a suffix.
func lineOf(d *declaration, content []byte) (line int, isYAML bool) {
	longest := -1
	for _, m := range manifest.Parse(d.file, content).Manifests {
		if m.Key.Is(d.Key.GroupKind()) && strings.Contains(d.Key.Name, m.Key.Name) && len(m.Key.Name) > longest {
			line, longest = m.Line, len(m.Key.Name)
		}
	}
	if line > 0 {
		return line, true
	}
	// A template has no documents.
	if before, _, found := bytes.Cut(content, []byte("kind: "+d.Key.Kind)); found {
		return bytes.Count(before, []byte("\n")) + 1, false
	}
	return 0, false
}

// atPointer returns why a rendering was refused, as a problem of the pointer's field that is at fault.
func (l loader) atPointer(bad *source.ContentError) object.Problem {
	s, problem := l.app.source, object.Problem{Field: bad.PointerField, Message: bad.Reason}
	if l.following == nil {
		return object.Problem{File: l.app.path(), Message: bad.Reason}
	}
	if root := source.RootAbove(s.settings.URL); root != "" && s.isDirectory() && l.following.spec.Recipe.InSource {
		folder, _ := filepath.Rel(root, s.settings.URL) // it is within the root
		problem.Message += fmt.Sprintf(" (a pointer's path starts at the repository's root, so give %s as the source, with --path %s)", root, path.Join(folder, s.settings.Path))
	}
	return s.place(problem, l.following.pointer)
}

// namePointers adds to the refusal of an object that two apps declare where their pointers are.
func (t *try) namePointers(problems object.Problems) {
	s, view, owners := t.app.source, t.app.source.engine.View(), map[string]app.ID{}
	for _, m := range t.delta.manifests {
		if record := view.Record(m.Key); record != nil && record.App != t.app.id && t.round.others.drops[m.Key] != record.App {
			owners[m.Key.String()] = record.App
		}
	}
	if len(owners) == 0 {
		return
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	for i, problem := range problems[:min(len(problems), maxLogged)] {
		var places []string
		for _, a := range []*appSyncer{t.app, s.appWithID(owners[problem.Object])} {
			if a != nil && a.status().following != nil && owners[problem.Object] != "" {
				at := s.place(object.Problem{}, a.status().following.pointer)
				places = append(places, fmt.Sprintf("%s is at %s", at.Object, object.Place(at.File, at.Line)))
			}
		}
		if places != nil {
			problems[i].Message += " (" + strings.Join(places, ", and ") + ")"
		}
	}
}
