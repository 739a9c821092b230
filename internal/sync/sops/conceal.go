package sops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"syncd/internal/app"
)

// ErrOpaque is a Concealer's answer for a manifest of which even the kind is encrypted.
var ErrOpaque = errors.New("its kind or name is encrypted, so its objects are left out of the plan; encrypt only data and stringData, with encrypted_regex")

// ErrOpaqueFile is the warning for a Binary file that is needed as YAML. A Concealer gives one placeholder for the whole of it.
var ErrOpaqueFile = errors.New("it is encrypted as a whole, so what it holds is left out of the plan; encrypt it with --input-type yaml --output-type yaml")

var errMalformed = &Error{"this encrypted file is not valid YAML or JSON; restore it, and edit it with `sops edit`"}

var (
	jsonName = regexp.MustCompile(`(?i)(\.|dockerconfig)json(\.\w+)?$`)
	value    = regexp.MustCompile(`ENC\[AES256_GCM,data:[^\]]*type:(\w+)\]`)
	flatPart = regexp.MustCompile(`(?m)^sops_.*\n?|(?s)\n\[sops\].*`)
)

// Concealer stands in for Program where there is no key. Each encrypted value
// becomes a placeholder that changes when its ciphertext does.
type Concealer struct {
	mu     sync.Mutex
	opened map[string][sha256.Size]byte
}

// Opened returns a hash of each file that was opened, as it last was.
func (c *Concealer) Opened() map[string][sha256.Size]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.opened)
}

// NewConcealer returns a Concealer that has opened nothing.
func NewConcealer() *Concealer { return &Concealer{opened: map[string][sha256.Size]byte{}} }

// Placeholder matches what a Concealer puts for a value. It passes for a name, and for base64.
var Placeholder = app.EncryptedValue

// MayBePlaceholder reports whether a value of a manifest may be a Concealer's, or stand for an unknown one. That of a number is 1, and that of a boolean is true.
func MayBePlaceholder(value any) bool {
	text := fmt.Sprint(value)
	decoded, _ := base64.StdEncoding.DecodeString(text) // a chart may have encoded it
	return text == "1" || text == "true" || app.Placeholder.MatchString(text) || app.Placeholder.Match(decoded)
}

// Open returns the file without its sops section, and with a placeholder for each encrypted value.
func (c *Concealer) Open(_ context.Context, name string, content []byte) ([]byte, error) {
	c.mu.Lock()
	c.opened[name] = sha256.Sum256(content)
	c.mu.Unlock()
	switch layout := formatOf(name, content); {
	case !section.Match(content):
		return nil, errNoSection
	case layout == binaryFormat && jsonName.MatchString(name):
		return []byte(asJSON(string(value.Find(content)))), nil
	case layout == binaryFormat: // it may be read as a list of variables
		return []byte("ENCRYPTED=" + placeholder(string(value.Find(content)))), nil
	case layout == dotenvFormat, layout == iniFormat:
		return value.ReplaceAllFunc(flatPart.ReplaceAll(content, nil), func(v []byte) []byte { return []byte(placeholder(string(v))) }), nil
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return out.Bytes(), nil
		} else if err != nil {
			return nil, errMalformed
		}
		root := document.Content[0]
		if at := index(root, "sops"); at >= 0 {
			root.Content = slices.Delete(root.Content, at, at+2)
		}
		if kind := member(root, "kind"); kind != nil && member(root, "apiVersion") != nil {
			if name := member(member(root, "metadata"), "name"); isEncrypted(kind) || name != nil && isEncrypted(name) {
				return nil, ErrOpaque
			}
			// Some types of Secret must hold JSON, and data must be base64.
			if kind.Value == "Secret" {
				conceal(member(root, "data"), func(v string) string { return base64.StdEncoding.EncodeToString([]byte(asJSON(v))) })
				conceal(member(root, "stringData"), asJSON)
			}
		}
		conceal(root, placeholder)
		if err := encoder.Encode(root); err != nil {
			return nil, err
		}
	}
}

func placeholder(ciphertext string) string {
	return fmt.Sprintf("encrypted%x", sha256.Sum256([]byte(ciphertext)))[:20]
}

func asJSON(ciphertext string) string { return fmt.Sprintf("{%q:true}", placeholder(ciphertext)) }

func isEncrypted(node *yaml.Node) bool { return strings.HasPrefix(node.Value, marker) }

// isEncryptedComment tells a comment in a list, which is encrypted as an element.
func isEncryptedComment(node *yaml.Node) bool {
	return isEncrypted(node) && strings.HasSuffix(node.Value, "type:comment]")
}

func conceal(node *yaml.Node, text func(ciphertext string) string) {
	if node == nil {
		return
	}
	node.Content = slices.DeleteFunc(node.Content, func(n *yaml.Node) bool {
		return node.Kind == yaml.SequenceNode && isEncryptedComment(n)
	})
	for _, child := range node.Content {
		conceal(child, text)
	}
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	if match := value.FindStringSubmatch(node.Value); match != nil && isEncrypted(node) {
		switch match[1] {
		case "int", "float":
			*node = yaml.Node{Kind: yaml.ScalarNode, Anchor: node.Anchor, Value: "1"}
		case "bool":
			*node = yaml.Node{Kind: yaml.ScalarNode, Anchor: node.Anchor, Value: "true"}
		default:
			node.SetString(text(node.Value))
		}
	}
}

func index(mapping *yaml.Node, name string) int {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

func member(mapping *yaml.Node, name string) *yaml.Node {
	if at := index(mapping, name); at >= 0 {
		return mapping.Content[at+1]
	}
	return nil
}
