package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file renders the sources of an Argo CD Application, each with the tool that Argo CD would choose.

// argoDirectory stands for the tool of a folder that needs none.
const argoDirectory source.Tool = "Argo CD"

// argoSource is one source, while it is rendered.
type argoSource struct {
	*build
	app.ArgoSource
	application *app.ApplicationRecipe
	fetched     fetchReply // its Path is the top of the repository
	packaged    []string   // the files of a chart that was fetched as an archive
}

func (b *build) argoApplication(recipe *app.ApplicationRecipe) error {
	b.Tool, b.Namespace = argoDirectory, cmp.Or(recipe.Namespace, object.DefaultNamespace)
	b.Hooks, b.Verbatim = source.ArgoHooks, map[string]bool{}
	var outputs []map[string]string
	for _, given := range recipe.Sources {
		if given.OnlyRef {
			continue
		}
		fetched, err := b.open(given.Origin)
		if err != nil {
			return err
		}
		b.files = map[string]string{}
		err = (&argoSource{build: b, ArgoSource: given, application: recipe, fetched: fetched}).render()
		if err != nil {
			return err
		}
		outputs = append(outputs, b.files)
	}
	b.joinSources(outputs)
	return nil
}

func (s *argoSource) render() error {
	if s.Origin.Kind == app.FromChart {
		s.root = s.fetched.Path
		c, err := s.loadArchive(s.fetched)
		if err != nil {
			return err
		}
		return s.renderChart(c)
	}
	s.root = fromTop(s.fetched.Path, s.Path)
	exists, isFolder := s.daemon.Stat(s.root)
	if !exists || !isFolder {
		return s.refuseField("path", "the repository has no folder %q; restore it or correct the path", cmp.Or(s.Path, "."))
	}
	names, err := s.daemon.List(s.root)
	if err != nil {
		return err
	}
	if s.Origin.Kind == app.FromArtifact && s.root == s.fetched.Path && len(names) == 1 && s.isFile(path.Join(s.root, names[0], chartFile)) {
		s.Path = names[0] // a chart's archive has one folder, which Argo CD takes for its top
		return s.render()
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + s.application.Instance + ".yaml"} {
		if slices.Contains(names, name) {
			err = cmp.Or(err, s.override(path.Join(s.root, name)))
		}
	}
	if err != nil {
		return err
	}
	return s.renderFolder(names)
}

// fromTop joins a path to the top of its repository. That of the source itself is empty.
func fromTop(top, name string) string {
	joined := path.Join(top, name)
	if joined == "." {
		return ""
	}
	return joined
}

// renderFolder uses the tool that has options, or else the one whose file the folder has.
func (s *argoSource) renderFolder(names []string) error {
	kustomization := slices.IndexFunc(names, func(name string) bool { return slices.Contains(konfig.RecognizedKustomizationFileNames(), name) })
	hasChart := slices.Contains(names, chartFile)
	switch tools := s.toolsWithOptions(); {
	case len(tools) > 1:
		return s.refuseField(tools[1], "is given beside %s, and a source has one tool; remove one of the two", tools[0])
	case slices.Contains(tools, "plugin"):
		return s.refuseField("plugin", app.NoPlugins)
	case slices.Contains(tools, "kustomize") && kustomization < 0:
		return s.refuseField("kustomize", "is given for a folder without a kustomization; add one, or correct the path")
	case slices.Contains(tools, "helm") && !hasChart:
		return s.refuseField("helm", "is given for a folder without a %s; remove it, or correct the path", chartFile)
	case slices.Contains(tools, "directory"), kustomization < 0 && !hasChart:
		return s.renderDirectory()
	case kustomization >= 0 && !slices.Contains(tools, "helm"):
		return s.renderKustomization(names[kustomization])
	}
	c, err := s.loadFolder(s.root)
	if err != nil {
		return err
	}
	return s.renderChart(c)
}

// toolsWithOptions passes over options that are all empty, as Argo CD does.
func (s *argoSource) toolsWithOptions() []string {
	var options map[string]any
	text, _ := json.Marshal(s.ArgoTools) // it was read from JSON
	_ = json.Unmarshal(text, &options)
	if directory, _ := options["directory"].(map[string]any); isEmptyMap(directory["jsonnet"]) {
		delete(directory, "jsonnet")
	}
	maps.DeleteFunc(options, func(tool string, value any) bool { return value == nil || tool != "plugin" && isEmptyMap(value) })
	return slices.Sorted(maps.Keys(options))
}

func isEmptyMap(value any) bool {
	members, isMap := value.(map[string]any)
	return isMap && len(members) == 0
}

// override merges a file of the folder into the source's options.
func (s *argoSource) override(file string) error {
	content, err := s.read(file, asYAML)
	if err == nil {
		content, err = s.screen(file, content)
	}
	if err != nil {
		return err
	}
	patch, err := yaml.YAMLToJSON(content)
	if string(patch) == "null" {
		return nil
	}
	merged, _ := json.Marshal(s.ArgoTools) // it was read from JSON
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	var unknown []error
	if err == nil {
		s.ArgoTools = app.ArgoTools{}
		unknown, err = strictjson.UnmarshalStrict(merged, &s.ArgoTools, strictjson.DisallowUnknownFields)
	}
	err = cmp.Or(err, errors.Join(unknown...))
	if err != nil {
		return s.refuse(file, 0, s.scrub(err.Error())+"; this file may hold the options of helm, kustomize or directory")
	}
	return nil
}

// expand replaces the variables of Argo CD's build environment. Any other becomes nothing, and $$ a dollar sign.
func (s *argoSource) expand(text string) string {
	return os.Expand(text, func(name string) string {
		revision := cmp.Or(s.fetched.Pin.Resolved, s.application.Revision)
		if s.Origin.Kind == app.FromArtifact {
			revision = s.fetched.Pin.Digest
		}
		if revision == "" && strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			_ = s.stop(s.refuseField("path", "a file .argocd-source names $%s, which syncd gives only to an Application that names it too; move the option there", name))
		}
		return map[string]string{
			"$":                                 "$",
			"ARGOCD_APP_NAME":                   s.application.Instance,
			"ARGOCD_APP_NAMESPACE":              s.application.Namespace,
			"ARGOCD_APP_PROJECT_NAME":           s.application.Project,
			"ARGOCD_APP_REVISION":               revision,
			"ARGOCD_APP_REVISION_SHORT":         revision[:min(len(revision), 7)],
			"ARGOCD_APP_REVISION_SHORT_8":       revision[:min(len(revision), 8)],
			"ARGOCD_APP_SOURCE_REPO_URL":        s.RepoURL,
			"ARGOCD_APP_SOURCE_PATH":            s.Path,
			"ARGOCD_APP_SOURCE_TARGET_REVISION": s.TargetRevision,
		}[name]
	})
}

// refuseField blames a field of the source, such as helm.valueFiles[1].
func (s *argoSource) refuseField(field, format string, args ...any) error {
	return s.refusePointer(s.Field+"."+field, fmt.Sprintf(format, args...))
}
