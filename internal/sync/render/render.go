package render

import (
	"context"
	"errors"
	"maps"

	"syncd/internal/config"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// job is what one rendering needs.
type job struct {
	tree      *source.Tree // records what the rendering reads, so each job needs its own
	tool      source.Tool
	settings  config.Source // only Path and Helm are used
	open      sops.Opener
	generated GeneratedValues
}

// render runs Kustomize or Helm once, and is safe for concurrent use. A fault in the files is the
// rendering's err, and any other is returned. Lasting is false if the same inputs might build next time.
func render(ctx context.Context, j job) (r *rendering, lasting bool, err error) {
	b := newBuild(ctx, j.tree, j.tool, j.settings, j.open, j.generated)
	err = b.run()
	b.inputs, lasting = maps.Clone(j.tree.Inputs()), j.tree.Fault() == nil && !b.locked
	switch {
	case errors.As(err, &b.err):
		if lasting && !b.late { // the other reasons are in syncd's own words
			b.err.Reason = b.hideDecrypted(b.err.Reason)
		}
	case err != nil:
		return nil, false, err
	case len(b.decrypted) > 0:
		b.noteLandings()
	}
	return b.rendering, lasting, ctx.Err()
}
