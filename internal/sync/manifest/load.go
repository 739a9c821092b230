// Package manifest turns the files of a snapshot into objects, each with its
// file and line. A file that can't be understood has problems, and is never
// taken to be empty.
package manifest

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// NotEvaluated starts the reason for skipping a file in a language that generates manifests.
const NotEvaluated = "syncd does not evaluate"

// File is what one file declares.
type File struct {
	source.File
	Manifests []object.Manifest // those without problems
	Hooks     []app.Hook
	// Bytes is what it counts against MaxBytes: its own size or its manifests', whichever is larger.
	Bytes int
	// Skipped says why a file with no problems holds no manifests.
	Skipped string
	// Blank says that a skipped file holds no data: at most comments, nulls and Lists without items.
	Blank bool
	// Emptied says that it holds no manifest, not even one that is commented out. If it had objects, that is most likely an accident.
	Emptied  bool
	Warnings object.Problems
	Problems object.Problems
	// Locked says that it could not be decrypted, which may change while the file does not.
	Locked bool
	// Opaque says that a plan, which has no key, could not read all of its objects.
	Opaque bool
}

// declares counts its objects and its hooks.
func (f *File) declares() int { return len(f.Manifests) + len(f.Hooks) }

// Once a revision has manyProblems, each further file keeps only its first problem.
const manyProblems = 10_000

// loading is one call of LoadFor.
type loading struct {
	target
	snap     *source.Snapshot
	open     sops.Opener
	progress func()

	mu                       sync.Mutex
	objects, bytes, problems int
}

// LoadFor parses files in parallel, by the rules of a release of Kubernetes, and returns them in the order given. An error is a
// failed read, a cancelled context, or an object.Problem if the files are past a limit
// of a revision. progress may be nil; it is called once for each file, one call at a time.
func LoadFor(ctx context.Context, release object.Release, snap *source.Snapshot, files []source.File, open sops.Opener, progress func()) ([]File, error) {
	_, planned := open.(*sops.Concealer)
	var (
		l        = &loading{target: target{release, planned}, snap: snap, open: open, progress: progress}
		loaded   = make([]File, len(files))
		deferred = make([]bool, len(files))
		read     = make(chan readFile, len(files))
	)
	// Reading never waits for parsing, which takes many times longer. So a revision that is plainly past a limit is refused early.
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(read)
		evident := 0
		for i, file := range files {
			content, err := l.read(running, file)
			if evident += min(evidentObjects(content), maxDocuments); evident > MaxObjects {
				return ErrTooManyObjects
			}
			if err = cmp.Or(err, l.addBytes(len(content))); err != nil {
				return err
			}
			if deferred[i] = len(content) > large; !deferred[i] {
				read <- readFile{i, content}
			}
		}
		return nil
	})
	for range min(runtime.GOMAXPROCS(0), len(files)) {
		group.Go(func() (err error) {
			for file := range read {
				loaded[file.index], err = l.parse(running, files[file.index], file.content)
				if err = cmp.Or(err, running.Err()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// Large files are read again and parsed one at a time, to bound the memory.
	for i, file := range files {
		if !deferred[i] {
			continue
		}
		content, err := l.read(ctx, file)
		if err == nil {
			loaded[i], err = l.parse(ctx, file, content)
		}
		if err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

// readFile is the content of one of LoadFor's files.
type readFile struct {
	index   int
	content []byte
}

func (l *loading) read(ctx context.Context, file source.File) ([]byte, error) {
	content, err := l.snap.Read(file)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file.Path, err)
	}
	return content, ctx.Err()
}

func (l *loading) parse(ctx context.Context, file source.File, content []byte) (parsed File, err error) {
	switch {
	case l.snap.RenderingOf(file.Path) != nil:
		parsed = l.parseRendered(file.Path, content, l.snap.RenderingOf(file.Path))
		parsed.Problems = l.placeProblems(parsed)
	case sops.Encrypted(Decode(content)):
		parsed, err = l.parseEncrypted(ctx, file.Path, Decode(content), l.open)
	case l.snap.Language(file) != "":
		parsed.Skipped = fmt.Sprintf("%s %s; commit the output as YAML", NotEvaluated, l.snap.Language(file))
	default:
		parsed = l.newParser(file.Path, content).parse(content)
	}
	parsed.File = file
	for _, m := range parsed.Manifests {
		parsed.Bytes += len(m.JSON)
	}
	for _, hook := range parsed.Hooks {
		parsed.Bytes += len(hook.JSON)
	}
	parsed.Bytes = max(parsed.Bytes, len(content))
	err = cmp.Or(err, l.addBytes(parsed.Bytes-len(content)), l.count(&parsed))
	return parsed, err
}

func (l *loading) addBytes(bytes int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes += bytes; l.bytes > MaxBytes {
		return ErrTooManyBytes
	}
	return nil
}

func (l *loading) count(file *File) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.problems += len(file.Problems); l.problems > manyProblems && len(file.Problems) > 1 {
		file.Problems = object.Problems{file.Problems[0]}
	}
	if l.progress != nil {
		l.progress()
	}
	if l.objects += file.declares(); l.objects > MaxObjects {
		return ErrTooManyObjects
	}
	return nil
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }
