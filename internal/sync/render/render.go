package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/sync/input"
	"syncd/internal/sync/render/worker"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// The limits of one rendering.
const (
	maxMemory = 1 << 30
	maxStack  = 32 << 20
	maxTime   = time.Minute
	maxOutput = 128 << 20 // the daemon has to hold it
)

var workers = worker.NewPool(worker.Limits{Memory: maxMemory, Stack: maxStack, Time: maxTime}, 15*time.Second)

// job is what one rendering needs.
type job struct {
	tree      *source.Tree // records what the rendering reads, so each job needs its own
	tool      source.Tool
	settings  config.Source // only Path, Helm and Jsonnet are used
	recipe    *app.Recipe   // may be nil
	recipeSum string
	open      sops.Opener
	generated GeneratedValues
	fetcher   *input.Fetcher
	target    Target // nil renders a chart as `helm template` does
}

// render runs Kustomize or Helm once, in a worker process unless the folder is plain, and is safe for concurrent use. A fault in the files
// is the rendering's err, and any other is returned. Lasting is false if the same inputs might build next time.
func render(ctx context.Context, j job) (r *rendering, lasting bool, err error) {
	if refusal := j.refuseLargeFolder(); refusal != nil {
		return &rendering{Rendering: source.Rendering{Tool: source.Kustomize}, err: refusal}, false, nil //nolint:nilerr // a fault in the files is the rendering's err
	}
	if r = renderPlain(ctx, j); r != nil {
		return r, true, nil
	}
	var s *session
	fetches := newFetches(j.fetcher, j.settings.Interval)
	if j.recipe != nil {
		fetches.hidden = j.recipe.Hidden
	}
	for err = errFetching; errors.Is(err, errFetching); fetches.running.Wait() {
		s = &session{job: j, ctx: ctx, fetches: fetches, file: cmp.Or(j.settings.Path, ".")}
		err = cmp.Or(workers.Do(ctx, s.talk), ctx.Err())
	}
	used := s.used()
	r = &rendering{used: used, Rendering: source.Rendering{Tool: j.tool}, inputs: maps.Clone(j.tree.Inputs()), outside: s.outside, outsideSum: sumOf(s.outside) + j.recipeSum, tool: j.tool, recipeSum: j.recipeSum}
	reason := limitPassed(j.tool, err)
	switch fault := j.tree.Fault(); {
	case err != nil && reason == "":
		return nil, false, err
	case fault != nil: // the tool may have taken it for a missing file
		if !errors.As(fault, &r.err) {
			return nil, false, fault
		}
		return r, false, nil
	case err != nil:
		r.err = &source.ContentError{Path: s.file, Reason: reason}
		r.late = errors.Is(err, worker.ErrTime) || errors.Is(err, worker.ErrDied) // a busy machine may be the cause
		return r, !s.provisional, nil
	}
	if fetches.fault != nil {
		r.err = fetches.fault
		return r, !r.err.Provisional, nil //nolint:nilerr // a fault in the files is the rendering's err
	}
	if len(s.result.Generated) > 0 {
		if err := j.generated.Keep(s.result.Generated); err != nil {
			return nil, false, err
		}
	}
	r.Rendering, r.files, r.err = s.result.Rendering, s.result.Files, s.result.Refusal
	r.Release = s.release
	return r, !s.provisional && (r.err == nil || !s.fetchFailed), nil
}

// limitPassed words the end of a worker as a refusal. It returns nothing for any other error.
func limitPassed(tool source.Tool, err error) string {
	limits, advice := workers.Limits(), "look for a loop within a loop, or one that doubles a value"
	if tool == source.Kustomize {
		advice = "look for a base that is included many times over, or split the kustomization into several apps"
	}
	switch {
	case errors.Is(err, worker.ErrMemory):
		return fmt.Sprintf("%s needs more than the limit of %d MiB of memory; %s", tool, limits.Memory>>20, advice)
	case errors.Is(err, worker.ErrTime):
		return fmt.Sprintf("%s takes longer than the limit of %g seconds; %s", tool, limits.Time.Seconds(), advice)
	case errors.Is(err, worker.ErrStack):
		return fmt.Sprintf("%s recurses past the limit of %d MiB of stack; look for a value that contains itself, or a template that calls itself", tool, limits.Stack>>20)
	case errors.Is(err, worker.ErrDied):
		return fmt.Sprintf("%s did not finish, since %v; check whether the machine ran out of memory", tool, err)
	}
	return ""
}

// session is the daemon's side of one rendering.
type session struct {
	job
	ctx     context.Context
	conn    *worker.Conn
	fetches *fetches // shared with the earlier sessions of its job

	file string // what the worker is rendering, for an error if it ends there
	// provisional says that the rendering lacked something that may come while the files stay, such as a key for decrypting.
	provisional bool
	fetchFailed bool // which makes a refusal provisional
	outside     []outsideInput
	release     *source.Release // with what the chart has looked up
	result      *result
}

// talk gives a worker the task, and answers its requests until it sends the result.
func (s *session) talk(conn *worker.Conn) error {
	s.conn = conn
	_, concealed := s.open.(*sops.Concealer)
	if err := conn.Send(task{Tool: s.tool, Path: s.settings.Path, Recipe: withoutKeys(s.recipe), Helm: s.settings.Helm, Jsonnet: s.settings.Jsonnet, HasTarget: s.target != nil, Concealed: concealed}); err != nil {
		return err
	}
	for s.result == nil {
		var q request
		if err := conn.Receive(&q); err != nil {
			return err
		}
		reply, err := q.answer(s)
		if err == nil && reply != nil {
			err = conn.Send(reply)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
