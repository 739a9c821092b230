package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"syncd/internal/sync/input"
)

const (
	// maxPublishedPack is the most that is downloaded for one commit of another repository.
	maxPublishedPack = 512 << 20
	// maxPublishedFolders ends the walk of a commit whose folders hold each other over and over.
	maxPublishedFolders = 100_000
)

// ReadPublished is the input.GitReader. It reads one commit of a repository that a source names, such as
// a Kustomize base, and keeps no clone: the fetcher keeps the files.
func ReadPublished(ctx context.Context, f *input.Fetcher, ref input.Ref, known string, add func(input.Entry) error) (string, error) {
	route, err := f.Route(ref.URL)
	if err != nil {
		return "", err
	}
	store := &objects{}
	defer store.close()
	var id plumbing.Hash
	if route.Local {
		repository := &local{location: findRepository(route.URL), objects: store}
		id, err = inRange(ref, repository.tags, repository.commit)
	} else {
		store.dir, err = os.MkdirTemp("", "syncd-git-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(store.dir)
		err = exchangePublished(ctx, f, ref.URL, route, func(s *session) (err error) {
			id, err = inRange(ref, s.tags, func(name string) (plumbing.Hash, error) { return downloadCommit(ctx, s, name, known, store) })
			return err
		})
	}
	if err != nil || id.String() == known {
		return id.String(), err
	}
	c, err := openCommit(store, id)
	if err != nil {
		return "", err
	}
	return id.String(), addFiles(ctx, c, add)
}

// inRange finds the commit of a ref or, if the repository has none of that name and it is a semver range, of the newest tag in it.
func inRange(ref input.Ref, tags func() []string, find func(name string) (plumbing.Hash, error)) (plumbing.Hash, error) {
	id, err := find(ref.Version)
	if _, missing := errors.AsType[missingRef](err); !missing || ref.Version == "" || !ref.IsRange() || !strings.ContainsAny(ref.Version, "*xX^~<>=") {
		return id, err
	}
	tag, err := ref.PickTag(tags())
	if err != nil {
		return id, err
	}
	return find("refs/tags/" + tag)
}

func (s *session) tags() (tags []string) {
	for name := range s.refs.References {
		if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (l *local) tags() (tags []string) {
	refs, _ := dotgit.New(osfs.New(l.objects.dir)).Refs() // a ref has just been looked for in it
	for _, ref := range refs {
		if ref.Name().IsTag() {
			tags = append(tags, ref.Name().Short())
		}
	}
	return tags
}

// findRepository finds a mirror's folder with or without .git at its end, as a server would.
func findRepository(path string) string {
	for _, spelling := range []string{path, path + ".git", strings.TrimSuffix(path, ".git")} {
		if exists(spelling) {
			return spelling
		}
	}
	return path
}

// downloadCommit puts the commit that a ref names into an empty store, unless it is the known one.
func downloadCommit(ctx context.Context, s *session, ref, known string, store *objects) (plumbing.Hash, error) {
	id, isListed := listedCommit(s.refs, ref)
	switch {
	case isListed:
	case !commitHash.MatchString(ref):
		return id, missingRef(ref)
	case strings.HasPrefix(known, strings.ToLower(ref)):
		id = plumbing.NewHash(known)
	case isFullHash(ref):
		id = plumbing.NewHash(ref)
	}
	if id.String() == known {
		return id, nil
	}
	want, canAsk := listedAs(s.refs, id)
	if !canAsk && !id.IsZero() && s.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		want, canAsk = id, true
	}
	request := s.request(want)
	if !canAsk { // the server hands out only what it lists, so an older commit takes the whole history
		request.Wants = listedTips(s.refs)
	} else if s.refs.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		_ = request.Capabilities.Set(capability.Shallow) // fails only for one that takes a value
	}
	pack, err := s.fetch(ctx, request)
	if err != nil {
		return id, fmt.Errorf("fetching %s: %w", ref, err)
	}
	defer pack.Close()
	err = packfile.WritePackfileToObjectStorage(store.open()[0], input.Limit(pack, maxPublishedPack))
	if err != nil || canAsk {
		return id, err
	}
	return store.commitNamed(ref)
}

// addFiles gives add every file and link of a commit. One that can't be read fails only whoever needs it.
func addFiles(ctx context.Context, c *commit, add func(input.Entry) error) error {
	folders := []entry{c.root()}
	for i := 0; i < len(folders); i++ {
		entries, err := c.list(folders[i])
		if err != nil {
			return err
		}
		for _, e := range entries {
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case len(folders) > maxPublishedFolders:
				return fmt.Errorf("the commit has more than %d folders, which is the most that syncd reads; use a smaller repository", maxPublishedFolders)
			case e.name == "." || e.name == "..":
				return errBadName
			case isGitFolder(e.name) || !fs.ValidPath(e.path()): // a name that is not UTF-8 can't be asked for
			case e.kind == folderEntry:
				folders = append(folders, e)
			default:
				err = addFile(c, e, add)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func addFile(c *commit, e entry, add func(input.Entry) error) error {
	file := input.Entry{Path: e.path()}
	if e.kind == submoduleEntry {
		file.Unreadable = "this is in a submodule of a fetched repository, which is not fetched with it; name the submodule's own repository"
		return add(file)
	}
	_, content, err := c.objects.read(e.id)
	switch {
	case errors.Is(err, errTooLarge):
		file.Unreadable = fmt.Sprintf("the file is larger than %d MiB, which is the most that syncd reads", MaxFileSize>>20)
	case err != nil:
		return err
	case e.kind == linkEntry:
		file.Link = string(content)
	case IsLFSPointer(content):
		file.Unreadable = "this is a Git LFS file of a fetched repository, which is not fetched with it; name the file by its own URL"
	default:
		file.Size, file.Content = int64(len(content)), bytes.NewReader(content)
	}
	return add(file)
}
