package input

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// The cache's folders. Several processes may share them, since a file appears whole or not at all.
const (
	contentFolder     = "sha256"
	resolutionsFolder = "resolutions"
	indexesFolder     = "indexes"
	partialFolder     = "partial"
)

// ErrNotCached means that a Pin's content is missing or damaged. Resolve fetches it again.
var ErrNotCached = errors.New("its copy in the cache is missing or damaged, and will be fetched again")

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// cache is a folder of content by its digest, and of what is known about URLs.
type cache struct {
	dir       func() string // chosen at the first use
	temporary bool          // it is removed at the end
	shared    bool          // it is the user's, and was used
}

func newCache(choose func(*cache) string) *cache {
	c := &cache{}
	c.dir = sync.OnceValue(func() string {
		dir := choose(c)
		if dir == "" {
			dir, c.temporary = filepath.Join(os.TempDir(), "syncd-inputs-"+rand.Text()), true
		}
		return dir
	})
	return c
}

// userFolder returns a folder in the user's cache, or nothing if none can be made.
func userFolder(c *cache) string {
	dir, err := os.UserCacheDir()
	dir = filepath.Join(dir, "syncd", "inputs")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	c.shared = true
	return dir
}

func keyOf(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (c *cache) path(digest string) string {
	return filepath.Join(c.dir(), contentFolder, strings.TrimPrefix(digest, "sha256:"))
}

func (c *cache) has(digest string) bool {
	if !digestForm.MatchString(digest) {
		return false
	}
	_, err := os.Stat(c.path(digest))
	return err == nil
}

// open returns content that it has checked against its digest. It removes content that fails the check.
func (c *cache) open(digest string) (*io.SectionReader, io.Closer, error) {
	if !digestForm.MatchString(digest) {
		return nil, nil, ErrNotCached
	}
	file, err := os.Open(c.path(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, ErrNotCached
	} else if err != nil {
		return nil, nil, err
	}
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err == nil && "sha256:"+hex.EncodeToString(sum.Sum(nil)) != digest {
		err = errors.Join(ErrNotCached, os.Remove(file.Name()))
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), file, nil
}

func (c *cache) read(digest string) ([]byte, error) {
	content, file, err := c.open(digest)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	whole := make([]byte, content.Size())
	_, err = io.ReadFull(content, whole)
	return whole, err
}

// unusableError refuses content that has arrived whole. A wrong digest, which would be its cause, comes before it.
type unusableError struct{ error }

// add stores what fill writes, and returns its digest. If want is set, it stores nothing that has another.
func (c *cache) add(want string, fill func(io.Writer) error) (digest string, err error) {
	err = c.write(func(file io.Writer) (string, error) {
		sum := sha256.New()
		err := fill(io.MultiWriter(file, sum))
		digest = "sha256:" + hex.EncodeToString(sum.Sum(nil))
		_, isWhole := errors.AsType[unusableError](err)
		if (err == nil || isWhole) && want != "" && digest != want {
			err = fmt.Errorf("wrong digest: the content is %s, and should be %s; it was damaged or replaced, so have it published again, or choose another version", digest, want)
		}
		return c.path(digest), err
	})
	return digest, err
}

// copy is add for the content of a reader, up to a limit.
func (c *cache) copy(want string, content io.Reader, limit int64) (digest string, err error) {
	return c.add(want, func(w io.Writer) error {
		_, err := io.Copy(w, Limit(content, limit))
		return err
	})
}

// load decodes what save stored, and reports whether it could.
func (c *cache) load(folder, key string, into any) bool {
	content, err := os.ReadFile(filepath.Join(c.dir(), folder, key))
	return err == nil && json.Unmarshal(content, into) == nil
}

func (c *cache) save(folder, key string, value any) error {
	return c.write(func(file io.Writer) (string, error) {
		return filepath.Join(c.dir(), folder, key), json.NewEncoder(file).Encode(value)
	})
}

// write gives a file the path that fill returns, once all of it is on disk.
func (c *cache) write(fill func(io.Writer) (path string, err error)) error {
	file, err := c.createPartial()
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	path, err := fill(file)
	if err != nil {
		return err
	}
	err = errors.Join(file.Sync(), os.MkdirAll(filepath.Dir(path), 0o700))
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (c *cache) createPartial() (*os.File, error) {
	dir := filepath.Join(c.dir(), partialFolder)
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		return nil, fmt.Errorf("making the cache: %w", err)
	}
	return os.CreateTemp(dir, "")
}
