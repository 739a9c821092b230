package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"syncd/internal/app"
	"syncd/internal/sync/input"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file gives an Application's chart its values, in the order in which Argo CD has `helm template` take them.

func (s *argoSource) renderChart(c *chart.Chart) error {
	s.Tool = source.Helm
	if s.Origin.Kind == app.FromChart {
		s.offerFiles(c)
	}
	values, err := s.chartValues()
	if err == nil {
		err = s.completeChart(c)
	}
	if err != nil {
		return err
	}
	options, _ := json.Marshal(s.Helm) // it was read from JSON
	s.unknownValues = s.task.Recipe.Concealed && app.Placeholder.Match(options)
	files, err := s.template(chartJob{
		chart: c, values: values, release: cmp.Or(s.Helm.ReleaseName, s.application.Name), namespace: cmp.Or(s.Helm.Namespace, s.Namespace),
		kubeVersion: cmp.Or(s.Helm.KubeVersion, s.task.Helm.KubeVersion), apiVersions: s.Helm.APIVersions,
		includeCRDs: !s.Helm.SkipCRDs, skipSchema: s.Helm.SkipSchemaValidation || s.unknownValues,
	})
	if refusal, ok := errors.AsType[*source.ContentError](err); ok && s.unknownValues && s.refusal == nil {
		s.warn(refusal.Path, "the chart is left out, since it fails without the values that are unknown to a plan: "+refusal.Reason)
		s.Opaque[refusal.Path] = true
		return nil
	}
	maps.Copy(s.files, files)
	return err
}

// offerFiles lets the files of a fetched chart be read like those of a folder, since values files may be among them.
func (s *argoSource) offerFiles(c *chart.Chart) {
	var names []string
	for _, file := range c.Raw {
		name := path.Join(s.root, file.Name)
		s.daemon.files[fileQuery{statFile, name}] = fileReply{Resolved: name}
		s.daemon.files[fileQuery{readFile, name}] = fileReply{Content: file.Data}
		names = append(names, name)
	}
	slices.SortFunc(names, inWalkOrder)
	s.packaged = names
}

func (s *argoSource) chartValues() (map[string]any, error) {
	files, err := s.valuesFiles()
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for _, file := range files {
		content, err := s.read(file, asYAML)
		if content = manifest.WithoutMark(content); err == nil && s.daemon.inputOf(file) == "" { // its user can't mend a published one
			content, err = s.screen(file, content)
		}
		if err != nil {
			return nil, err
		}
		layer, err := loader.LoadValues(bytes.NewReader(content))
		if err != nil {
			return nil, s.refuse(file, 0, s.scrub(err.Error()))
		}
		merged = loader.MergeMaps(merged, layer)
	}
	field, inline := "helm.values", []byte(s.Helm.Values)
	if len(s.Helm.ValuesObject) > 0 && string(s.Helm.ValuesObject) != "null" { // it replaces values whole
		field, inline = "helm.valuesObject", s.Helm.ValuesObject
	}
	if s.task.Recipe.Concealed && field == "helm.values" && app.EncryptedValue.FindString(s.Helm.Values) == s.Helm.Values {
		inline = nil // the whole text is encrypted
	}
	layer, err := loader.LoadValues(bytes.NewReader(inline))
	if err != nil {
		return nil, s.refuseField(field, "is not a map of values: %s", s.scrub(err.Error()))
	}
	merged = loader.MergeMaps(merged, layer)
	return merged, s.setParameters(merged)
}

var bareCommas = regexp.MustCompile(`\\?,`)

// setParameters does what --set, --set-string and --set-file do, in that order.
func (s *argoSource) setParameters(values map[string]any) error {
	const malformed = "can't be set; write its name as for `helm --set`, and check that the values have no other type there"
	for _, asString := range []bool{false, true} {
		for i, p := range s.Helm.Parameters {
			value, set := s.expand(p.Value), strvals.ParseInto
			if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") { // only in a list does a comma separate
				value = bareCommas.ReplaceAllLiteralString(value, `\,`)
			}
			if asString {
				set = strvals.ParseIntoString
			}
			if p.ForceString == asString && set(p.Name+"="+value, values) != nil {
				return s.refuseField(fmt.Sprintf("helm.parameters[%d]", i), malformed)
			}
		}
	}
	for i, p := range s.Helm.FileParameters {
		field := fmt.Sprintf("helm.fileParameters[%d]", i)
		file, err := s.locate(field, p.Path)
		if err != nil {
			return err
		}
		if !s.isFile(file) {
			return s.refuseField(field, "%s does not exist; add it, or correct the path", file)
		}
		content, err := s.read(file, asData)
		if err != nil {
			return err
		}
		if strvals.ParseIntoFile(p.Name+"=file", values, func([]rune) (any, error) { return string(content), nil }) != nil {
			return s.refuseField(field, malformed)
		}
	}
	return nil
}

