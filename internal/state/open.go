package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the store's file within the state folder.
const FileName = "store.db"

// lockTimeout bounds the wait for the file's lock, which bbolt would otherwise wait for without end.
const lockTimeout = 100 * time.Millisecond

// InUseError is a state folder whose store another process has open.
type InUseError struct{ Folder string }

func (e *InUseError) Error() string { return "another syncd is using the state folder " + e.Folder }

func openDisk(folder string) (*disk, *ReadTxn, error) {
	if err := makeFolder(folder); err != nil {
		return nil, nil, err
	}
	path := filepath.Join(folder, FileName)
	why := toRun
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		why = toRunNew
		if err := create(path); err != nil {
			return nil, nil, fmt.Errorf("creating the store: %w", err)
		}
	}
	d, loaded, err := load(path, why)
	if errors.As(err, new(*InUseError)) {
		err = fmt.Errorf("%w: stop it, or choose another folder with --state", err)
	}
	return d, loaded, err
}

func makeFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("creating the state folder: %w", err)
	}
	if err := os.Chmod(folder, 0o700); err != nil {
		return fmt.Errorf("making the state folder private: %w", err)
	}
	return nil
}

// create builds the file under another name, so that a crash never leaves a
// store without a format version.
func create(path string) error {
	draft := draftOf(path)
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	err = (&disk{db: db}).write([]rowWrite{{row: numberRow(formatKey, FormatVersion)}, {row: numberRow(versionKey, 0)}})
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func draftOf(path string) string { return path + ".new" + strconv.Itoa(os.Getpid()) }

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// purpose is why a store's file is opened. Only toRun and toRunNew write it.
type purpose int

const (
	toRun    purpose = iota
	toRunNew         // it has just been created, so its pages need no check
	toCopy
	toSalvage // as toCopy, but a damaged header is accepted
)

// load opens a store's file, and reads and checks all of it.
func load(path string, why purpose) (d *disk, loaded *ReadTxn, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, fmt.Errorf("opening the store: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() == 0 {
		return nil, nil, &DamageError{path, "the file is empty"} // bbolt would take it for a new one
	}
	if why != toRunNew {
		if err := checkPages(path); err != nil {
			return nil, nil, err
		}
	}
	var db *bolt.DB
	// A value's place within its page has not been checked, and reading from a wrong one may panic or fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = &DamageError{path, "it is cut short, or a page is unreadable"}
		}
		if err != nil && db != nil {
			_ = db.Close()
		}
	}()
	db, err = bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly: why != toRun && why != toRunNew, PreLoadFreelist: true, FreelistType: bolt.FreelistMapType,
		Timeout:         lockTimeout,
		InitialMmapSize: 1 << 30, // growing the map would block readers and copy every pending write
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, nil, &InUseError{filepath.Dir(path)}
	case errors.As(err, new(*fs.PathError)), errors.Is(err, syscall.ENOMEM):
		return nil, nil, fmt.Errorf("opening the store: %w", err)
	case err != nil:
		return nil, nil, &DamageError{path, err}
	}
	if err := checkHeaders(file, db.Info().PageSize); err != nil && why != toSalvage {
		return nil, nil, &DamageError{path, err}
	}
	d, loaded = &disk{db: db}, newReadTxn()
	switch format, ok := d.number(formatKey); {
	case !ok:
		return nil, nil, &DamageError{path, "it has no format version"}
	case format > FormatVersion:
		return nil, nil, fmt.Errorf("the store %s has format version %d, and this syncd reads up to %d: upgrade syncd", path, format, FormatVersion)
	}
	if err := d.readAll(loaded); err != nil {
		return nil, nil, &DamageError{path, err}
	}
	return d, loaded, nil
}

// readAll fills an empty snapshot.
func (d *disk) readAll(r *ReadTxn) error {
	err := d.db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			table := string(name)
			if table == stagingBucket {
				return nil
			}
			return bucket.ForEach(func(key, sealed []byte) error {
				d.digest += share(table, sealed)
				if len(bucket.Get(key)) != len(sealed) {
					return errDigest
				}
				return r.loadRow(table, key, sealed)
			})
		})
	})
	var versioned bool
	r.version, versioned = d.number(versionKey)
	// A store from before there were digests gets one with its next commit.
	if digest, ok := d.number(digestKey); err == nil && (!versioned || ok && digest != d.digest) {
		return errDigest
	}
	return err
}

func (r *ReadTxn) loadRow(table string, key, sealed []byte) error {
	value, err := unseal(key, sealed)
	switch {
	case err != nil, table == metaBucket, table == Details.name, table == Details.apart():
		return err
	case table != objectsBucket:
		r.putRow(row{rowKey{table, string(key)}, bytes.Clone(value)})
		return nil
	}
	entry, err := decodeEntry(string(key), bytes.Clone(value))
	if err == nil {
		r.add(entry)
	}
	return err
}
