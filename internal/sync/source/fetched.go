package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"time"

	"syncd/internal/sync/input"
)

// IsFetched reports whether a source is a chart in a repository, or an OCI artifact.
func IsFetched(url, chart string) bool { return chart != "" || strings.HasPrefix(url, "oci://") }

// Fetched is a source that is a chart in a repository or a registry, or an OCI artifact.
type Fetched struct {
	options Options

	mu     sync.Mutex
	last   *Snapshot
	pin    input.Pin
	files  *archive
	values localValues
}

// NewFetched returns such a source. It fetches nothing until the first Snapshot.
func NewFetched(o Options) *Fetched { return &Fetched{options: o} }

// Snapshot returns the version that the ref names now, as the same pointer as before if
// neither that nor a values file has changed. It must not be called concurrently with itself.
func (f *Fetched) Snapshot(ctx context.Context) (*Snapshot, error) {
	o := f.options
	ref := input.Ref{Kind: input.Artifact, URL: o.URL, Name: o.Chart, Version: o.Ref}
	if o.Chart != "" {
		ref.Kind = input.Chart
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(o.Timeout, defaultTimeout))
	defer cancel()
	pin, err := o.Fetcher.Resolve(limited, ref, o.Interval)
	if err != nil && ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s: timed out after %s; check the server, or raise the source's timeout", Redact(o.URL), o.Timeout)
	} else if err != nil {
		return nil, err
	}
	values, valuesErr := readValues(ctx, o.Values)
	revision := revisionOfPin(pin, values)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.pin = pin
	if valuesErr != nil {
		return nil, in(revision, valuesErr)
	} else if f.last != nil && f.last.Revision == revision {
		return f.last, nil
	}
	files := f.files
	if files == nil || files.digest != pin.Digest {
		files, err = openArchive(o.Fetcher, pin)
		if err != nil {
			return nil, in(revision, err)
		}
	}
	if o.Chart == "" && o.Path == "" && len(o.Apps) == 0 && files.isPackagedChart() {
		return nil, &ContentError{Revision: revision, Path: ".", Reason: "this is a Helm chart; end the url at the folder that holds it, and give its name as chart"}
	}
	root, err := buildTree(ctx, files, newSelection(o), f.last.tree())
	if err != nil {
		return nil, in(revision, err)
	}
	f.files, f.values = files, values
	f.last = &Snapshot{Revision: revision, root: root, selection: newSelection(o), read: func(file File) ([]byte, error) {
		content, err := fs.ReadFile(files.FS, file.Path)
		return content, in(revision, at(file.Path, err))
	}}
	return f.last, nil
}

// revisionOfPin names a version by its digest. Values are part of a revision, or a rollback could not name the earlier ones.
func revisionOfPin(pin input.Pin, values localValues) Revision {
	id := strings.TrimPrefix(pin.Digest, "sha256:")
	if len(values.content) > 0 {
		id = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q", id, values.content)))
	}
	return Revision{ID: id, Message: strings.TrimSpace(fmt.Sprintf("%s %s (%.19s)", pin.Name, pin.Resolved, pin.Digest))}
}

// pinMessage matches the message of revisionOfPin, and takes its version and digest.
var pinMessage = regexp.MustCompile(`(?:(\S+) )?\((sha256:[0-9a-f]{12})\)$`)

// HasVersion reports whether a revision is a chart or an artifact with this version, tag or digest, as its message shows them.
func (r Revision) HasVersion(version string) bool {
	if !r.Time.IsZero() { // a commit's message may say anything
		return false
	}
	shown := pinMessage.FindStringSubmatch(r.Message)
	return shown != nil && version != "" && (version == shown[1] || strings.HasPrefix(version, shown[2]))
}

// Tree returns the files of the newest snapshot, and its values files under their ValuesName.
func (f *Fetched) Tree(*Snapshot) (*Tree, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := &Tree{volume: f.files, inputs: Inputs{}, read: f.files.read, guard: func(access func() error) error { return access() }}
	for i, content := range f.values.content {
		t.Add(ValuesName(i, f.options.Values[i]), content)
	}
	return t, nil
}

// Pin returns what the ref was last resolved to, also if that revision was refused.
func (f *Fetched) Pin() input.Pin {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pin
}

// ValuesChangedAt returns when a values file of the newest snapshot was last written. It is zero without any.
func (f *Fetched) ValuesChangedAt() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.values.changedAt
}

// Changed returns nil: the source must be polled.
func (f *Fetched) Changed() <-chan struct{} { return nil }

// Close does nothing, since the fetcher owns the files.
func (f *Fetched) Close() error { return nil }
