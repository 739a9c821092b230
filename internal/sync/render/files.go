package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"
)

// A chart may hold an LFS pointer or ciphertext that no template reads, such as the values of an
// environment whose key is not here. Helm's .Files can't tell what is read, so in such a
// chart templates get a .Files that decrypts or refuses a file when they ask for its content.

// templateFiles is a chart's .Files, with the methods that Helm documents. A value is []byte or a lazyFile.
type templateFiles map[string]any

// lazyFile gives its content when it is first needed. It is a function so that it survives a template's deepCopy.
type lazyFile func() []byte

func (f lazyFile) String() string { return string(f()) }

func (f lazyFile) MarshalJSON() ([]byte, error) { return json.Marshal(f()) }

// Format prints what the file's bytes would.
func (f lazyFile) Format(out fmt.State, verb rune) {
	fmt.Fprintf(out, fmt.FormatString(out, verb), f())
}

func (f templateFiles) GetBytes(name string) []byte {
	switch file := f[name].(type) {
	case lazyFile:
		return file()
	case []byte:
		return file
	}
	return []byte{}
}

func (f templateFiles) Get(name string) string { return string(f.GetBytes(name)) }

func (f templateFiles) Lines(name string) []string {
	if text := f.Get(name); text != "" {
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	return []string{}
}

func (f templateFiles) Glob(pattern string) templateFiles {
	matcher, err := glob.Compile(pattern, '/')
	chosen := templateFiles{}
	for name, file := range f {
		if err != nil || matcher.Match(name) { // to Helm, a malformed pattern matches everything
			chosen[name] = file
		}
	}
	return chosen
}

func (f templateFiles) AsConfig() string {
	return f.asMap(func(content []byte) string { return string(content) })
}

func (f templateFiles) AsSecrets() string { return f.asMap(base64.StdEncoding.EncodeToString) }

func (f templateFiles) asMap(encode func([]byte) string) string {
	entries := map[string]string{}
	for name := range f {
		entries[path.Base(name)] = encode(f.GetBytes(name))
	}
	text, _ := yaml.Marshal(entries) // it is all text
	return strings.TrimSuffix(string(text), "\n")
}

// replaceFiles puts templateFiles into the top-level data of a chart's templates, and of its
// dependencies'. Each template calls it first. chart is Helm's path of the chart.
func (b *build) replaceFiles(chart string, data any) string {
	top, _ := data.(map[string]any)
	if given := reflect.ValueOf(data); given.IsValid() && given.CanConvert(reflect.TypeOf(top)) {
		top = given.Convert(reflect.TypeOf(top)).Interface().(map[string]any)
	}
	var committed map[string][]byte
	given := reflect.ValueOf(top["Files"])
	if !given.IsValid() || !given.CanConvert(reflect.TypeOf(committed)) {
		return "" // replaced already, or the template was included with data of another shape
	}
	files := templateFiles{}
	for name, content := range given.Convert(reflect.TypeOf(committed)).Interface().(map[string][]byte) {
		files[name] = content
		if isPlaceholder(content) {
			files[name] = lazyFile(sync.OnceValue(func() []byte {
				actual, _ := b.actual(b.pathOf(path.Join(chart, name)), content, asData) // the build remembers a refusal, and fails at its end
				return actual
			}))
		}
	}
	top["Files"] = files
	subcharts, _ := top["Subcharts"].(map[string]any)
	for name, subchart := range subcharts {
		b.replaceFiles(path.Join(chart, "charts", name), subchart)
	}
	return ""
}
