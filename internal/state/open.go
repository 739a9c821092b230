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
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the store's file within the state folder.
const FileName = "store.db"

var boltOptions = &bolt.Options{
	Timeout:      100 * time.Millisecond, // for the lock; without it Open waits for ever
	FreelistType: bolt.FreelistMapType,
	// Growing the map would block readers and copy every pending write.
	InitialMmapSize: 1 << 30,
}

func openDisk(folder string) (*disk, *ReadTxn, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, nil, fmt.Errorf("creating the state folder: %w", err)
	}
	if err := os.Chmod(folder, 0o700); err != nil {
		return nil, nil, fmt.Errorf("making the state folder private: %w", err)
	}
	path := filepath.Join(folder, FileName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path)
	} else if err == nil && info.Size() == 0 {
		return nil, nil, damaged(path, "the file is empty") // bbolt would take it for a new one
	}
	if err != nil {
		return nil, nil, fmt.Errorf("creating the store: %w", err)
	}
	return load(path)
}

// create builds the file under another name, so that a crash never leaves a
// store without a format version.
func create(path string) error {
	draft := path + ".new" + strconv.Itoa(os.Getpid())
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	err = write(db, []row{numberRow(formatKey, FormatVersion), numberRow(versionKey, 0)})
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func load(path string) (d *disk, loaded *ReadTxn, err error) {
	var db *bolt.DB
	// bbolt panics or faults on a truncated file or a zeroed page.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(path, cause)
		}
		if err != nil && db != nil {
			_ = db.Close()
		}
	}()
	db, err = bolt.Open(path, 0o600, boltOptions)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, nil, fmt.Errorf("another syncd is using the state folder %s: stop it, or choose another folder with --state", filepath.Dir(path))
	case errors.As(err, new(*fs.PathError)):
		return nil, nil, fmt.Errorf("opening the store: %w", err)
	case err != nil:
		return nil, nil, damaged(path, err)
	}
	d, loaded = &disk{db}, newReadTxn()
	switch format, ok := d.number(formatKey); {
	case !ok:
		return nil, nil, damaged(path, "it has no format version")
	case format > FormatVersion:
		return nil, nil, fmt.Errorf("the store %s has format version %d, and this syncd reads up to %d: upgrade syncd", path, format, FormatVersion)
	}
	if err := db.View(loaded.load); err != nil {
		return nil, nil, damaged(path, err)
	}
	loaded.version, _ = d.number(versionKey)
	return d, loaded, nil
}

func (r *ReadTxn) load(tx *bolt.Tx) error {
	return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		table := string(name)
		if table == Details.name {
			return nil
		}
		return bucket.ForEach(func(key, sealed []byte) error {
			value, err := unseal(key, sealed)
			if err != nil || table == metaBucket {
				return err
			}
			if table != objectsBucket {
				r.putRow(row{rowKey{table, string(key)}, bytes.Clone(value)})
				return nil
			}
			entry, err := decodeEntry(string(key), bytes.Clone(value))
			if err == nil {
				r.add(entry)
			}
			return err
		})
	})
}

func damaged(path string, cause any) error {
	return fmt.Errorf("the store %s is damaged (%v): restore it from a backup, or move it away to start again from the sources", path, cause)
}
