package render

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file fetches what a kustomization names by URL, and puts paths in the place of the URLs.
// Kustomize's loader can't be replaced, and would run git or download for itself.

// remoteEntry is one URL in a kustomization, or in a plugin's configuration.
type remoteEntry struct {
	url string
	// mayBeFolder is for an entry of resources or components, and mayBeFile for all but components.
	mayBeFolder, mayBeFile bool
	// replace is given the path in the source's place at which it can be read.
	replace func(fetched string)
}

// listedURLs returns the URLs of a list that Kustomize takes relative paths in.
func listedURLs(folder string, list []string, mayBeFolder, mayBeFile bool) (entries []remoteEntry) {
	for i, entry := range list {
		if isRemote(entry) {
			entries = append(entries, remoteEntry{entry, mayBeFolder, mayBeFile, func(fetched string) { list[i] = relative(folder, fetched) }})
		}
	}
	return entries
}

func relative(folder, target string) string {
	steps, _ := filepath.Rel(path.Join(mount, folder), path.Join(mount, target)) // both are absolute
	return "./" + filepath.ToSlash(steps)
}

// fileURLs returns the URLs among the names of files. Their paths are absolute, since several folders may share a plugin's configuration.
func fileURLs(files []fileName) (entries []remoteEntry) {
	for _, file := range files {
		if key, address := file.split(); isDownload(address) {
			if file.keyed && key == "" {
				withoutQuery, _, _ := strings.Cut(address, "?")
				key = path.Base(withoutQuery) + "="
			}
			entries = append(entries, remoteEntry{url: address, mayBeFile: true, replace: func(fetched string) { file.set(key + path.Join(mount, fetched)) }})
		}
	}
	return entries
}

// ref returns what to fetch first. Kustomize tries a download before git, which would cost a request for each base.
func (e remoteEntry) ref() (ref input.Ref, inside string, err error) {
	folder, isFolder := parseRemoteFolder(e.url)
	switch {
	case e.mayBeFolder && isFolder && (!e.mayBeFile || !isManifestURL(e.url)):
		return folder.repository, folder.path, nil
	case e.mayBeFile && isDownload(e.url):
		return input.Ref{Kind: input.File, URL: e.url}, "", nil
	case e.mayBeFolder:
		return ref, "", fmt.Errorf("%s is not the URL of a folder in a git repository; write it as https://HOST/ORG/REPO//FOLDER?ref=TAG", source.Redact(e.url))
	}
	return ref, "", fmt.Errorf("%s is not a file's http or https URL; list the files that configure generators and transformers, rather than their folder", source.Redact(e.url))
}

// localize fetches the entries of one file at the same time, along with others that are needed next, and replaces them.
func (k *kustomizeFiles) localize(name string, text []byte, entries []remoteEntry, others ...input.Ref) (err error) {
	refs, inside := make([]input.Ref, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		refs[i], inside[i], err = entry.ref()
		if err != nil {
			return k.stop(k.refuse(name, lineOf(text, entry.url), err.Error()))
		}
	}
	replies := k.daemon.fetch(slices.Concat(refs, others)...)
	for i, entry := range entries {
		fetched, reason := k.pathOfEntry(entry, replies[i], inside[i])
		if reason != "" {
			return k.stop(k.refuse(name, lineOf(text, entry.url), reason))
		}
		entry.replace(fetched)
	}
	return nil
}

// pathOfEntry returns where an entry was fetched to, or why it wasn't. Inside is empty unless a repository was asked for.
func (k *kustomizeFiles) pathOfEntry(entry remoteEntry, reply fetchReply, inside string) (fetched, reason string) {
	fetched = path.Join(reply.Path, inside)
	switch {
	case reply.Failure != "":
		reason = "can't be fetched: " + reply.Failure
	case inside == "" && entry.mayBeFolder && len(bytes.TrimSpace(reply.Content)) == 0:
		reason = "is empty; take it off the list if it has no objects any more"
	case inside == "":
		return fetched, ""
	default:
		if _, isFolder := k.daemon.Stat(fetched); isFolder {
			return fetched, ""
		}
		reason = fmt.Sprintf("names the folder %s, which commit %.7s does not have; check the path and the ref", inside, reply.Pin.Resolved)
	}
	// A file's URL may look like a repository's. A repository's own web page must not pass for that file.
	if inside != "" && entry.mayBeFile && isDownload(entry.url) {
		file := k.daemon.fetch(input.Ref{Kind: input.File, URL: entry.url})[0]
		if file.Failure == "" && len(manifest.Parse("", file.Content).Manifests) > 0 {
			return file.Path, ""
		}
	}
	return "", source.Redact(entry.url) + " " + reason
}

// lineOf returns the first line that has some text outside a comment, or zero.
func lineOf(file []byte, text string) int {
	for i, line := range strings.Split(string(file), "\n") {
		if strings.Contains(line, text) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			return i + 1
		}
	}
	return 0
}
