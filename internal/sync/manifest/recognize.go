package manifest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"syncd/internal/object"
	"syncd/internal/sync/source"
)

const (
	unrendered     = "this is an unrendered template ({{ … }}); point a source's path at its chart, or exclude the file, or quote the value if it is meant as text"
	unbuilt        = "this kustomization is not built, since it is not the one at the source's path; give its folder a source of its own and exclude it here, or list it in a kustomization.yaml at the path"
	unreleased     = "this chart is not rendered, since it is not at the source's path; give its folder a source of its own, and exclude it here"
	kustomizeGroup = "kustomize.config.k8s.io/"
)

var (
	// templateAction matches a {{ where YAML expects a key or a value.
	templateAction = regexp.MustCompile(`(?m)^ *(- +)?([\w./-]+: +)?\{\{`)
	helmValue      = regexp.MustCompile(`\{\{[^}\n]*\.(Values|Release|Chart)\.`)
	conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7}) `)
)

// refuseFile says where and why a whole file can't be read as manifests.
func (p *parser) refuseFile(text []byte) (line int, message string) {
	if bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) {
		at := bytes.IndexFunc(text, func(r rune) bool { return r == 0 || r == utf8.RuneError })
		return lineAt(text, at), "not UTF-8 text; save the file as UTF-8, or exclude it"
	}
	if source.IsLFSPointer(text) {
		return 1, source.LFSPointer + ", or exclude it"
	}
	if bytes.Contains(text, []byte("<<<<<<<")) || bytes.Contains(text, []byte(">>>>>>>")) {
		if at := conflictMarker.FindIndex(text); at != nil {
			return lineAt(text, at[0]), "this is a merge-conflict marker; finish the merge"
		}
	}
	if path.Base(p.Path) == "Chart.yaml" && p.rendering == nil {
		return 1, unreleased
	}
	// A chart's template can be valid YAML, with its actions inside strings.
	if strings.Contains("/"+p.Path, "/templates/") && p.rendering == nil {
		if at := helmValue.FindIndex(text); at != nil {
			return lineAt(text, at[0]), unrendered
		}
	}
	return 0, ""
}

// IsKustomization reports whether a file has one of the names that Kustomize builds.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// isOrdinary reports that recognize would take a document as a manifest.
func isOrdinary(tree object.Tree) bool {
	apiVersion, _ := tree["apiVersion"].(string)
	return apiVersion != "" && tree["kind"] != nil && tree["sops"] == nil && !strings.HasPrefix(apiVersion, kustomizeGroup)
}

// bodies are top-level fields that built-in kinds have beside their metadata. A Namespace may have none.
var bodies = strings.Fields(`spec data binaryData stringData rules aggregationRule roleRef subjects webhooks provisioner
	secrets imagePullSecrets automountServiceAccountToken subsets endpoints template value handler`)

// recognize reports whether a document is a manifest, or why it is skipped. It
// refuses a damaged manifest, because to skip one would prune its object.
func (p *parser) recognize(root *yamlnode.Node) (manifest bool, why string) {
	get := func(field ...string) *yamlnode.Node {
		node := root
		for _, name := range field {
			_, node = entry(node, name)
		}
		return node
	}
	apiVersion, kind := get("apiVersion"), get("kind")
	hasBody := get("spec") != nil || get("data") != nil
	switch {
	case root.Tag == "!!null":
	case get("sops", "mac") != nil && (p.rendering == nil || !p.rendering.Ciphertext):
		p.refuse(locate(root, root.Line, "sops"), "this document has a sops section, but is not laid out as SOPS writes it; encrypt the file again")
	case apiVersion != nil && strings.HasPrefix(apiVersion.Value, kustomizeGroup):
		p.refuse(root.Line, unbuilt)
	case apiVersion != nil && kind != nil:
		return true, ""
	case IsKustomization(p.Path) && p.rendering == nil:
		p.refuse(root.Line, unbuilt)
	case apiVersion != nil && (hasBody || get("metadata") != nil || get("items") != nil || len(root.Content) == 2):
		p.refuseField(root, "kind", "is missing; a manifest needs both apiVersion and kind, so check their spelling")
	case kind != nil && (hasBody || get("metadata") != nil || get("items") != nil):
		p.refuseField(root, "apiVersion", "is missing; a manifest needs both apiVersion and kind, so check their spelling")
	case get("metadata", "name") != nil && (len(root.Content) == 2 || slices.ContainsFunc(bodies, func(name string) bool { return get(name) != nil })):
		p.refuse(root.Line, "this looks like a manifest without apiVersion and kind; add them, or exclude the file")
	case root.Kind == yamlnode.SequenceNode:
		if key, _ := entry(element(root, 0), "apiVersion"); key != nil {
			p.Warnings = append(p.Warnings, object.Problem{File: p.Path, Line: root.Line,
				Message: "a top-level list is skipped; to apply its objects, separate them with --- or put them under the items of a kind: List"})
		}
		return false, "a top-level list, not a manifest"
	case root.Kind == yamlnode.ScalarNode && strings.HasPrefix(root.Value, "apiVersion"):
		p.refuse(root.Line, "this manifest is cut short, or lacks a space after each colon")
	default:
		return false, "not a manifest: it lacks apiVersion or kind"
	}
	return false, ""
}
