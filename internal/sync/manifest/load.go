// Package manifest turns the files of a snapshot into objects, each with its
// file and line. A file that can't be understood has problems, and is never
// taken to be empty.
package manifest

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// File is what one file declares.
type File struct {
	source.File
	Manifests []object.Manifest // those without problems
	// Skipped says why a file with no problems holds no manifests.
	Skipped  string
	Warnings object.Problems
	Problems object.Problems
	// Locked says that it could not be decrypted, which may change while the file does not.
	Locked bool
	// Opaque says that a plan, which has no key, could not read all of its objects.
	Opaque bool
}

// Load parses files in parallel and returns them in the order given. Only a
// failed read or a cancelled context is an error. progress may be nil; its
// calls never overlap and count up by one.
func Load(ctx context.Context, snap *source.Snapshot, files []source.File, open sops.Opener, progress func(done int)) ([]File, error) {
	var (
		loaded = make([]File, len(files))
		next   atomic.Int64
		mu     sync.Mutex
		done   int
	)
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(files)) {
		group.Go(func() (err error) {
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(files) {
					return nil
				}
				if loaded[i], err = load(ctx, snap, files[i], open); err != nil {
					return err
				}
				if progress != nil {
					mu.Lock()
					done++
					progress(done)
					mu.Unlock()
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return loaded, nil
}

func load(ctx context.Context, snap *source.Snapshot, file source.File, open sops.Opener) (parsed File, err error) {
	content, err := snap.Read(file)
	switch {
	case err != nil:
		return File{}, fmt.Errorf("reading %s: %w", file.Path, err)
	case snap.Rendering != nil:
		parsed = parseRendered(file.Path, content, snap.Rendering, open)
	case sops.Encrypted(decode(content)):
		parsed, err = parseEncrypted(ctx, file.Path, decode(content), open)
	default:
		parsed = Parse(file.Path, content)
	}
	parsed.File = file
	return parsed, err
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }
