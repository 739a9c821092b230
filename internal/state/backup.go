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

// Copy checks every row of a store's file that no daemon has open, and writes it to
// another path. It replaces only an earlier backup, and only once the copy is whole.
func Copy(from, to string) error {
	if filepath.Base(to) == FileName || !isReplaceable(to) {
		return fmt.Errorf("%s is no earlier backup, so it is not overwritten; name another file", to)
	}
	d, _, err := load(from, toCopy)
	if err != nil {
		return err
	}
	defer d.db.Close()
	draft := draftOf(to)
	defer os.Remove(draft)
	if err = d.copyTo(draft); err == nil {
		err = os.Rename(draft, to)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("writing %s: %w", to, failed.Err)
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(to))
}

// isReplaceable reports whether a path is free, an empty file or a bbolt file.
func isReplaceable(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err != nil || info.Mode().IsRegular()
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return checkHeaders(file, os.Getpagesize()) == nil
}

// Restore makes a backup the store of a state folder. It returns where it kept the store that was
// there, if any. Restoring the folder's own store accepts the loss that a damaged header may mean.
func Restore(backup, folder string) (kept string, err error) {
	path, why := filepath.Join(folder, FileName), toCopy
	given, _ := os.Stat(backup) // load reports a failure
	if own, err := os.Stat(path); err == nil && os.SameFile(own, given) {
		why = toSalvage
	}
	d, _, err := load(backup, why)
	if damage, ok := errors.AsType[*DamageError](err); ok {
		return "", fmt.Errorf("%s is not a usable backup (%v); nothing was changed", backup, damage.Cause)
	} else if err != nil {
		return "", err
	}
	restored := draftOf(path)
	defer os.Remove(restored)
	if err = makeFolder(folder); err == nil {
		err = d.copyTo(restored)
	}
	if err = errors.Join(err, d.db.Close()); err != nil {
		return "", err
	}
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
