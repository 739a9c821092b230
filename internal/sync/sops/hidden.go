package sops

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// VaryHidden is Vary for a text that comes from no file. It changes the text if it is one of the hidden ones, and otherwise
// those of them that it holds: as values if it is JSON, or else as parts.
func (v Variation) VaryHidden(text string, hidden []string) (varied string, values Values) {
	c := change{variation: v}
	varied = c.hiddenText(text, hidden)
	if len(c.values) == 0 {
		return text, nil
	}
	return varied, c.values
}

func (c *change) hiddenText(text string, hidden []string) string {
	if slices.Contains(hidden, text) {
		return c.allOf(text)
	}
	if strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text)) {
		var value any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is valid
		changed, _ := json.Marshal(c.hiddenValue(value, hidden))
		return string(changed)
	}
	for _, part := range hidden {
		if len(part) >= shortestPart && strings.Contains(text, part) {
			text = strings.ReplaceAll(text, part, c.text(part))
		}
	}
	return text
}

func (c *change) hiddenValue(value any, hidden []string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = c.hiddenValue(member, hidden)
		}
	case []any:
		for i, item := range value {
			value[i] = c.hiddenValue(item, hidden)
		}
	case string:
		return c.hiddenText(value, hidden)
	case json.Number:
		other := c.hiddenText(string(value), hidden)
		if json.Valid([]byte(other)) {
			return json.Number(other)
		}
		return other
	case bool:
		return c.hiddenText(strconv.FormatBool(value), hidden) == "true"
	}
	return value
}

// allOf changes a whole text. One that holds a YAML map keeps its keys, so that it can still be used as values or as a patch.
func (c *change) allOf(text string) string {
	if text == "true" || text == "false" { // it may be read as a boolean, or as text
		if c.variation == OtherBooleans {
			c.values = append(c.values, text)
			return strconv.FormatBool(text == "false")
		}
		return text
	}
	other := c.text(text)
	before := len(c.values)
	open, ok := documents([]byte(text))
	if !ok || len(open) == 0 || open[0].Kind != yaml.MappingNode {
		return other
	}
	withKeys := c.structured([]byte(text), open, nil)
	if len(c.values) == before {
		return other
	}
	return string(bytes.TrimSuffix(withKeys, []byte("\n")))
}
