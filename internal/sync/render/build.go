package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// build is one run of Kustomize or Helm, in a worker. A task that decrypts has several: see vary.
type build struct {
	source.Rendering
	files     map[string]string          // the output, by the file that it came from
	generated map[string]json.RawMessage // the values that are not stored yet

	task    task
	root    string // the source's path
	daemon  *daemon
	decrypt decrypter
	// fetchedCharts has the dependencies that were fetched, by the folder in which Helm has each.
	fetchedCharts map[string]input.Pin
	// fluxTop is set for a Flux Kustomization.
	fluxTop    *topKustomization
	decryption app.Decryption
	// unknownValues has a placeholder stand for each value that a chart requires and a plan lacks.
	unknownValues bool
	// unchecked has a chart take values that its schema or a call of fail would refuse.
	unchecked bool
	// emptied has the chart's files that may have been emptied. With probe set, each is read as a manifest that names it.
	emptied []string
	probe   bool

	// secretLookups changes the Secrets that a chart looks up, in a build that traces their values. lookedUp has those values as they are.
	secretLookups secretVariation
	lookedUp      sops.Values

	refusal     error // the first one that was handed to a library
	locked      bool  // a file could not be decrypted
	decrypted   map[string]decryption
	secrets     []string        // the values of Secrets that were committed in the clear
	clear       [][]byte        // the names and the text of the files that were not encrypted
	secretFiles map[string]bool // the files that a secretGenerator names
}

// decrypter returns the errors of a sops.Opener.
type decrypter func(name string, encrypted []byte) ([]byte, error)

func newBuild(t task, d *daemon, decrypt decrypter) *build {
	return &build{
		Rendering: source.Rendering{Tool: t.Tool, Warnings: map[string]string{}, Opaque: map[string]bool{}},
		files:     map[string]string{}, generated: map[string]json.RawMessage{},
		task: t, root: t.Path, daemon: d, decrypt: decrypt,
		decrypted: map[string]decryption{}, secretFiles: map[string]bool{}, fetchedCharts: map[string]input.Pin{},
	}
}

// run fills in the build's files.
func (b *build) run() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // both libraries panic on some malformed input
			b.daemon.panicked = true
			err = b.refuse(b.root, 0, b.scrub(fmt.Sprintf("%s failed: %v", b.Tool, cause)))
		}
		err = b.nameRealFiles(b.nameDependency(cmp.Or(b.refusal, err, b.checkSize()))) // a library may have swallowed or reworded the refusal
	}()
	b.daemon.artifact = nil
	if b.task.Recipe != nil {
		b.Concealed = b.task.Recipe.Concealed
		return b.follow(b.task.Recipe)
	}
	if b.Tool == source.Helm {
		return b.helm(b.task.Helm)
	}
	if b.Tool == source.Jsonnet {
		return b.jsonnet(b.task.Jsonnet)
	}
	return b.kustomize()
}

func sizeOf(files map[string]string) (size int) {
	for _, text := range files {
		size += len(text)
	}
	return size
}

func (b *build) checkSize() error {
	size := sizeOf(b.files)
	for key, value := range b.generated {
		size += len(key) + len(value)
	}
	if size > maxOutput {
		return b.refuse(b.root, 0, fmt.Sprintf("%s renders more than the limit of %d MiB; split this into several apps", b.Tool, maxOutput>>20))
	}
	return nil
}

// use is what a file is read as.
type use int

const (
	asData use = iota
	asYAML     // also a template: a placeholder can't stand for the whole of it
)

// read returns a file, decrypted if need be.
func (b *build) read(name string, as use) ([]byte, error) {
	content, err := b.daemon.Read(name)
	if err != nil {
		return nil, err
	}
	return b.actual(name, content, as)
}

// isPlaceholder reports whether a committed file is an LFS pointer or ciphertext, rather than the content itself.
func isPlaceholder(committed []byte) bool {
	return source.IsLFSPointer(committed) || sops.Encrypted(manifest.Decode(committed))
}

// actual returns a committed file's content, fetched from Git LFS and decrypted if need be. It refuses the build if it can't.
func (b *build) actual(name string, committed []byte, as use) ([]byte, error) {
	committed, err := b.withoutPointer(name, committed)
	if err != nil {
		return nil, err
	}
	text := manifest.Decode(committed)
	if !sops.Encrypted(text) {
		b.noteSecretValues(name, text)
		b.clear = append(b.clear, []byte(name), text)
		return committed, nil
	}
	if b.decryption.Off || b.fluxTop != nil && decryptionDisabled.Match(text) {
		return b.leaveEncrypted(name, committed, as)
	}
	if known, ok := b.decrypted[name]; ok && bytes.Equal(known.encrypted, text) {
		return known.plain, nil
	}
	plain, err := b.decrypt(name, text)
	if b.task.Concealed && as == asYAML && sops.Binary(name, text) {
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
	case !b.task.Concealed:
		b.decrypted[name] = decryption{text, plain}
	default:
		b.Concealed = true
	}
	return plain, nil
}

// decryptionDisabled matches the annotation with which an object has Flux leave it encrypted.
var decryptionDisabled = regexp.MustCompile(`kustomize\.toolkit\.fluxcd\.io/decrypt"?: *["']?(?i:disabled)`)

// leaveEncrypted refuses a Secret whose ciphertext would be taken for its values.
func (b *build) leaveEncrypted(name string, committed []byte, as use) ([]byte, error) {
	if as == asYAML && secretSign.Match(committed) && !decryptionDisabled.Match(committed) {
		return nil, b.stop(b.refuse(name, 0, "this Secret is encrypted with SOPS, and only a Kustomization with spec.decryption decrypts; add that, with provider: sops"))
	}
	b.Ciphertext = true
	return committed, nil
}

// screen checks YAML before a library reads it, since a library drops some documents silently, and names no line in its errors.
func (b *build) screen(name string, content []byte) ([]byte, error) {
	screened, problems := manifest.Screen(name, content)
	if problems != nil {
		first := object.Problem{Field: problems[0].Field, Message: problems[0].Message}
		return nil, b.stop(b.refuse(name, problems[0].Line, first.Error()))
	}
	return screened, nil
}

// stop remembers a refusal that is about to be returned to a library, which may not pass it on.
func (b *build) stop(refusal error) error {
	b.refusal = cmp.Or(b.refusal, refusal)
	return refusal
}

func (b *build) refuse(file string, line int, reason string) error {
	return &source.ContentError{Path: cmp.Or(file, "."), Line: line, Reason: reason}
}

func (b *build) warn(file, warning string) {
	b.Warnings[file] = warning
	b.files[file] += "" // a warning needs a file to be shown with
}
