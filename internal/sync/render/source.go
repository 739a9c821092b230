// Package render builds a kustomization or a Helm chart that lies at a source's
// path, in memory, and gives the result as a snapshot of files. A rendering
// reads only its source and what the daemon fetches for it, and runs no program but sops.
package render

import (
	"context"
	"path"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"sigs.k8s.io/kustomize/api/konfig"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/sync/input"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// Files is a git repository or a directory, or one folder of it.
type Files interface {
	Snapshot(ctx context.Context) (*source.Snapshot, error)
	Tree(snapshot *source.Snapshot) (*source.Tree, error)
}

// Source gives the snapshots of Files: rendered if its path holds a kustomization or a chart, and else as they are.
type Source struct {
	Files
	Settings  config.Source
	Git       bool // the files have revisions that never change, as all but a directory have
	Open      sops.Opener
	Generated GeneratedValues
	Fetcher   *input.Fetcher
	Target    Target

	tool    source.Tool  // of the last Snapshot
	used    []*usedInput // likewise
	kept    *rendering
	last    *source.Snapshot
	lastSum string // the outsideSum of the rendering that last is of

	// A late rendering may be the fault of a busy machine, so it is kept only for a rest.
	rest    time.Duration
	retryAt time.Time
	retry   atomic.Bool

	recipe    *app.Recipe // nil unless it is a pointer's
	recipeSum string

	jsonnet    jsonnetFolder
	entryPoint bool // its path is one Jsonnet file of another Source
}

// rendering is the outcome of one build, good for as long as its inputs hold.
type rendering struct {
	source.Rendering
	tool      source.Tool // that it was asked of
	recipeSum string
	files     map[string]string
	err       *source.ContentError
	late      bool // it was stopped for its time
	isPlain   bool // each file was rendered by itself
	inputs    source.Inputs
	used      []*usedInput
	outside   []outsideInput
	// outsideSum identifies those and the recipe, and is empty if there are none.
	outsideSum string
	commit     *source.Snapshot // at which the inputs were last found to hold
}

// inlineValues is the name under which a chart reads the values that the settings hold.
const inlineValues = "(inline values)"

// settleTries bounds the wait for a directory that is never still.
const settleTries = 50

// The rest after a late rendering doubles from maxTime up to maxRest.
const maxRest = 30 * time.Minute

// Retry has the next Snapshot render again at once if the last rendering ran out of time. It is safe for concurrent use.
func (s *Source) Retry() { s.retry.Store(true) }

// Snapshot returns the same pointer as before if nothing changed. It must not be called concurrently with itself.
func (s *Source) Snapshot(ctx context.Context) (*source.Snapshot, error) {
	plain, err := s.Files.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	tool, err := s.toolFor(plain)
	if s.tool = tool; tool == "" {
		s.kept, s.last, s.used = nil, nil, nil
		if err != nil {
			return nil, err
		}
		return s.withJsonnet(ctx, plain)
	}
	s.jsonnet = jsonnetFolder{}
	if asked := s.retry.Swap(false); s.kept != nil && s.kept.late && (asked || !time.Now().Before(s.retryAt)) {
		s.kept = nil
	}
	r := s.kept
	if r == nil || !s.Git || r.commit != plain || r.recipeSum != s.recipeSum {
		if r, err = s.refresh(ctx, plain, tool); err != nil {
			return nil, err
		}
	}
	s.used, s.tool = r.used, r.Tool
	revision := plain.Revision
	if !s.Git {
		revision.ID = r.sum()
	}
	if r.err != nil {
		refusal := *r.err
		refusal.Revision = revision
		return nil, &refusal
	}
	if s.last == nil || s.last.Revision.ID != revision.ID || s.lastSum != r.outsideSum {
		s.lastSum = r.outsideSum
		s.last = source.Memory(revision, &r.Rendering, r.files)
		s.last.Committed = s.committedFiles(r, plain)
	}
	return s.last, nil
}

// committedFiles returns a rendering's reader for source.Snapshot.Committed.
func (s *Source) committedFiles(r *rendering, commit *source.Snapshot) func(path string) []byte {
	unchanged := false
	if r.isPlain {
		k := s.recipe.Kustomization
		unchanged = k.Substitution == nil && len(k.Metadata.Labels)+len(k.Metadata.Annotations) == 0
	}
	return func(path string) []byte {
		if !unchanged && !r.Verbatim[path] {
			return nil
		}
		tree, err := s.Tree(commit)
		if err != nil {
			return nil
		}
		content, err := tree.Read(path)
		if err != nil || !unchanged && string(content) != r.files[path] { // it came from another repository or revision
			return nil
		}
		return content
	}
}

func (s *Source) toolFor(plain *source.Snapshot) (source.Tool, error) {
	refuse := func(reason string) (source.Tool, error) {
		return "", &source.ContentError{Revision: plain.Revision, Path: path.Join(s.Settings.Path, chartFile), Reason: reason}
	}
	switch kustomization, chart := slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), plain.Has), plain.Has(chartFile); {
	case s.recipe != nil:
		return byRecipe, nil
	case s.entryPoint:
		return source.Jsonnet, nil
	case kustomization && chart:
		return refuse("this folder holds both a chart and a kustomization; exclude the file of the one that is not meant")
	case chart:
		return source.Helm, nil
	case !s.Settings.Helm.Optional && !reflect.DeepEqual(s.Settings.Helm, config.Helm{}):
		return refuse("is missing, and the source has Helm settings; point its path at the chart's folder")
	case kustomization:
		return source.Kustomize, nil
	}
	return "", nil
}

// refresh renders again, unless every file that the last rendering read is the same.
func (s *Source) refresh(ctx context.Context, plain *source.Snapshot, tool source.Tool) (*rendering, error) {
	for tries := 1; ; tries++ {
		tree, err := s.Tree(plain)
		if err != nil {
			return nil, err
		}
		settings := s.Settings
		if settings.Helm.Inline != "" {
			tree.Add(path.Join(settings.Path, inlineValues), []byte(settings.Helm.Inline))
			settings.Helm.Values = append(slices.Clip(settings.Helm.Values), inlineValues)
		}
		j := job{tree: tree, tool: tool, settings: settings, recipe: s.recipe, recipeSum: s.recipeSum, target: s.Target, open: s.Open, generated: s.Generated, fetcher: s.Fetcher}
		if reused := s.reuse(ctx, j); reused != nil {
			s.kept, reused.commit = reused, plain
			return reused, nil
		}
		r, lasting, err := render(ctx, j)
		if err == nil {
			s.addOwnFile(r, tree)
		}
		if wait := tree.Unsettled(); wait > 0 && tries < settleTries && ctx.Err() == nil {
			time.Sleep(wait)
			continue
		}
		if s.kept = nil; err == nil && lasting {
			r.commit = plain
			s.keep(r)
		}
		return r, err
	}
}

// reuse returns the last rendering if it still holds, or can be brought up to date file by file. Otherwise it returns nil.
func (s *Source) reuse(ctx context.Context, j job) *rendering {
	if s.kept == nil || s.kept.tool != j.tool || s.kept.recipeSum != j.recipeSum {
		return nil
	}
	if s.kept.isPlain {
		if next := s.kept.renderEdited(ctx, j); next != nil {
			return next
		}
	}
	if j.tree.Holds(s.kept.inputs) {
		return s.kept
	}
	return nil
}

func (s *Source) keep(r *rendering) {
	if s.kept = r; !r.late {
		s.rest = 0
		return
	}
	s.rest = min(max(2*s.rest, maxTime), maxRest)
	s.retryAt = time.Now().Add(s.rest)
}
