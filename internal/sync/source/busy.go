package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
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
	slices.Sort(folders)
	checked := map[string]bool{"": true}
	for _, folder := range slices.Compact(folders) {
		if root := workTreeOf(folder); !checked[root] {
			checked[root] = true
			if operation := operationIn(gitDirOf(root)); operation != "" {
				return "in " + root + ", git is in the middle of " + operation
			}
		}
	}
	return ""
}

func operationIn(gitDir string) string {
	for _, operation := range gitOperations {
		if exists(filepath.Join(gitDir, operation.file)) {
			return operation.remedy
		}
	}
	if name := unmergedFile(gitDir); name != "" {
		return "a conflict in " + name + "; resolve it and git add the file, or undo it with git reset --merge"
	}
	return ""
}

// unmergedFile returns a file that has a conflict, or "". After git merge --squash or git stash pop, only the index tells.
func unmergedFile(gitDir string) string {
	file, err := os.Open(filepath.Join(gitDir, "index"))
	if err != nil {
		return ""
	}
	defer file.Close()
	var decoded index.Index
	_ = index.NewDecoder(file).Decode(&decoded) // the entries come before the extensions that go-git refuses
	for _, entry := range decoded.Entries {
		if strings.ContainsRune(entry.Name, 0) { // the index has longer hashes than go-git reads
			break
		} else if entry.Stage != 0 { // not index.Merged, which is 1
			return entry.Name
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
