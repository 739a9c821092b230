package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// Backup writes the last commit to a new file. Writes go on meanwhile.
func (s *Store) Backup(path string) error { return s.disk.copyTo(path) }

func (d *disk) copyTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = d.db.View(func(tx *bolt.Tx) error { _, err := tx.WriteTo(file); return err })
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Copy checks every row of a store's file that no daemon has open, and writes it to another
// path, which it replaces only once the copy is whole. It lets a damaged header pass.
func Copy(from, to string) error {
	d, _, err := load(from, true)
	if err != nil {
		return err
	}
	defer d.db.Close()
	draft := fmt.Sprint(to, ".new", os.Getpid())
	if err := d.copyTo(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, to); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return syncFolder(filepath.Dir(to))
}

// Restore makes a backup the store of a state folder. It returns where it kept the store that was there, if any.
func Restore(backup, folder string) (kept string, err error) {
	if err := makeFolder(folder); err != nil {
		return "", err
	}
	path := filepath.Join(folder, FileName)
	restored := fmt.Sprint(path, ".restored", os.Getpid())
	if err := Copy(backup, restored); err != nil {
		return "", err
	}
	defer os.Remove(restored)
	switch old, err := os.Open(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	default:
		defer old.Close()
		if unix.Flock(int(old.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil { // the lock that bbolt takes
			return "", fmt.Errorf("%w; stop it first", &InUseError{folder})
		}
		kept = path + ".before-" + time.Now().UTC().Format("20060102T150405.000")
		if err := os.Link(path, kept); err != nil {
			return "", err
		}
	}
	if err := os.Rename(restored, path); err != nil {
		return "", err
	}
	return kept, syncFolder(folder)
}
