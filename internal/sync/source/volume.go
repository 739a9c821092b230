package source

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// volume is every file of one revision, manifest or not, with links unresolved.
type volume interface {
	root() entry
	list(folder entry) ([]entry, error)
	// find returns fs.ErrNotExist if the folder holds no such name.
	find(folder entry, name string) (entry, error)
	// target returns a link's text, in which a leading slash is the volume's root.
	target(link entry) (string, error)
	// enter returns a submodule as a folder.
	enter(submodule entry) (entry, error)
	// leadsToFile reports whether a link that leaves the volume is known not to be a folder.
	leadsToFile(link entry) bool
	// file returns the node of a regular file; previous, which may be nil, if that still fits.
	file(file entry, name string, previous *node) (*node, error)
	// sniff returns previous if a file is as it was then. Otherwise it returns a node that
	// can tell so next time, and the content, which is nil if it can't be SOPS ciphertext.
	sniff(file entry, name string, previous *node) (*node, []byte, error)
	// heed asks for a hint when a file is written, whatever its name.
	heed(file entry)
}

type entryKind uint8

const (
	fileEntry entryKind = iota
	folderEntry
	linkEntry
	submoduleEntry
	specialEntry
)

// entry is a name in a volume.
type entry struct {
	parent string // the folder's path, free of links; empty or ending in a slash
	name   string
	kind   entryKind
	id     plumbing.Hash // zero unless the volume is a commit
	in     *commit       // the submodule's commit, if it is in one
}

func (e entry) path() string { return e.parent + e.name }

// prefix is the parent of the entries in this folder.
func (e entry) prefix() string { return asFolder(e.path()) }

func asFolder(path string) string {
	if path == "" {
		return ""
	}
	return path + "/"
}

// maxLinkHops is Linux's limit on the links in one path.
const maxLinkHops = 40

// resolve finds what a path from the volume's root leads to. It goes one name at
// a time, as the kernel does, because ".." after a link is the parent of the target.
func resolve(v volume, name string) (entry, error) {
	trail := []entry{v.root()}
	rest := strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		here, step := trail[len(trail)-1], rest[0]
		rest = rest[1:]
		switch {
		case here.kind != folderEntry:
			return entry{}, fs.ErrNotExist
		case step == "" || step == ".":
			continue
		case isGitFolder(step):
			return entry{}, errGitFolder
		case step == ".." && len(trail) == 1:
			return entry{}, errLinkOutside
		case step == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		next, err := v.find(here, step)
		if err == nil && next.kind == submoduleEntry {
			next, err = v.enter(next)
		}
		if err != nil {
			return entry{}, err
		}
		if next.kind != linkEntry {
			trail = append(trail, next)
			continue
		}
		if hops++; hops > maxLinkHops {
			return entry{}, errLinkLoop
		}
		target, err := v.target(next)
		if err != nil {
			return entry{}, err
		}
		if path.IsAbs(target) {
			trail = trail[:1]
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

// isGitFolder ignores case, as some file systems do.
func isGitFolder(name string) bool { return strings.EqualFold(name, ".git") }

// follow resolves a link met in a walk. A broken link is an error unless it
// cannot stand for manifests; then ok is false.
func follow(v volume, link entry) (target entry, ok bool, err error) {
	target, err = resolve(v, link.path())
	if errors.Is(err, fs.ErrNotExist) {
		err = errLinkDangling
	}
	if _, broken := errors.AsType[fault](err); broken && !isManifest(link.name) {
		if namesPlainFile(link.name) || v.leadsToFile(link) {
			return entry{}, false, nil
		}
	}
	return target, err == nil, err
}

// Having an extension is not enough to rule out a folder (conf.d, v1.2,
// example.com), and a folder wrongly passed over would be pruned.
var (
	plainExtensions = strings.Fields(`.md .rst .adoc .txt .html .css .pdf .png .jpg .jpeg .gif .svg .ico
		.sh .bash .py .go .js .ts .rb .rs .c .h .java .jar .so .exe .bin .mk .nix .tf .tfvars .hcl .tpl .sql
		.toml .ini .cfg .conf .env .properties .xml .csv .lock .log .pid .sock .bak .pem .crt .key .gz .tgz .tar .zip`)
	plainNames = strings.Fields(`readme license licence copying notice changelog authors owners codeowners
		makefile dockerfile containerfile`)
)

func namesPlainFile(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(plainExtensions, path.Ext(name)) || slices.Contains(plainNames, name)
}
