package render

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file reads and writes objects as Kustomize does, without the steps that change nothing in a simple document.
// Kustomize copies a document once for each of its levels to expand anchors, and makes JSON by way of YAML text.
// That is two thirds of its time on a large CRD. FuzzSimpleResources compares the two.

// readResources is Kustomize's reading of a file.
func readResources(text []byte) ([]*resource.Resource, error) {
	resources, ok := readSimple(text)
	if ok {
		return resources, nil
	}
	return provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
}

// readSimple is false for a file that has a List, a fault, or a document that is not simple.
func readSimple(text []byte) (resources []*resource.Resource, ok bool) {
	nodes, err := (&kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true, DisableUnwrapping: true}).Read()
	if err != nil {
		return nil, false
	}
	for _, node := range nodes {
		if !isSimple(node.YNode(), false) || strings.HasSuffix(node.GetKind(), "List") {
			return nil, false
		}
		if hasEmptyItem, _ := node.HasNilEntryInList(); hasEmptyItem {
			return nil, false
		}
	}
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	factory.IncludeLocalConfigs = true
	resources, err = factory.ResourcesFromRNodes(nodes)
	return resources, err == nil
}

// isSimple reports whether a node has no anchor or merge, and nothing that changes when it is written and read again.
func isSimple(node *kyaml.Node, inFlow bool) bool {
	switch {
	case node.Anchor != "", node.Kind == kyaml.AliasNode, node.Value == "<<":
		return false
	case node.Style&(kyaml.TaggedStyle|kyaml.FoldedStyle) != 0: // a folded text may gain blank lines
		return false
	case inFlow && node.Tag == kyaml.NodeTagNull && node.Value == "": // {a: } becomes {a: ''}
		return false
	case inFlow && node.Tag == "!!timestamp": // it is quoted, and so stays as it was typed
		return false
	case strings.Contains(node.Value, "\n") && strings.TrimSpace(node.Value[:1]) == "": // the first blank line is lost
		return false
	}
	for i := 0; node.Kind == kyaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].ShortTag() != kyaml.NodeTagString {
			return false
		}
	}
	inFlow = inFlow || node.Style&kyaml.FlowStyle != 0
	return !slices.ContainsFunc(node.Content, func(child *kyaml.Node) bool { return !isSimple(child, inFlow) })
}

// resourceJSON is Kustomize's JSON of an object that no transformer has changed.
func resourceJSON(o *resource.Resource) ([]byte, error) {
	if !isSimple(o.YNode(), false) {
		return o.MarshalJSON()
	}
	var members map[string]any
	err := o.YNode().Decode(&members)
	if err != nil {
		return nil, err
	}
	return json.Marshal(members)
}
