// Package source turns a git repository, a directory, a chart or an artifact into immutable
// snapshots of files with content hashes.
//
// Each kind of source presents a revision as a volume, and one walk over a
// volume applies the rules for paths, exclusions and links. The result is a
// tree of hashed nodes that shares unchanged subtrees with the snapshot before
// it, so comparing two snapshots costs what changed between them.
package source

import (
	"fmt"
	"time"
)

// Revision identifies a snapshot. Only git gives an author and a time.
type Revision struct {
	ID      string // the full commit hash, a digest, or a hash of a directory's content
	Author  string
	Message string
	Time    time.Time
}

// File is one file of a snapshot.
type File struct {
	Path string // slash-separated, from the root of the repository or directory
	Hash string // printable; equal hashes mean equal content
}

// Snapshot is a source at one revision.
type Snapshot struct {
	Revision Revision
	// Rendering is set if the files are a renderer's output, each under the path of the file that it came from.
	Rendering *Rendering
	// Committed, which may be nil, returns the text of a rendered file as the source has it. It returns nil unless the tool left its objects as they are.
	Committed func(path string) []byte

	root        *node // its name is the path of what the source selects
	read        func(File) ([]byte, error)
	selection   selection
	ofDirectory bool                 // its revision is a hash of its content
	outputs     map[string]*Snapshot // of the Jsonnet files that were evaluated, by path
}

// Tool is a renderer, as messages name it. The name is part of the file hashes in the store.
type Tool string

// The tools that render.
const (
	Kustomize Tool = "Kustomize"
	Helm      Tool = "Helm"
	Jsonnet   Tool = "Jsonnet"
)

// Hooks says which annotations make an object a hook.
type Hooks int

// The ways to read them.
const (
	AnyHooks  Hooks = iota
	ArgoHooks       // both kinds, with Helm's run as Argo CD runs them
	HelmHooks       // only Helm's, as under a Flux HelmRelease
	NoHooks         // as under a Flux Kustomization
)

// Rendering says how a snapshot's files were made.
type Rendering struct {
	Tool      Tool
	Namespace string            // of the objects that name none; empty is the default
	Warnings  map[string]string // by path
	Hooks     Hooks
	// Verbatim has the paths whose text is the committed file's, so that its lines are places.
	Verbatim map[string]bool
	// Ciphertext says that it left an encrypted file as it is, so that an object may have a sops section.
	Ciphertext bool
	// Opaque has the paths that a plan, which has no key, could not read. Each has a warning, which marks its hash.
	Opaque map[string]bool
	// Concealed says that a plan gave it encrypted or unknown values, so any of its values may come from a placeholder.
	Concealed bool
	// Decrypted has the paths in which values that SOPS decrypted have ended up.
	Decrypted map[string]DecryptedByObject
	// Emptied has the templates that emit a file which holds no manifest, each with that file.
	Emptied map[string]string
	// Release is set for a chart that is installed.
	Release *Release
	// Regenerated has the fields in which a value that the chart generates would replace one that syncd didn't write.
	Regenerated []Regenerated
}

// Release is what a chart was told of its release.
type Release struct {
	Name, Namespace string
	// Sum identifies the chart and its values.
	Sum     string
	Number  int
	Install bool
	// Lookups has each answer as JSON, or empty if nothing was found.
	Lookups map[Lookup][]byte
}

// Lookup names an object as a chart does or, without a name, a list.
type Lookup struct{ APIVersion, Kind, Namespace, Name string }

// Regenerated is one field of an object.
type Regenerated struct {
	File   string
	Object Lookup
	Field  string
}

// DecryptedByObject says, for each object of a file, what in it was made from decrypted values.
type DecryptedByObject map[string]DecryptedTexts

// DecryptedTexts has the whole text of each such value and key of one object.
type DecryptedTexts struct{ Values, Keys []string }

// Has reports whether the snapshot lists a file of this name directly at the source's path.
func (s *Snapshot) Has(name string) bool {
	return s.root.child(name) != nil || s.root.name == name
}

// Changes lists, in path order, the files that are new or changed since an
// earlier snapshot of the same source, and those that are gone. With a nil
// snapshot it lists every file.
func (s *Snapshot) Changes(since *Snapshot) (changed []File, removed []string) {
	var d difference
	d.compare("", since.top(), s.top())
	return d.changed, d.removed
}

// Read returns a file's content. It is safe for concurrent use. Only a source's
// newest snapshot is sure to be readable. The error is ErrChanged if the source
// has moved on, and a *ContentError if the file itself is at fault.
func (s *Snapshot) Read(file File) ([]byte, error) { return s.read(file) }

func (s *Snapshot) tree() *node {
	if s == nil {
		return nil
	}
	return s.root
}

func (s *Snapshot) top() []*node {
	if s.tree() == nil {
		return nil
	}
	return []*node{s.root}
}

// Memory returns a snapshot of exactly these files, given as path and content. The rendering may be nil.
func Memory(revision Revision, rendering *Rendering, files map[string]string) *Snapshot {
	root := &node{}
	for path, content := range files {
		if rendering != nil { // these change what the same text declares
			content = fmt.Sprintf("%q %q %q\n%s", rendering.Tool, rendering.Namespace, rendering.Warnings[path], content)
			if rendering.Hooks != AnyHooks {
				content += fmt.Sprintf("\x00%d", rendering.Hooks)
			}
			if decrypted := rendering.Decrypted[path]; len(decrypted) > 0 {
				content += fmt.Sprintf("\x00%q", decrypted)
			}
		}
		root.children = append(root.children, &node{name: path, hash: blobHash([]byte(content))})
	}
	root.sort()
	root.hash = root.sum()
	return &Snapshot{Revision: revision, Rendering: rendering, root: root, read: func(file File) ([]byte, error) {
		content, ok := files[file.Path]
		if !ok {
			return nil, fmt.Errorf("%s is not in revision %s", file.Path, revision.ID)
		}
		return []byte(content), nil
	}}
}
