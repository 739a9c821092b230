package render

import (
	"errors"
	"fmt"
	"strings"

	"syncd/internal/sync/input"
	"syncd/internal/sync/source"
)

// This file is a worker's side of fetched inputs. Each has a path as if it lay at the top of the source,
// such as "[github.com/ops/base@v2]", so that errors and records name the input and the file in it.

// fetch gets some inputs at the same time. A File or the tree of a Git input can then be read at its path.
func (d *daemon) fetch(refs ...input.Ref) []fetchReply {
	if len(refs) == 0 {
		return nil
	}
	replies := ask[[]fetchReply](d, fetchRequest(refs))
	for i, reply := range replies {
		if reply.Failure != "" {
			continue
		}
		d.fetched[reply.Path] = reply.Pin
		if refs[i].Kind == input.File {
			d.files[fileQuery{statFile, reply.Path}] = fileReply{Resolved: reply.Path}
			d.files[fileQuery{readFile, reply.Path}] = fileReply{Content: reply.Content}
		}
	}
	return replies
}

// inputOf returns the path of the fetched input that holds a file. It is empty for a file of the source.
func (d *daemon) inputOf(file string) string {
	top, _ := splitInputPath(file)
	if _, isFetched := d.fetched[top]; isFetched {
		return top
	}
	return ""
}

// splitInputPath splits "[host/repository@v2]/base/a.yaml" after the bracket.
func splitInputPath(file string) (top, rest string) {
	end := strings.IndexByte(file, ']') + 1
	if end == 0 || file[0] != '[' || end < len(file) && file[end] != '/' {
		return "", file
	}
	return file[:end], strings.TrimPrefix(file[end:], "/")
}

// nameDependency says in a refusal which fetched chart its file is of, since the source has no such file.
func (b *build) nameDependency(err error) error {
	refusal, ok := errors.AsType[*source.ContentError](err)
	if !ok {
		return err
	}
	for folder, pin := range b.fetchedCharts {
		if rest, inside := strings.CutPrefix(refusal.Path, folder+"/"); inside {
			return b.refuse(refusal.Path, refusal.Line, fmt.Sprintf("%s (this is %s of the chart %s %s from %s)", refusal.Reason, rest, pin.Name, pin.Resolved, pin.URL))
		}
	}
	return err
}
