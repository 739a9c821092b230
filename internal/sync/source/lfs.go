package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// LFSPointer is why a file that IsLFSPointer can't be used.
const LFSPointer = "this is a Git LFS pointer, which syncd follows only in a git source's own commits; run `git lfs pull`, or commit the file itself"

var (
	// Git LFS still reads the two addresses that it had before its first release.
	pointerStart = regexp.MustCompile(`^(\x{FEFF})?version (https://(git-lfs|hawser)\.github\.com/spec/|http://git-media\.io/v/)`)
	// An extension's line comes before the oid, and means that a program must transform the content.
	wholePointer = regexp.MustCompile(`^[^\n]*\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)
)

// IsLFSPointer reports whether a file is what Git LFS commits in place of the content.
func IsLFSPointer(content []byte) bool { return pointerStart.Match(content[:min(len(content), 100)]) }

// lfsObject is what a pointer stands for.
type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

func parseLFSPointer(pointer []byte) (_ lfsObject, ok bool) {
	fields := wholePointer.FindSubmatch(pointer)
	if fields == nil {
		return lfsObject{}, false
	}
	size, _ := strconv.ParseInt(string(fields[2]), 10, 64) // it has too few digits to overflow
	return lfsObject{OID: string(fields[1]), Size: size}, true
}

func (o lfsObject) is(content []byte) bool {
	return int64(len(content)) == o.Size && fmt.Sprintf("%x", sha256.Sum256(content)) == o.OID
}

// keepLFS is how long a file stays in the cache after it was last read.
const keepLFS = 30 * 24 * time.Hour

// readLFS returns the content that a pointer stands for. The owner is the repository that holds the pointer: g or a submodule.
func (g *Git) readLFS(owner *commit, path string, pointer []byte) ([]byte, error) {
	object, ok := parseLFSPointer(pointer)
	if !ok {
		return nil, &ContentError{Path: path, Reason: "this Git LFS pointer is damaged, or needs an extension, which syncd does not run; commit the file again"}
	}
	if object.Size > MaxFileSize {
		return nil, at(path, errTooLarge)
	}
	content, err, _ := g.downloads.Do(fmt.Sprint(object), func() (any, error) { return g.findLFS(owner, object) })
	if errors.Is(err, context.Canceled) {
		return nil, err
	} else if err != nil {
		return nil, &ContentError{Path: path, Reason: "this Git LFS file can't be fetched: " + err.Error(), Provisional: true}
	}
	return content.([]byte), nil
}

// findLFS looks in the cache and in a local repository before it asks a server, which it does without the lock.
func (g *Git) findLFS(owner *commit, object lfsObject) ([]byte, error) {
	g.mu.Lock()
	stored := []string{filepath.Join(owner.objects.dir, "lfs", "objects", object.OID[:2], object.OID[2:4], object.OID)}
	server, noServer := owner.lfsServer()
	ctx, cancel := g.attemptContext()
	g.mu.Unlock()
	defer cancel()
	cached := filepath.Join(g.options.CacheDir, "lfs", object.OID)
	if g.options.CacheDir != "" {
		_ = os.Chtimes(cached, time.Now(), time.Now()) // it may be absent
		stored = append(stored, cached)
	}
	for _, name := range stored {
		content, err := readRegular(name, 0)
		if err == nil && object.is(content) {
			return content, nil
		}
	}
	if noServer != nil {
		return nil, noServer
	}
	content, err := downloadLFS(ctx, server, object)
	if err == nil && g.options.CacheDir != "" {
		err = cacheLFS(cached, content)
	}
	return content, err
}

// cacheLFS needs no care for a crash, since a file is checked whenever it is read.
func cacheLFS(name string, content []byte) error {
	folder := filepath.Dir(name)
	entries, _ := os.ReadDir(folder) // it may be absent
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keepLFS {
			_ = os.Remove(filepath.Join(folder, entry.Name())) // the next download tries again
		}
	}
	return cmp.Or(os.MkdirAll(folder, 0o700), os.WriteFile(name, content, 0o600))
}

// lfsServer is where a repository's LFS objects are.
type lfsServer struct {
	Options
	// isRepository says that the URL is the repository's, from which the server's follows.
	isRepository bool
}

// lfsServer goes by a local repository's configuration, then by .lfsconfig, and then by the repository's URL.
func (c *commit) lfsServer() (server lfsServer, err error) {
	g := c.git
	committed, err := c.settings(".lfsconfig")
	if err != nil {
		return server, err
	}
	own := readGitConfig(g.objects.dir)
	configured := cmp.Or(own.Section("lfs").Option("url"), committed.Section("lfs").Option("url"),
		own.Section("remote").Subsection("origin").Option("lfsurl"), committed.Section("remote").Subsection("origin").Option("lfsurl"))
	switch server.isRepository = configured == ""; {
	case configured != "":
		server.Options, err = g.options.named(configured).routed()
	case isRemote(g.routed.URL):
		server.Options = g.routed
	default:
		server.Options, err = g.options.named(g.origin()).routed()
	}
	if err != nil {
		return server, fmt.Errorf("%s: %w", Redact(server.URL), err)
	}
	if !isRemote(server.URL) {
		return server, fmt.Errorf("it is not in %s; run `git lfs fetch` there, or name a server in .lfsconfig", filepath.Join(g.objects.dir, "lfs"))
	}
	return server, nil
}
