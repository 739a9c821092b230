package manifest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// This file reads text that was derived from a committed file, by rendering or
// by decrypting. Its lines are not that file's, so none is reported as a place.

func (t target) parseRendered(name string, content []byte, rendering *source.Rendering) File {
	p := t.newParser(name, content)
	p.rendering, p.decrypted = rendering, rendering.Decrypted[name]
	p.concealed = t.planned
	p.Opaque = rendering.Opaque[name]
	file := p.parse(content)
	if warning := rendering.Warnings[name]; warning != "" {
		file.Warnings = append(file.Warnings, object.Problem{File: name, Message: warning})
	}
	if len(file.Warnings) > 0 {
		file.Skipped = "" // the warnings say why it has no objects
	}
	if rendering.Verbatim[name] {
		return file
	}
	for i, problem := range file.Problems {
		switch {
		case problem.Field != "" && rendering.Tool == source.Kustomize:
			file.Problems[i].Message += " (as Kustomize renders it, so look in its patches too)"
		case problem.Field != "":
			file.Problems[i].Message += fmt.Sprintf(" (as %s renders it)", rendering.Tool)
		default:
			file.Problems[i].Message += fmt.Sprintf(" (line %d of what %s renders from it)", problem.Line, rendering.Tool)
		}
	}
	return file.withoutLines()
}

// placeProblems returns a rendered file's problems. If the committed file has them already, they come with its lines.
func (l *loading) placeProblems(rendered File) object.Problems {
	if len(rendered.Problems) == 0 || rendered.Problems[0].Line != 0 || l.snap.Committed == nil {
		return rendered.Problems
	}
	content := l.snap.Committed(rendered.Path)
	if content == nil {
		return rendered.Problems
	}
	p := l.newParser(rendered.Path, content)
	p.rendering = l.snap.Rendering
	placed := p.parse(content).Problems
	if !slices.EqualFunc(placed, rendered.Problems, func(a, b object.Problem) bool { return a.Object == b.Object && a.Field == b.Field }) {
		return rendered.Problems
	}
	return placed
}

// install does to a rendered object what its tool would on installing it.
func (p *parser) install(tree object.Tree) {
	metadata, _ := tree["metadata"].(object.Tree)
	if namespace := metadata["namespace"]; metadata != nil && (namespace == nil || namespace == "") && p.rendering.Namespace != "" {
		metadata["namespace"] = p.rendering.Namespace // a kind without namespaces loses it again
	}
}

const unusedSecrets = "this file is encrypted with SOPS but holds no manifests, so its values would reach nothing; " +
	"make it a Secret, read it with a kustomization's secretGenerator, or exclude it"

func (t target) parseEncrypted(ctx context.Context, name string, content []byte, open sops.Opener) (File, error) {
	if p := t.newParser(name, content); p.split(content) == nil && len(p.Problems) > 0 { // a Concealer would parse it without limits
		return p.File, nil
	}
	plain, err := open.Open(ctx, name, content)
	if t.planned && sops.Binary(name, content) {
		err = sops.ErrOpaqueFile
	}
	if errors.Is(err, sops.ErrOpaque) || errors.Is(err, sops.ErrOpaqueFile) {
		return File{Opaque: true, Warnings: object.Problems{{File: name, Message: err.Error()}}}, nil
	} else if locked, ok := errors.AsType[*sops.Error](err); ok {
		return File{Locked: true, Problems: object.Problems{{File: name, Message: locked.Reason}}}, nil
	} else if err != nil {
		return File{}, err
	}
	p := t.newParser(name, plain)
	if p.concealed = t.planned; !t.planned {
		var variants []Variant
		for _, variation := range []sops.Variation{sops.OtherText, sops.OtherBooleans} {
			text, values := variation.Vary(name, content, plain)
			variants = append(variants, Variant{variation, values, text})
		}
		p.decrypted = Trace(plain, variants)
	}
	var file File
	if !sops.Settings(name, content) {
		file = p.parse(plain)
	}
	if file.declares()+len(file.Problems) == 0 && !file.Opaque && !file.Blank {
		file = File{Problems: object.Problems{{File: name, Message: unusedSecrets}}}
	}
	return file.withoutLines(), nil
}

func (f File) withoutLines() File {
	for i := range f.Manifests {
		f.Manifests[i].Line = 0
	}
	for i := range f.Hooks {
		f.Hooks[i].Line = 0
	}
	for _, problems := range []object.Problems{f.Problems, f.Warnings} {
		for i := range problems {
			problems[i].Line = 0
		}
	}
	return f
}

// WithoutEchoes drops the problems of files inside a chart or a kustomization that is refused for lying in a plain folder.
func WithoutEchoes(problems object.Problems) object.Problems {
	isCause := func(p object.Problem) bool { return p.Message == unbuilt || p.Message == unreleased }
	folders := map[string]bool{}
	for _, problem := range problems {
		if isCause(problem) {
			folders[path.Dir(problem.File)] = true
		}
	}
	return slices.DeleteFunc(problems, func(p object.Problem) bool {
		for folder := path.Dir(p.File); !isCause(p) && folder != "." && folder != "/"; folder = path.Dir(folder) {
			if folders[folder] {
				return true
			}
		}
		return false
	})
}
