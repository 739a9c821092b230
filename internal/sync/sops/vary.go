package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Variation is a way to change the values of a decrypted file. Whatever comes out
// differently when the changed file is used in its place was made from those values.
type Variation int

const (
	// OtherText changes each letter and digit of texts and numbers.
	OtherText Variation = iota
	// OtherBooleans negates. It is a variation of its own, since a boolean often turns whole objects on or off.
	OtherBooleans
)

// Vary takes a file as committed and as decrypted. It returns the decrypted file with the values
// that were encrypted changed, and those values as they were. Keys, comments, values that were
// committed in the clear, and a manifest's apiVersion, kind, name and namespace are not among them.
func (v Variation) Vary(name string, encrypted, plain []byte) (varied []byte, values Values) {
	c := change{variation: v}
	switch layout := formatOf(name, encrypted); layout {
	case dotenvFormat, iniFormat:
		varied = c.settings(plain, encryptedSettings(encrypted))
	case binaryFormat:
		varied = c.whole(plain)
	default:
		sealed, _ := documents(encrypted) // without them, every value counts as encrypted
		if open, ok := documents(plain); ok {
			varied = c.structured(plain, open, sealed)
		} else {
			varied = c.whole(plain)
		}
	}
	if len(c.values) == 0 {
		return plain, nil
	}
	return varied, c.values
}

// OtherTextFor is OtherText for one value that comes from no file.
func OtherTextFor(value string) (string, Values) {
	c := change{variation: OtherText}
	return c.text(value), c.values
}

// change is one call of Vary.
type change struct {
	variation Variation
	values    Values
}

// text notes a value, and returns what stands for it.
func (c *change) text(value string) string {
	if c.variation != OtherText || strings.TrimSpace(value) == "" {
		return value
	}
	c.values = append(c.values, partsOf(value)...)
	other := strings.Map(func(r rune) rune {
		switch {
		case r == 'z', r == 'Z':
			return r - 25
		case r == '9': // never 0, which would start an octal number
			return '1'
		case 'a' <= r && r < 'z', 'A' <= r && r < 'Z', '0' <= r && r < '9':
			return r + 1
		}
		return r
	}, value)
	if other == value {
		return "x" + value
	}
	return other
}

// whole changes a file that was encrypted as one value. It keeps the keys of YAML, JSON or variables, which a chart may look up.
func (c *change) whole(plain []byte) []byte {
	other := []byte(c.text(string(plain)))
	before := len(c.values)
	var withKeys []byte
	if open, ok := documents(plain); ok && len(open) > 0 && open[0].Kind == yaml.MappingNode {
		withKeys = c.structured(plain, open, nil)
	} else if !notDotenv.Match(plain) {
		withKeys = c.settings(plain, nil)
	}
	if len(c.values) > before {
		return withKeys
	}
	return other
}

// documents returns the top node of each YAML document, or of JSON.
func documents(content []byte) (roots []*yaml.Node, ok bool) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return roots, errors.Is(err, io.EOF)
		}
		roots = append(roots, document.Content[0])
	}
}

func (c *change) structured(plain []byte, open, sealed []*yaml.Node) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for i, root := range open {
		var identity []*yaml.Node
		if apiVersion, kind := member(root, "apiVersion"), member(root, "kind"); apiVersion != nil && kind != nil {
			metadata := member(root, "metadata")
			identity = []*yaml.Node{apiVersion, kind, member(metadata, "name"), member(metadata, "namespace")}
		}
		c.node(root, counterpart(sealed, open, i), identity)
		_ = encoder.Encode(root) // a variation that can't be read is one that tells nothing
	}
	var value any
	if json.Valid(plain) && open[0].Decode(&value) == nil {
		text, _ := json.Marshal(value) // as above
		return text
	}
	return out.Bytes()
}

// node changes the scalars below open that are ciphertext below sealed. Where sealed is nil, it changes all.
func (c *change) node(open, sealed *yaml.Node, identity []*yaml.Node) {
	switch {
	case open.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(open.Content, 2) {
			c.node(pair[1], member(sealed, pair[0].Value), identity)
		}
	case open.Kind == yaml.SequenceNode:
		var items []*yaml.Node
		if sealed != nil {
			items = slices.DeleteFunc(slices.Clone(sealed.Content), isEncryptedComment)
		}
		for i, item := range open.Content {
			c.node(item, counterpart(items, open.Content, i), identity)
		}
	case open.Kind != yaml.ScalarNode, open.Tag == "!!null", sealed != nil && !isEncrypted(sealed), slices.Contains(identity, open):
	case open.Tag == "!!bool":
		if truth := strings.EqualFold(open.Value, "true"); c.variation == OtherBooleans {
			c.values, open.Value = append(c.values, strconv.FormatBool(truth)), strconv.FormatBool(!truth)
		}
	case open.Tag == "!!str":
		open.SetString(c.text(open.Value))
		open.Style = yaml.DoubleQuotedStyle // or Helm would read y, which x becomes, as a boolean
	default: // a number or a time, which the change may make into text
		open.Value, open.Tag = c.text(open.Value), ""
	}
}

// counterpart returns nil if two lists don't pair up.
func counterpart(sealed, open []*yaml.Node, i int) *yaml.Node {
	if len(sealed) != len(open) {
		return nil
	}
	return sealed[i]
}

// settingKey names a setting of a dotenv or INI file.
type settingKey struct{ section, name string }

var setting = regexp.MustCompile(`^([^=]*?)\s*=\s*(.*)`)

// eachLine calls visit with each line of a dotenv or INI file, cut before its value. A comment, a
// heading or a blank line has none, and a later line of an INI value in triple quotes is all value.
func eachLine(content []byte, visit func(key settingKey, start, value string)) {
	var key settingKey
	quoted := false
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSuffix(line, "\n")
		switch match := setting.FindStringSubmatch(line); {
		case quoted:
			quoted = !strings.HasSuffix(line, `"""`)
			visit(key, "", line)
		case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]"):
			key.section = line
			visit(key, line, "")
		case match == nil, strings.HasPrefix(line, "#"), strings.HasPrefix(line, ";"):
			visit(key, line, "")
		default:
			key.name, quoted = match[1], strings.HasPrefix(match[2], `"""`) && strings.Count(match[2], `"""`) == 1
			visit(key, strings.TrimSuffix(line, match[2]), match[2])
		}
	}
}

// encryptedSettings says of each setting whether it is ciphertext.
func encryptedSettings(encrypted []byte) map[settingKey]bool {
	keys := map[settingKey]bool{}
	eachLine(encrypted, func(key settingKey, _, value string) { keys[key] = keys[key] || strings.HasPrefix(value, marker) })
	return keys
}

// settings changes each value but those that are known to have been committed in the clear.
func (c *change) settings(plain []byte, encrypted map[settingKey]bool) []byte {
	var out bytes.Buffer
	eachLine(plain, func(key settingKey, start, value string) {
		if sealed, known := encrypted[key]; sealed || !known {
			value = c.text(value)
		}
		out.WriteString(start + value + "\n")
	})
	return out.Bytes()
}
