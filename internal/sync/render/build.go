package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// build is one rendering under way.
type build struct {
	*rendering
	ctx      context.Context
	tree     *source.Tree
	open     sops.Opener
	draws    GeneratedValues
	settings config.Source
	root     string // the source's path
	// unchecked has a chart take values that its schema or a call of fail would refuse.
	unchecked bool

	refusal     error // the first one that was handed to a library
	locked      bool  // a file could not be decrypted
	decrypted   map[string]decryption
	secrets     []string        // the values of Secrets that were committed in the clear
	secretFiles map[string]bool // the files that a secretGenerator names
}

func newBuild(ctx context.Context, tree *source.Tree, tool source.Tool, settings config.Source, open sops.Opener, draws GeneratedValues) *build {
	return &build{
		ctx: ctx, tree: tree, open: open, draws: draws, settings: settings, root: settings.Path,
		decrypted: map[string]decryption{}, secretFiles: map[string]bool{},
		rendering: &rendering{
			Rendering: source.Rendering{Tool: tool, Warnings: map[string]string{}, Opaque: map[string]bool{}}, files: map[string]string{},
		},
	}
}

// run fills in the build's files.
func (b *build) run() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // both libraries panic on some malformed input
			err = b.refuse(b.root, 0, b.scrub(fmt.Sprintf("%s failed: %v", b.Tool, cause)))
		}
		err = cmp.Or(b.ctx.Err(), b.tree.Fault(), b.refusal, err) // a library may have swallowed or reworded these
	}()
	if b.Tool == source.Helm {
		return b.helm(b.settings.Helm)
	}
	return b.kustomize()
}

// use is what a file is read as.
type use int

const (
	asData use = iota
	asYAML     // also a template: a placeholder can't stand for the whole of it
)

// read returns a file, decrypted if need be.
func (b *build) read(name string, as use) ([]byte, error) {
	content, err := b.tree.Read(name)
	if err != nil {
		return nil, err
	}
	return b.actual(name, content, as)
}

// standsIn reports whether what was committed only stands for a file's content.
func standsIn(committed []byte) bool {
	return source.IsLFSPointer(committed) || sops.Encrypted(manifest.Decode(committed))
}

// actual returns the content that a committed file stands for, or refuses the build.
func (b *build) actual(name string, committed []byte, as use) ([]byte, error) {
	if source.IsLFSPointer(committed) {
		return nil, b.stop(b.refuse(name, 0, source.LFSPointer))
	}
	text := manifest.Decode(committed)
	if !sops.Encrypted(text) {
		b.noteSecretValues(name, text)
		return committed, nil
	}
	plain, err := b.open.Open(b.ctx, name, text)
	_, concealed := b.open.(*sops.Concealer)
	if concealed && as == asYAML && sops.Binary(name, text) {
		err = sops.ErrOpaqueFile
	}
	switch locked, isLocked := errors.AsType[*sops.Error](err); {
	case errors.Is(err, sops.ErrOpaque), errors.Is(err, sops.ErrOpaqueFile):
		b.warn(name, err.Error())
		b.Opaque[name] = true
		return nil, nil
	case isLocked:
		b.locked = true
		return nil, b.stop(b.refuse(name, 0, locked.Reason))
	case err != nil:
		return nil, b.stop(err)
	case source.IsLFSPointer(plain):
		return nil, b.stop(b.refuse(name, 0, source.LFSPointer))
	case !concealed:
		b.decrypted[name] = decryption{text, plain}
	}
	return plain, nil
}

// screen readies YAML for a library, which would read it without limits and place its faults badly.
func (b *build) screen(name string, content []byte) (manifest.Screened, error) {
	screened, problems := manifest.Screen(name, content)
	if problems != nil {
		first := object.Problem{Field: problems[0].Field, Message: problems[0].Message}
		return manifest.Screened{}, b.stop(b.refuse(name, problems[0].Line, first.Error()))
	}
	return screened, nil
}

// stop keeps a refusal that is about to pass through a library.
func (b *build) stop(refusal error) error {
	b.refusal = cmp.Or(b.refusal, refusal)
	return refusal
}

func (b *build) refuse(file string, line int, reason string) error {
	return &source.ContentError{Path: cmp.Or(file, "."), Line: line, Reason: reason}
}

func (b *build) warn(file, warning string) {
	b.Warnings[file] = warning
	b.files[file] += ""
}
