package input

import (
	"context"
	"fmt"
	"io"
)

// The limits on what is fetched, in bytes.
const (
	MaxFileSize     = 32 << 20  // a file by URL, or one in an archive
	maxArchiveSize  = 100 << 20 // a chart or an artifact, as it is downloaded
	maxUnpackedSize = 512 << 20 // all the files of an artifact or a commit
	maxIndexSize    = 256 << 20
	maxManifestSize = 4 << 20
	maxFiles        = 100_000
)

// Read returns a file's content, or a chart's archive. It needs no network.
func (f *Fetcher) Read(pin Pin) ([]byte, error) {
	digest, err := f.contentDigest(pin)
	if err != nil {
		return nil, &Error{Ref: pin.Ref, Cause: err}
	}
	content, err := f.cache.read(digest)
	if err != nil {
		return nil, &Error{Ref: pin.Ref, Cause: err}
	}
	return content, nil
}

// contentDigest returns where a Pin's content is. In a registry, a Pin's own digest is that of the manifest.
func (f *Fetcher) contentDigest(pin Pin) (string, error) {
	if !isOCI(pin.URL) {
		return pin.Digest, nil
	}
	manifest, err := f.cache.read(pin.Digest)
	if err != nil {
		return "", err
	}
	layer, err := contentLayer(pin.Ref, manifest)
	return layer.Digest.String(), err
}

func (f *Fetcher) holds(pin Pin) bool {
	digest, err := f.contentDigest(pin)
	return err == nil && f.cache.has(digest)
}

// fetchFile takes a Version for the digest that the file must have.
func (f *Fetcher) fetchFile(ctx context.Context, r request) (resolution, error) {
	next := resolution{Pin: r.last.Pin, Exact: r.Version != ""}
	var err error
	next.Validators, err = f.get(ctx, r.URL, r.last.Validators, func(body io.Reader) (err error) {
		next.Pin.Digest, err = f.cache.copy(r.Version, body, MaxFileSize)
		return err
	})
	return next, err
}

// Limit returns a reader that fails, and does not just end, after more than limit bytes.
func Limit(r io.Reader, limit int64) io.Reader { return &limited{Reader: r, limit: limit} }

type limited struct {
	io.Reader
	read, limit int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.read += int64(n)
	if l.read > l.limit {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

// tooLarge is the limit that something has passed.
type tooLarge int64

func (limit tooLarge) Error() string {
	return fmt.Sprintf("it is larger than %d MiB, which is the most that syncd reads; use a smaller one", limit>>20)
}
