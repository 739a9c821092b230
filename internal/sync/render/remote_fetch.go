package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"syncd/internal/object"
	"syncd/internal/sync/input"
	"syncd/internal/sync/source"
)

// This file is the daemon's side of fetched inputs, during one rendering.

const (
	// maxInputs also ends a chain of bases that name ever more.
	maxInputs = 500
	// workerPatience is how long a worker waits for a fetch. After that it makes way for other apps.
	workerPatience = 250 * time.Millisecond
	// lastPinAfter is how long a rendering waits for a server when an earlier resolution is at hand.
	lastPinAfter = 20 * time.Second
)

// errFetching ends a worker's task, which starts again when its inputs have come.
var errFetching = errors.New("the rendering's inputs are still being fetched")

// fetchRequest asks for some inputs at once. The reply is a fetchReply for each, in order.
type fetchRequest []input.Ref

type fetchReply struct {
	Failure string
	Pin     input.Pin
	Path    string // at which the worker sees it; a filesRequest reads a commit's files below it
	Content []byte // of a file, or a chart's archive
}

// fetches has the inputs that a rendering has asked for. Each is resolved once, so that all its uses agree.
type fetches struct {
	fetcher *input.Fetcher
	maxAge  time.Duration
	byRef   map[input.Ref]*fetched
	byPath  map[string]*fetched
	hidden  []string // the texts of its recipe that come from a Secret
	running sync.WaitGroup
	fault   *source.ContentError // about the first fetched file that could not be read
}

// fetched is one input. Pin and the fields after it may be read once done is closed.
type fetched struct {
	ref  input.Ref
	path string
	done chan struct{}
	// isHidden says that its address comes from a Secret.
	isHidden bool

	pin   input.Pin             // it has no digest if the input can't be had
	err   error                 // of the last time that it was resolved, which may have left an earlier pin
	files func() (fs.FS, error) // of a commit or an artifact
}

func newFetches(fetcher *input.Fetcher, maxAge time.Duration) *fetches {
	return &fetches{fetcher: fetcher, maxAge: maxAge, byRef: map[input.Ref]*fetched{}, byPath: map[string]*fetched{}}
}

func (refs fetchRequest) answer(s *session) (any, error) {
	replies := make([]fetchReply, len(refs))
	wanted := make([]*fetched, len(refs))
	for i, ref := range refs {
		wanted[i] = s.fetches.start(s.ctx, ref)
	}
	var err error
	s.conn.Untimed(func() {
		patience := time.After(workerPatience)
		for i, in := range wanted {
			select {
			case <-in.done:
				replies[i] = s.fetches.reply(in)
				s.fetchFailed = s.fetchFailed || replies[i].Failure != ""
			case <-patience:
				err = errFetching
				return
			}
		}
	})
	return replies, err
}

func (f *fetches) start(ctx context.Context, ref input.Ref) *fetched {
	in := f.byRef[ref]
	if in != nil {
		return in
	}
	in = &fetched{ref: ref, done: make(chan struct{})}
	if len(f.byRef) == maxInputs {
		in.err = fmt.Errorf("the app names more than %d inputs; split it into several apps", maxInputs)
		close(in.done)
		return in
	}
	name := inputName(ref)
	in.isHidden = slices.ContainsFunc(f.hidden, func(text string) bool {
		return text != "" && (strings.Contains(ref.URL, text) || ref.Name == text || ref.Version == text)
	})
	if in.isHidden {
		name = "hidden"
	}
	in.path = "[" + name + "]"
	for n := 2; f.byPath[in.path] != nil; n++ {
		in.path = fmt.Sprintf("[%s (%d)]", name, n)
	}
	f.byRef[ref], f.byPath[in.path] = in, in
	f.running.Go(func() {
		defer close(in.done)
		f.resolve(ctx, in)
	})
	return in
}

