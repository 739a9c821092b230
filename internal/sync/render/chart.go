package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"syncd/internal/sync/manifest"
)

const (
	chartFile = "Chart.yaml"
	// maxChartFiles also ends a walk through links that lead back.
	maxChartFiles = 20_000
)

// loadChart reads the chart at the source's path, as Helm reads a folder.
func (b *build) loadChart() (*chart.Chart, error) {
	files, err := b.chartFiles(b.root)
	if err != nil {
		return nil, err
	}
	c, err := loader.LoadFiles(files)
	if err != nil {
		if strings.HasPrefix(err.Error(), "cannot load values.yaml") {
			return nil, b.refuse(path.Join(b.root, "values.yaml"), 0, b.scrub(err.Error()))
		}
		return nil, b.refuseChart(err)
	}
	if c.Metadata.Type == "library" {
		return nil, b.refuseChart(errors.New("a library chart has no objects; point the source's path at a chart that uses it"))
	}
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(d *chart.Chart) bool { return d.Name() == wanted.Name }) {
			return nil, b.refuseChart(fmt.Errorf("the dependency %s is not in charts/, and syncd downloads none; run `helm dependency build`, and commit charts/", wanted.Name))
		}
	}
	return c, nil
}

func (b *build) chartFiles(root string) (files []*archive.BufferedFile, err error) {
	rules := ignore.Empty()
	if content, err := b.read(path.Join(root, ignore.HelmIgnore)); err == nil {
		if rules, err = ignore.Parse(bytes.NewReader(manifest.WithoutMark(content))); err != nil {
			return nil, b.refuse(path.Join(root, ignore.HelmIgnore), 0, err.Error())
		}
	}
	rules.AddDefaults()
	var size int64
	for seen, folders := 0, []string{""}; len(folders) > 0; folders = folders[1:] {
		names, err := b.tree.List(path.Join(root, folders[0]))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			name = path.Join(folders[0], name)
			if seen++; seen > maxChartFiles || size > archive.MaxDecompressedChartSize {
				return nil, b.refuseChart(fmt.Errorf("the chart has more than %d files or %d MiB; list what it doesn't need in .helmignore", maxChartFiles, archive.MaxDecompressedChartSize>>20))
			}
			if rules.Ignore(name, kindOnly{}) && rules.Ignore(name, kindOnly{folder: true}) {
				continue // before any look at it, since it may be a broken link
			}
			exists, folder := b.tree.Stat(path.Join(root, name))
			switch {
			case rules.Ignore(name, kindOnly{folder: folder}):
			case !exists:
				return nil, b.refuse(path.Join(root, name), 0, "the symbolic link leads nowhere; restore its target, remove it or list it in .helmignore")
			case folder:
				folders = append(folders, name)
			default:
				content, err := b.chartFile(path.Join(root, name), name)
				if err != nil {
					return nil, err
				}
				files, size = append(files, &archive.BufferedFile{Name: name, Data: content}), size+int64(len(content))
			}
		}
	}
	return files, nil
}

// chartText matches the files that Helm itself parses. Any other is data, and
// stays encrypted: it may be the values of an environment whose key is not here.
var chartText = regexp.MustCompile(`(^|/)(templates/.*|crds/.*|Chart\.yaml|values\.yaml|values\.schema\.json)$`)

var chartValues = regexp.MustCompile(`^(charts/[^/]+/)*values\.yaml$`)

func (b *build) chartFile(file, name string) ([]byte, error) {
	if !chartText.MatchString(name) {
		content, err := b.tree.Read(file)
		return bytes.TrimPrefix(content, []byte("\uFEFF")), err
	}
	content, err := b.read(file)
	if err == nil && chartValues.MatchString(name) {
		screened, err := b.screen(file, content)
		return screened.Text, err
	}
	return manifest.WithoutMark(content), err
}

// kindOnly is all that Helm's ignore rules ask of a file.
type kindOnly struct {
	fs.FileInfo
	folder bool
}

func (k kindOnly) IsDir() bool { return k.folder }

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?$`)

// refersElsewhere reports whether checking against a JSON schema would read a URL or a file.
func refersElsewhere(schema []byte) bool {
	decoder, key := json.NewDecoder(bytes.NewReader(schema)), ""
	for {
		token, err := decoder.Token()
		if err != nil {
			return false // Helm reports a schema that is not JSON
		}
		text, isText := token.(string)
		if isText && (key == "$schema" && !knownDraft.MatchString(text) ||
			slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef"}, key) && !strings.HasPrefix(text, "#")) {
			return true
		}
		key = text
	}
}
