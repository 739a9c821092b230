package render

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file reads a chart's output as Helm does.

// splitAsHelm cuts out each --- that starts a line. Unlike YAML, Helm does so even if the next line has been joined to the dashes.
func splitAsHelm(text string) []string {
	parts := strings.Split("\n"+text, "\n---")
	for i := range len(parts) - 1 {
		parts[i], parts[i+1] = parts[i]+"\n", strings.TrimLeft(parts[i+1], " \t")
	}
	parts[0] = parts[0][1:]
	return parts
}

// manifestsOf returns what Helm would install of a chart's rendered templates. An object that comes twice, the same each time, is there once.
func (b *build) manifestsOf(rendered map[string]string) (map[string]string, error) {
	files, seen := map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		text := rendered[name]
		if len(text) > source.MaxFileSize {
			return nil, b.refuse(b.pathOf(name), 0, fmt.Sprintf("renders to more than the limit of %d MiB for one file; split it", source.MaxFileSize>>20))
		}
		if strings.HasSuffix(name, "NOTES.txt") || strings.TrimSpace(text) == "" {
			continue
		}
		text = resplit(text, b.daemon.blockEnding, func(document string) bool {
			repeated := seen[document] && !strings.Contains(document, "generateName")
			seen[document] = true
			return !repeated
		})
		if strings.Trim(text, "-\n") != "" {
			files[b.pathOf(name)] = text
		}
	}
	return files, nil
}

// resplit rewrites a stream so that YAML finds in it the documents that Helm does, on the same lines where that can be.
func resplit(text string, ending blockEnding, wanted func(document string) bool) string {
	var out strings.Builder
	trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
	out.WriteString(strings.Repeat("\n", strings.Count(text[:len(text)-len(trimmed)], "\n")))
	parts := splitAsHelm(trimmed)
	for i, part := range parts {
		document := strings.TrimLeftFunc(part, unicode.IsSpace)
		blankLines := strings.Count(part[:len(part)-len(document)], "\n")
		if i > 0 {
			out.WriteString("---")
			blankLines = max(blankLines, 1)
		}
		out.WriteString(strings.Repeat("\n", blankLines))
		if document == "" || !wanted(strings.TrimSpace(document)) {
			continue
		}
		out.WriteString(ending.end(document, i == len(parts)-1))
	}
	return out.String()
}

// crdFiles returns the files under crds/ of a chart and its dependencies. Of two CRDs with one name Helm installs the first.
func (b *build) crdFiles(c *chart.Chart) (map[string]string, error) {
	files, seen, all := map[string]string{}, map[string]bool{}, c.CRDObjects()
	for _, crd := range all {
		content, err := b.actual(b.pathOf(crd.Filename), crd.File.Data, asYAML)
		if err != nil {
			return nil, err
		}
		text := string(manifest.Decode(content))
		if path.Dir(all[0].Filename) != path.Dir(all[len(all)-1].Filename) && len(c.Dependencies()) > 0 { // the CRDs of one chart are spared the parsing
			text = resplit(text, b.daemon.blockEnding, func(document string) bool {
				objects := manifest.Objects(document)
				if len(objects) != 1 || objects[0]["kind"] != object.CRD.Kind {
					return true
				}
				name := nameOf(objects[0]).Name
				repeated := seen[name]
				seen[name] = true
				return !repeated
			})
			if strings.Trim(text, "-\n") == "" && len(content) > len(text) {
				continue
			}
		}
		files[b.pathOf(crd.Filename)] = text
	}
	return files, nil
}

// nameOf names an object as it was rendered.
func nameOf(tree object.Tree) (name source.Lookup) {
	metadata, _ := tree["metadata"].(object.Tree)
	name.APIVersion, _ = tree["apiVersion"].(string)
	name.Kind, _ = tree["kind"].(string)
	name.Namespace, _ = metadata["namespace"].(string)
	name.Name, _ = metadata["name"].(string)
	return name
}
