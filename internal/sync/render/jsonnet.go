package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"

	"syncd/internal/config"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// jsonnet evaluates the file at the task's path, and renders the objects in its value.
func (b *build) jsonnet(settings config.Jsonnet) error {
	vm, files := jsonnet.MakeVM(), &importer{build: b, libs: settings.Libs, contents: map[string]jsonnet.Contents{}}
	vm.Importer(files)
	vm.SetTraceOut(io.Discard) // a trace may show a Secret's values
	define(vm.ExtVar, settings.ExtVars)
	define(vm.ExtCode, settings.ExtCode)
	define(vm.TLAVar, settings.TLAs)
	define(vm.TLACode, settings.TLACode)
	var output string
	program, _, err := vm.ImportAST("", b.root)
	if err == nil {
		output, err = vm.Evaluate(program)
	}
	if len(b.Opaque) > 0 { // a plan has no key, and so can't tell what the file declares
		encrypted := slices.Min(slices.Collect(maps.Keys(b.Opaque)))
		b.files = map[string]string{b.root: ""}
		b.Opaque, b.Warnings = map[string]bool{b.root: true}, map[string]string{b.root: encrypted + ": " + b.Warnings[encrypted]}
		return nil
	}
	if err != nil {
		return files.refuse(err)
	}
	text, err := manifestsIn(output)
	if err != nil {
		return b.refuse(b.root, 0, err.Error())
	}
	if len(text) > source.MaxFileSize {
		return b.refuse(b.root, 0, fmt.Sprintf("evaluates to more than the limit of %d MiB for one file; split it", source.MaxFileSize>>20))
	}
	b.files[b.root] = text
	return nil
}

func define(set func(name, value string), values map[string]string) {
	for name, value := range values {
		set(name, value)
	}
}

// importer gives Jsonnet the source's files, and no others.
type importer struct {
	build    *build
	libs     []string
	contents map[string]jsonnet.Contents // by path; the library requires the same value each time
	last     string                      // the path of the latest import
}

// Import looks beside the importing file, and then in the library folders from the last to the first.
func (im *importer) Import(from, name string) (jsonnet.Contents, string, error) {
	for _, folder := range slices.Backward(append(slices.Clip(im.libs), path.Dir(from))) {
		file := path.Join(folder, name)
		if !im.build.isInside(folder, name) {
			continue
		}
		exists, isFolder := im.build.daemon.Stat(file)
		if !exists || isFolder {
			continue
		}
		if _, known := im.contents[file]; !known {
			content, err := im.build.read(file, asYAML)
			if err != nil {
				return jsonnet.Contents{}, "", err
			}
			if path.Ext(file) == ".jsonnet" || path.Ext(file) == ".libsonnet" {
				content = manifest.Decode(content)
			}
			im.contents[file] = jsonnet.MakeContentsRaw(content)
		}
		im.last = file
		return im.contents[file], file, nil
	}
	if !im.build.isInside(path.Dir(from), name) {
		return jsonnet.Contents{}, "", fmt.Errorf("the import %q is outside the source; make the source the whole repository, and this folder its path", name)
	}
	return jsonnet.Contents{}, "", fmt.Errorf("the import %q does not exist; commit it, or list its library's folder in jsonnet.libs", name)
}

// located is the library's error for a file that doesn't parse, whose type is internal.
type located interface {
	error
	Loc() ast.LocationRange
}

// refuse places an error at the innermost line of the source that led to it.
func (im *importer) refuse(err error) error {
	b := im.build
	file, line := b.root, 0
	message, _, _ := strings.Cut(err.Error(), "\ngoroutine ") // a crash comes with its stack
	if failure, ok := errors.AsType[jsonnet.RuntimeError](err); ok {
		message = failure.Msg
		for _, frame := range failure.StackTrace { // from the outermost
			if _, ours := im.contents[frame.Loc.FileName]; ours {
				file, line = frame.Loc.FileName, frame.Loc.Begin.Line
			}
		}
	}
	// A syntax error in an import arrives as text, so that file is parsed again to place it.
	if content, ok := im.contents[im.last]; ok {
		_, err := jsonnet.SnippetToAST(im.last, content.String())
		if syntax, ok := errors.AsType[located](err); ok && syntax.Error() == message {
			place := syntax.Loc()
			file, line, message = im.last, place.Begin.Line, strings.TrimPrefix(message, place.String())
		}
	}
	message = "Jsonnet: " + b.scrub(message)
	if file != b.root {
		message += " (evaluating " + b.root + ")"
	}
	return b.refuse(file, line, message)
}

// unprintable matches what JSON may hold as it is, and YAML only as an escape.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// manifestsIn returns the objects in a JSON value as YAML documents. They may be nested in arrays and maps.
// A value with other data and no object gives a document that is no manifest, and so is skipped as a values.yaml is.
func manifestsIn(output string) (string, error) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(output))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	if err != nil {
		return "", err
	}
	var found nestedObjects
	found.add("$", value)
	if found.stray != "" && len(found.objects) == 0 {
		return "evaluated: to data without objects\n", nil
	} else if found.stray != "" {
		return "", fmt.Errorf("%s is neither an object with apiVersion and kind, nor an array or map of such; add those two, or use :: to hide the field", found.stray)
	}
	var text strings.Builder
	for _, tree := range found.objects {
		text.WriteString(jsonDocument(tree))
	}
	return text.String(), nil
}

type nestedObjects struct {
	objects []map[string]any
	stray   string // the place of the first string, number or boolean outside any object
}

func (n *nestedObjects) add(place string, value any) {
	switch value := value.(type) {
	case nil: // what an if without an else gives
	case []any:
		for i, item := range value {
			n.add(fmt.Sprintf("%s[%d]", place, i), item)
		}
	case map[string]any:
		if resemblesObject(value) {
			n.objects = append(n.objects, value)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.add(place+"."+key, value[key])
		}
	default:
		n.stray = cmp.Or(n.stray, place)
	}
}

// resemblesObject also takes a damaged object, so that it is refused and not passed over.
func resemblesObject(tree map[string]any) bool {
	metadata, _ := tree["metadata"].(map[string]any)
	return slices.ContainsFunc([]any{tree["apiVersion"], tree["kind"], metadata["name"]}, func(field any) bool {
		_, isText := field.(string)
		return isText
	})
}