// valuesFiles returns each file once. One that is named itself has that place, and not its place in a glob.
func (s *argoSource) valuesFiles() (files []string, err error) {
	named := make([]string, len(s.Helm.ValueFiles))
	field := func(i int) string { return fmt.Sprintf("helm.valueFiles[%d]", i) }
	for i, entry := range s.Helm.ValueFiles {
		named[i], err = s.locate(field(i), entry)
		if err != nil {
			return nil, err
		}
	}
	for i, name := range named {
		matches, err := s.filesNamed(name)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 && !s.Helm.IgnoreMissingValueFiles {
			return nil, s.refuseField(field(i), "%s does not exist; add it, correct the path, or set ignoreMissingValueFiles", name)
		}
		for _, file := range matches {
			if !slices.Contains(files, file) && (file == name || !slices.Contains(named, file)) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// locate returns the path of a file that an option names: by a URL, in another source as $ref/file,
// from the top of the repository as /file, or else from the chart's folder.
func (s *argoSource) locate(field, entry string) (string, error) {
	top, folder := s.fetched.Path, s.root
	first, rest, _ := strings.Cut(entry, "/")
	other := slices.IndexFunc(s.application.Sources, func(o app.ArgoSource) bool { return o.Ref != "" && "$"+o.Ref == first })
	switch {
	case other >= 0 && s.application.Sources[other].Origin.Kind == app.FromChart:
		return "", s.refuseField(field, "%s is a chart, and only a repository's files can be read; give ref to another source", first)
	case other >= 0:
		opened, err := s.open(s.application.Sources[other].Origin)
		if err != nil {
			return "", err
		}
		top, entry = opened.Path, "/"+rest
	case strings.HasPrefix(first, "$") && s.expand(first) == "":
		return "", s.refuseField(field, "no source has ref: %s; add one, or correct the name", first[1:])
	}
	entry = s.expand(entry)
	if isDownload(entry) {
		reply := s.daemon.fetch(input.Ref{Kind: input.File, URL: entry})[0]
		if reply.Failure != "" {
			return "", s.refuseField(field, "can't be fetched: %s", reply.Failure)
		}
		return reply.Path, nil
	}
	if scheme, _, isURL := strings.Cut(entry, "://"); isURL { // or ignoreMissingValueFiles would pass it over
		return "", s.refuseField(field, "%s:// needs a Helm plugin, and syncd runs none; give the file's path, also if SOPS has encrypted it", scheme)
	}
	if path.IsAbs(entry) {
		folder, entry = top, strings.TrimLeft(entry, "/")
	}
	if !s.isInside(folder, entry) {
		return "", s.refuseField(field, "is outside the repository; to read another one, add it as a source with a ref")
	}
	return path.Join(folder, entry), nil
}

func (s *argoSource) isFile(name string) bool {
	exists, isFolder := s.daemon.Stat(name)
	return exists && !isFolder
}

// filesNamed returns the files that a path or a glob names.
func (s *argoSource) filesNamed(name string) ([]string, error) {
	top := s.daemon.inputOf(name)
	pattern := strings.TrimPrefix(name[len(top):], "/")
	if !strings.ContainsAny(pattern, "*?[") {
		return slices.DeleteFunc([]string{name}, func(string) bool { return !s.isFile(name) }), nil
	}
	matches := func(file string) bool {
		return doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(file[len(top):], "/"))
	}
	if s.packaged != nil && top == s.root {
		return slices.DeleteFunc(slices.Clone(s.packaged), func(file string) bool { return !matches(file) }), nil
	}
	base, rest := doublestar.SplitPattern(pattern)
	folder := fromTop(top, base)
	if _, isFolder := s.daemon.Stat(folder); !isFolder {
		return nil, nil
	}
	isNear := func(name string) bool {
		return strings.Contains(rest, "**") || strings.Count(name, "/") < strings.Count(rest, "/")
	}
	files, _, err := s.walk(folder, func(name string) bool { return matches(path.Join(folder, name)) }, isNear)
	// Under ** the files of a folder come before those of its subfolders.
	slices.SortFunc(files, func(a, b string) int {
		return cmp.Or(inWalkOrder(path.Join("/", a, ".."), path.Join("/", b, "..")), strings.Compare(a, b))
	})
	for i := range files {
		files[i] = path.Join(folder, files[i])
	}
	return files, err
}
