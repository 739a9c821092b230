package render

import (
	"cmp"
	"context"
	"errors"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// build is one rendering under way.
type build struct {
	*rendering
	ctx  context.Context
	tree *source.Tree
	open sops.Opener
	root string // the source's path

	refusal     error           // the first one that was handed to a library
	locked      bool            // a file could not be decrypted
	secrets     [][]byte        // the files read that hold secret values
	secretFiles map[string]bool // those that a secretGenerator names
}

// read returns a file, decrypted if need be.
func (b *build) read(name string) ([]byte, error) {
	content, err := b.tree.Read(name)
	if err != nil {
		return nil, err
	}
	text := manifest.Decode(content)
	encrypted := sops.Encrypted(text)
	if encrypted {
		content, err = b.open.Open(b.ctx, name, text)
		if errors.Is(err, sops.ErrOpaque) {
			b.warn(name, err.Error())
			b.Opaque[name] = true
			return nil, nil
		} else if locked, ok := errors.AsType[*sops.Error](err); ok {
			b.locked = true
			return nil, b.stop(b.refuse(name, 0, locked.Reason))
		}
	}
	if encrypted || b.secretFiles[name] {
		b.secrets = append(b.secrets, content)
	} else if secretSign.Match(content) {
		b.secrets = append(b.secrets, action.ReplaceAll(content, nil)) // a template's code is no value
	}
	return content, err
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
