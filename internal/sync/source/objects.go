package source

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// deltaCacheSize is enough for the bases of delta chains; content is read only once.
const deltaCacheSize = 2 * cache.MiByte

// objects reads a repository's object database. It stays open between polls,
// because opening reads every pack index. It is not safe for concurrent use.
type objects struct {
	dir    string
	stores []*filesystem.Storage // the repository's own, then its alternates
}

// damageError is an object that is missing or does not match its hash.
type damageError struct {
	id    plumbing.Hash
	cause error
}

// The cause is not unwrapped: a missing pack must never pass for a missing path.
func (e *damageError) Error() string {
	return fmt.Sprintf("git object %s cannot be read: %v", e.id, e.cause)
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*damageError](err)
	return ok
}

func (o *objects) open() []*filesystem.Storage {
	if o.stores != nil {
		return o.stores
	}
	bases := cache.NewObjectLRU(deltaCacheSize)
	for dirs := []string{o.dir}; len(o.stores) < len(dirs); {
		dir := dirs[len(o.stores)]
		o.stores = append(o.stores, filesystem.NewStorageWithOptions(osfs.New(dir), bases, filesystem.Options{
			KeepDescriptors:      true,
			LargeObjectThreshold: MaxFileSize,
			AlternatesFS:         memfs.New(), // go-git would reopen the alternates for each object
		}))
		alternates, _ := os.ReadFile(filepath.Join(dir, "objects", "info", "alternates")) // usually absent
		for line := range strings.Lines(string(alternates)) {
			other := filepath.Dir(pathFrom(filepath.Join(dir, "objects"), line))
			if exists(other) && !slices.Contains(dirs, other) {
				dirs = append(dirs, other)
			}
		}
	}
	return o.stores
}

// close releases the open packs. The next read opens the database afresh.
func (o *objects) close() {
	for _, store := range o.stores {
		_ = store.Close() // read-only descriptors
	}
	o.stores = nil
}

// read returns an object, checked against its hash. An open database misses
// packs written since, so a failure is believed only after reopening.
func (o *objects) read(id plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	kind, content, err := o.readOnce(id)
	if err != nil && !errors.Is(err, errTooLarge) {
		o.close()
		kind, content, err = o.readOnce(id)
	}
	if err != nil && !errors.Is(err, errTooLarge) {
		err = &damageError{id, err}
	}
	return kind, content, err
}

func (o *objects) readOnce(id plumbing.Hash) (kind plumbing.ObjectType, content []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // go-git trusts the offsets and sizes in a pack
			err = fmt.Errorf("corrupt pack: %v", cause)
		}
	}()
	var stored plumbing.EncodedObject
	for _, store := range o.open() {
		if stored, err = store.EncodedObject(plumbing.AnyObject, id); err == nil {
			break
		}
	}
	if err != nil {
		return 0, nil, err
	}
	if stored.Size() > MaxFileSize {
		return 0, nil, errTooLarge
	}
	reader, err := stored.Reader()
	if err != nil {
		return 0, nil, err
	}
	defer reader.Close()
	content = make([]byte, stored.Size())
	if _, err := io.ReadFull(reader, content); err != nil {
		return 0, nil, err
	}
	// This ties files to a signed commit, so it takes go-git's SHA-1, which detects collisions. go-git runs that
	// on a pack that it fetches, but on reading believes an index or a file's name, which is all that a local repository gets.
	if plumbing.ComputeHash(stored.Type(), content) != id {
		return 0, nil, errors.New("its content does not match its hash")
	}
	return stored.Type(), content, nil
}

// decode reads an object of a known kind into one of go-git's types.
func (o *objects) decode(id plumbing.Hash, into interface {
	Decode(plumbing.EncodedObject) error
}) error {
	kind, content, err := o.read(id)
	if err != nil {
		return err
	}
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(kind)
	if _, err := encoded.Write(content); err != nil {
		return err
	}
	if err := into.Decode(encoded); err != nil {
		return fmt.Errorf("git object %s, a %s: %w", id, kind, err)
	}
	return nil
}

// commitNamed finds the one commit whose hash starts with an abbreviation.
func (o *objects) commitNamed(abbreviation string) (plumbing.Hash, error) {
	prefix, err := hex.DecodeString(abbreviation[:len(abbreviation)&^1])
	if err != nil {
		return plumbing.ZeroHash, err
	}
	o.close() // to see every pack
	var found plumbing.Hash
	for _, store := range o.open() {
		candidates, err := store.HashesWithPrefix(prefix)
		if err != nil {
			return found, &damageError{plumbing.NewHash(abbreviation), err}
		}
		for _, id := range candidates {
			if id == found || !strings.HasPrefix(id.String(), strings.ToLower(abbreviation)) {
				continue
			}
			if kind, _, err := o.readOnce(id); err != nil || kind != plumbing.CommitObject {
				continue
			}
			if !found.IsZero() {
				return found, fmt.Errorf("ref %q matches several commits; give more of the hash", abbreviation)
			}
			found = id
		}
	}
	if found.IsZero() {
		return found, missingRef(abbreviation)
	}
	return found, nil
}
