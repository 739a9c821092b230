package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// maxSymbolicRefs is git's limit on a chain of symbolic refs.
const maxSymbolicRefs = 5

// local reads a repository on this machine in place, and never writes to it.
// It avoids go-git's file transport, which runs the git program.
type local struct {
	location, ref string
	objects       *objects
	pinned        plumbing.Hash // the commit that ref abbreviates, once found
}

// ancestry is git's suffix for a parent (^2) or an ancestor (~3). No ref's own name can hold either sign.
var ancestry = regexp.MustCompile(`^(.+)([~^])(\d{0,4})$`)

func (l *local) head(context.Context) (plumbing.Hash, error) { return l.commit(l.ref) }

func (l *local) commit(ref string) (plumbing.Hash, error) {
	match := ancestry.FindStringSubmatch(ref)
	if match == nil {
		return l.named(ref)
	}
	steps, _ := strconv.Atoi(cmp.Or(match[3], "1"))
	parent := 1
	if match[2] == "^" && steps > 0 {
		steps, parent = 1, steps
	}
	id, err := l.commit(match[1])
	for ; err == nil && steps > 0; steps-- {
		var c object.Commit
		if l.objects.decode(id, &c) != nil || len(c.ParentHashes) < parent {
			return id, missingRef(ref)
		}
		id = c.ParentHashes[parent-1]
	}
	if err == nil && l.objects.decode(id, new(object.Commit)) != nil { // a shallow clone lacks it
		err = missingRef(ref)
	}
	return id, err
}

func (l *local) named(ref string) (plumbing.Hash, error) {
	own, shared, err := findGitDirs(localPath(l.location))
	if err != nil {
		return plumbing.ZeroHash, err
	}
	if l.objects.dir != shared {
		if err := checkFormat(shared); err != nil {
			return plumbing.ZeroHash, err
		}
		l.objects.close()
		l.objects.dir = shared
	}
	refs := dotgit.New(dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(shared)))
	for _, name := range refNames(ref) {
		id, err := readRef(refs, plumbing.ReferenceName(name))
		if err == nil {
			return l.peel(id)
		}
		if !errors.Is(err, plumbing.ErrReferenceNotFound) {
			return id, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	if !commitHash.MatchString(ref) {
		return plumbing.ZeroHash, missingRef(ref)
	}
	if l.pinned.IsZero() {
		id, err := l.objects.commitNamed(ref)
		if err != nil {
			return id, err
		}
		l.pinned = id
	}
	return l.pinned, nil
}

func (l *local) repair(_ context.Context, _ plumbing.Hash, damage error) error {
	return fmt.Errorf("%w; run git fsck in %s", damage, l.objects.dir)
}

func (l *local) close() error { return nil }

// peel follows annotated tags to what they name.
func (l *local) peel(id plumbing.Hash) (plumbing.Hash, error) {
	for {
		kind, _, err := l.objects.read(id)
		if err != nil || kind != plumbing.TagObject {
			return id, err
		}
		var tag object.Tag
		if err := l.objects.decode(id, &tag); err != nil {
			return id, err
		}
		id = tag.Target
	}
}

func readRef(refs *dotgit.DotGit, name plumbing.ReferenceName) (plumbing.Hash, error) {
	for range maxSymbolicRefs {
		if name.Validate() != nil {
			break
		}
		ref, err := refs.Ref(name)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		if ref.Type() == plumbing.HashReference {
			return ref.Hash(), nil
		}
		name = ref.Target()
	}
	return plumbing.ZeroHash, plumbing.ErrReferenceNotFound
}

// findGitDirs returns the folder with a repository's HEAD and the one with its
// objects and refs. They differ in a linked work tree.
func findGitDirs(path string) (own, shared string, err error) {
	if path, _, err = inspect(path); err != nil {
		return "", "", err
	}
	own = gitDirOf(path)
	shared = own
	if pointer, err := os.ReadFile(filepath.Join(own, "commondir")); err == nil {
		shared = pathFrom(own, string(pointer))
	}
	if !exists(filepath.Join(own, "HEAD")) || !exists(filepath.Join(shared, "objects")) {
		return "", "", fmt.Errorf("%s is not a git repository; give the repository's root as url and a folder in it as path", path)
	}
	return own, shared, nil
}

func gitDirOf(root string) string {
	dotGit := filepath.Join(root, ".git")
	if pointer, err := readRegular(dotGit, 0); err == nil {
		return pathFrom(root, strings.TrimPrefix(string(pointer), "gitdir:"))
	}
	if exists(dotGit) {
		return dotGit
	}
	return root
}

// pathFrom reads a path that git wrote in a file of the folder base.
func pathFrom(base, line string) string {
	if line = strings.TrimSpace(line); filepath.IsAbs(line) {
		return filepath.Clean(line)
	}
	return filepath.Join(base, line)
}

// checkFormat refuses the extensions that change how refs and objects are stored.
func checkFormat(gitDir string) error {
	settings := readGitConfig(gitDir)
	for name, supported := range map[string]string{"objectFormat": "sha1", "refStorage": "files"} {
		if value := settings.Section("extensions").Option(name); value != "" && value != supported {
			return fmt.Errorf("%s has extensions.%s = %s, which syncd cannot read; use its work tree as a directory source", gitDir, name, value)
		}
	}
	return nil
}
