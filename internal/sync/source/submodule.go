package source

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"syncd/internal/sync/input"
)

// This file makes a submodule a folder of its repository. Each is a Git of its own, at the
// recorded commit, under the lock of the source's. It is fetched when a path first leads into it.

const modulesFile = ".gitmodules"

// maxNesting ends a chain of submodules that content could make as long as it likes.
const maxNesting = 10

// module is the repository behind one submodule.
type module struct {
	git     *Git
	url     string
	failure error // of this attempt's fetch, so that a server that is down is not tried for each app
}

// enter returns a submodule's root folder.
func (c *commit) enter(link entry) (entry, error) {
	holder := c.holding(link)
	inner, err := holder.git.submodule(holder, strings.TrimPrefix(link.path(), holder.mountedAt), link.id)
	if _, isFault := errors.AsType[fault](err); isFault {
		return entry{}, &ContentError{Path: link.path(), Reason: err.Error()}
	} else if err != nil && len(c.git.options.Apps) > 0 && c.git.attempt.ctx.Err() == nil { // the other apps go on
		return entry{}, &ContentError{Path: link.path(), Reason: "this submodule can't be fetched: " + input.WithoutOwnPort(err.Error()), Provisional: true}
	} else if err != nil {
		// The cause is not wrapped: a missing file of the cache must never pass for a missing path.
		return entry{}, fmt.Errorf("submodule %s: %s", link.path(), err.Error())
	}
	inner.mountedAt = link.prefix()
	link.kind, link.id, link.in = folderEntry, inner.tree, inner
	return link, nil
}

// submodule returns the commit that one of g's commits records at a path.
func (g *Git) submodule(holder *commit, path string, id plumbing.Hash) (inner *commit, err error) {
	settings, err := holder.settings(modulesFile)
	if err != nil {
		return nil, err
	}
	declared := declaredAt(settings, path)
	switch {
	case declared == nil || urlOf(declared) == "":
		return nil, errUndeclared
	case g.depth == maxNesting:
		return nil, fault(fmt.Sprintf("submodules are nested more than %d deep; exclude this one", maxNesting))
	}
	location := relativeTo(g.origin(), urlOf(declared))
	m := g.modules[path]
	if m == nil || m.url != location || m.git.options.Ref != id.String() {
		next, err := g.openModule(declared.Name, path, location, id)
		if err != nil {
			return nil, err
		}
		if m != nil {
			_ = m.git.Close() // it only removes a temporary cache
		}
		m = &module{git: next, url: location}
		g.modules[path] = m
	}
	if m.git.opened != nil || m.failure != nil {
		return m.git.opened, m.failure
	}
	ctx, cancel := g.attemptContext()
	defer cancel()
	_, err = m.git.head(ctx)
	if err == nil {
		err = m.git.repairing(id, func() (err error) { inner, err = m.git.commit(id); return err })
	}
	m.failure = err
	return inner, err
}

// openModule prefers the copy that a work tree has, which needs no network and may hold commits that were never pushed.
func (g *Git) openModule(name, path, location string, id plumbing.Hash) (*Git, error) {
	o := g.options.named(location)
	o.Ref = id.String()
	if g.options.CacheDir != "" {
		o.CacheDir = filepath.Join(g.options.CacheDir, "modules", fmt.Sprintf("%x", sha1.Sum([]byte(path+"\x00"+location))))
	}
	inner := NewGit(o)
	inner.depth, inner.attempt, inner.lifetime = g.depth+1, attempt{ctx: g.attempt.ctx}, g.lifetime
	inner.localCopy = g.copyOf(name, path, id)
	err := inner.route()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(location), err)
	}
	return inner, nil
}

// copyOf returns where a local repository keeps a submodule with that commit, or nothing.
func (g *Git) copyOf(name, path string, id plumbing.Hash) string {
	if isRemote(g.routed.URL) || !filepath.IsLocal(name) || !filepath.IsLocal(path) {
		return ""
	}
	root, _, err := inspect(localPath(g.routed.URL))
	if err != nil {
		return ""
	}
	// The last is a clone that was added in place, and so has its own .git.
	for _, folder := range []string{filepath.Join(gitDirOf(root), "modules", name), filepath.Join(g.objects.dir, "modules", name), filepath.Join(root, path, ".git")} {
		actual, _, err := inspect(folder)
		if err != nil || actual != folder || !isGitDir(folder) {
			continue
		}
		store := &objects{dir: folder}
		_, _, err = store.read(id)
		store.close()
		if err == nil {
			return folder
		}
	}
	return ""
}

// origin returns the URL from which a relative one starts. For a clone on this machine, that is where it was cloned from.
func (g *Git) origin() string {
	if isRemote(g.options.URL) || g.localCopy != "" {
		return g.options.URL
	}
	cloned := readGitConfig(g.objects.dir).Section("remote").Subsection("origin").Option("url")
	if isRemote(cloned) {
		return cloned
	}
	return g.options.URL
}

func parseSettings(text []byte) (*config.Config, error) {
	settings := config.New()
	return settings, config.NewDecoder(bytes.NewReader(text)).Decode(settings)
}

// settings reads a file of git's configuration at the commit's root. One that is absent is empty.
func (c *commit) settings(name string) (*config.Config, error) {
	var text []byte
	err := c.git.repairing(plumbing.NewHash(c.revision.ID), func() error {
		file, err := c.find(c.root(), name)
		if err == nil && file.kind == fileEntry {
			text, err = c.blob(file)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	settings, err := parseSettings(text)
	if err != nil { // the error may quote a URL's password
		return nil, fault(name + " is not in the syntax of git's configuration; correct it")
	}
	return settings, nil
}

// declaredAt returns the section of .gitmodules for a path, or nil.
func declaredAt(settings *config.Config, path string) *config.Subsection {
	for _, section := range slices.Backward(settings.Section("submodule").Subsections) {
		if filepath.Clean(section.Option("path")) == path {
			return section
		}
	}
	return nil
}

// urlOf returns a submodule's URL. Unlike git, the library keeps the line break of a value that goes on after a backslash.
func urlOf(declared *config.Subsection) string {
	return strings.ReplaceAll(declared.Option("url"), "\n", "")
}

// beginAttempt lets the repository and its submodules be fetched and repaired again.
func (g *Git) beginAttempt(ctx context.Context) {
	g.attempt = attempt{ctx: ctx}
	for _, m := range g.modules {
		m.failure = nil
		m.git.beginAttempt(ctx)
	}
}

// isAbsentSubmodule reports whether an empty folder of a work tree stands for a submodule that was not checked out.
func isAbsentSubmodule(folder string) bool {
	for root := filepath.Dir(folder); ; root = filepath.Dir(root) {
		if exists(filepath.Join(root, ".git")) {
			text, _ := readRegular(filepath.Join(root, modulesFile), 0) // usually absent
			settings, _ := parseSettings(text)
			return declaredAt(settings, strings.TrimPrefix(folder[len(root):], "/")) != nil
		}
		if root == filepath.Dir(root) {
			return false
		}
	}
}