func (f *fetches) resolve(ctx context.Context, in *fetched) {
	brief, cancel := context.WithTimeout(ctx, lastPinAfter)
	defer cancel()
	in.pin, in.err = f.fetcher.Resolve(brief, in.ref, f.maxAge)
	if in.pin.Digest == "" && brief.Err() != nil {
		in.pin, in.err = f.fetcher.Resolve(ctx, in.ref, f.maxAge)
	}
	if in.pin.Digest != "" && (in.ref.Kind == input.Git || in.ref.Kind == input.Artifact) {
		in.files = sync.OnceValues(func() (fs.FS, error) { return f.fetcher.Files(in.pin) })
	}
}

var errHiddenAddress = errors.New("its address comes from a Secret, so the cause is not shown; check the address and its login")

// shownError returns what may be said of a failure to fetch the input, which is nil for nil.
func (in *fetched) shownError(err error) error {
	if in.isHidden && err != nil {
		return errHiddenAddress
	}
	return err
}

// shownPin returns what may be stored and shown of its pin.
func (in *fetched) shownPin() input.Pin {
	if !in.isHidden {
		return in.pin
	}
	scheme, _, _ := strings.Cut(in.pin.URL, "://")
	if scheme != "oci" { // the cache finds an artifact's layer by that one
		scheme = "https"
	}
	return input.Pin{Ref: input.Ref{Kind: in.pin.Kind, URL: scheme + "://" + object.Hidden}, Digest: in.pin.Digest}
}

func (f *fetches) reply(in *fetched) fetchReply {
	if in.pin.Digest == "" {
		return fetchReply{Failure: in.shownError(in.err).Error()}
	}
	reply := fetchReply{Pin: in.pin, Path: in.path}
	if in.ref.Kind == input.Git {
		return reply
	}
	var err error
	reply.Content, err = f.fetcher.Read(in.pin)
	if err != nil {
		return fetchReply{Failure: in.shownError(err).Error()}
	}
	return reply
}

var (
	// notInName matches a URL's scheme, login and query.
	notInName = regexp.MustCompile(`^[^/]*://([^/]*@)?|^[^/:]*@|[?#].*`)
	// awkwardInPath matches what would change when a path is cleaned, or means something else to Kustomize or in an input's path.
	awkwardInPath = regexp.MustCompile(`\.\.+|/[./]*/|[][='\\\pC]`)
)

// inputName reads "github.com/ops/base@v2".
func inputName(ref input.Ref) string {
	name := strings.Trim(notInName.ReplaceAllString(input.Redact(ref.URL), ""), "/")
	if ref.Name != "" {
		name += "/" + ref.Name
	}
	if ref.Version != "" {
		name += "@" + ref.Version
	}
	return awkwardInPath.ReplaceAllString(name, "_")
}

// queryFile answers a query about a file of a fetched commit or artifact. It reports false for any other path.
func (f *fetches) queryFile(q fileQuery) (reply fileReply, isFetched bool) {
	top, name := splitInputPath(q.Path)
	in := f.byPath[top]
	if in == nil || in.files == nil {
		return reply, false
	}
	if name == "" {
		name = "."
	}
	reply.Resolved = q.Path
	files, err := in.files()
	if err != nil {
		f.fault = cmp.Or(f.fault, &source.ContentError{Path: top, Reason: in.shownError(err).Error(), Provisional: true})
		return fileReply{Failure: err.Error()}, true
	}
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
	case q.Verb == statFile:
		reply.Folder = info.IsDir()
	case q.Verb == listFolder:
		var entries []fs.DirEntry
		entries, err = fs.ReadDir(files, name)
		for _, entry := range entries {
			reply.Names = append(reply.Names, entry.Name())
		}
	case info.IsDir():
		err = fmt.Errorf("%s is a folder", q.Path)
	case info.Size() > input.MaxFileSize:
		err = &fs.PathError{Err: fmt.Errorf("is larger than the limit of %d MiB for one file", input.MaxFileSize>>20)}
	default:
		reply.Content, err = fs.ReadFile(files, name)
	}
	if err != nil {
		reply.Missing, reply.Failure = errors.Is(err, fs.ErrNotExist), err.Error()
	}
	// A tool may take a file that can't be read for a missing one.
	if failure, ok := errors.AsType[*fs.PathError](err); ok && !reply.Missing && f.fault == nil {
		f.fault = &source.ContentError{Path: q.Path, Reason: failure.Err.Error()}
	}
	return reply, true
}
