package source

import (
	"os"
	"path/filepath"
	"time"
)

// indexLock is there while a git command changes the work tree, and after one was killed.
const indexLock = "index.lock"

// gitOperations has the files that git keeps in its folder until an operation has ended.
var gitOperations = []struct{ file, remedy string }{
	{"rebase-merge", "a rebase; continue or abort it"},
	{"rebase-apply", "a rebase or a git am; continue or abort it"},
	{"MERGE_HEAD", "a merge; commit or abort it"},
	{"CHERRY_PICK_HEAD", "a cherry-pick; continue or abort it"},
	{"REVERT_HEAD", "a revert; continue or abort it"},
	{"sequencer", "a cherry-pick or a revert; continue or abort it"},
	{"BISECT_START", "a bisection; end it with git bisect reset"},
	{indexLock, "a command; if none is running, restore the files and remove " + indexLock},
}

// GitOperation says what git is in the middle of, in a work tree that holds the
// source or one of the given files, which may be gone. It is empty if there is nothing.
func (d *Directory) GitOperation(files []string) string {
	folders := []string{filepath.Join(d.lastScan.base, d.options.Path)}
	for _, file := range files {
		folders = append(folders, filepath.Join(d.lastScan.base, filepath.Dir(file)))
	}
	checked := map[string]bool{}
	for _, folder := range folders {
		if checked[folder] {
			continue
		}
		checked[folder] = true
		if root := workTreeOf(folder); root != "" {
			for _, operation := range gitOperations {
				if exists(filepath.Join(gitDirOf(root), operation.file)) {
					return "in " + root + ", git is in the middle of " + operation.remedy
				}
			}
		}
	}
	return ""
}

// ChangedAt returns when a scan last found that anything had changed, in a folder's listing or in a manifest.
func (d *Directory) ChangedAt() time.Time { return d.changedAt }

// workTreeOf returns the root of the git work tree that holds a path, or "".
func workTreeOf(path string) string {
	dir, err := filepath.Abs(path)
	if err != nil {
		return ""
	}
	for resolved := false; !exists(filepath.Join(dir, ".git")); {
		if actual, err := filepath.EvalSymlinks(dir); err == nil && !resolved { // the source may be a link into a work tree
			dir, resolved = actual, true
		} else if dir == filepath.Dir(dir) {
			return ""
		} else {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

// checkingOut reports whether git is at work on the work tree that holds path.
func checkingOut(path string) bool {
	root := workTreeOf(path)
	if root == "" {
		return false
	}
	lock, err := os.Stat(filepath.Join(gitDirOf(root), indexLock))
	return err == nil && time.Since(lock.ModTime()) < checkoutLimit
}
