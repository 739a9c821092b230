package sops

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// format is sops' name for how a file is laid out.
type format string

const (
	yamlFormat   format = "yaml"
	jsonFormat   format = "json"
	dotenvFormat format = "dotenv"
	iniFormat    format = "ini"
	binaryFormat format = "binary" // any content, encrypted as the one value of a JSON object
)

const marker = "ENC[AES256_GCM,data:"

var (
	ciphertext = regexp.MustCompile(`(?m)(^[^#\n]*[:=-]|"mac":)\s*["']?ENC\[AES256_GCM,data:[A-Za-z0-9+/=]*,iv:`)
	section    = regexp.MustCompile(`(?m)^(sops:|sops_mac=|\[sops\])|"sops"\s*:\s*\{`)

	yamlSign   = regexp.MustCompile(`(?m)^sops:`)
	iniSign    = regexp.MustCompile(`(?m)^\[sops\]`)
	dotenvSign = regexp.MustCompile(`(?m)^sops_mac=`)
	// notDotenv matches a line that is no variable, comment or blank.
	notDotenv = regexp.MustCompile(`(?m)^[^#=\n][^=\n]*$`)
	// lastINISection matches a sops section that nothing but its own settings follows.
	lastINISection = regexp.MustCompile(`(?m)^\[sops\]\n(\w+ *= *("""[^"]*"""|.*)\n*)+\z`)
)

// Encrypted reports whether a file holds a value that SOPS encrypted.
func Encrypted(content []byte) bool {
	return bytes.Contains(content, []byte(marker)) && ciphertext.Match(content)
}

// Written reports whether a whole file is one that SOPS wrote. A manual or a script that quotes one is not.
func Written(content []byte) bool {
	if !Encrypted(content) {
		return false
	}
	switch formatOf("", content) {
	case dotenvFormat:
		return !notDotenv.Match(content)
	case iniFormat:
		return lastINISection.Match(content)
	}
	var document struct{ Sops struct{ Mac string } }
	return yaml.Unmarshal(content, &document) == nil && strings.HasPrefix(document.Sops.Mac, marker)
}

// Binary reports whether SOPS encrypted a file as one value, so that not even its keys can be read.
func Binary(name string, content []byte) bool {
	return section.Match(content) && formatOf(name, content) == binaryFormat
}

// Settings reports whether an encrypted file is a dotenv or an INI file.
func Settings(name string, content []byte) bool {
	layout := formatOf(name, content)
	return layout == dotenvFormat || layout == iniFormat
}

// formatOf goes by the content, since a file is often renamed after it was encrypted.
func formatOf(name string, content []byte) format {
	namedJSON := strings.EqualFold(path.Ext(name), ".json")
	var members map[string]json.RawMessage
	switch {
	case json.Unmarshal(content, &members) == nil:
		// JSON whose one key is "data" looks the same as a binary file, so the name decides.
		if len(members) == 2 && bytes.HasPrefix(members["data"], []byte(`"`)) && !namedJSON {
			return binaryFormat
		}
		return jsonFormat
	case yamlSign.Match(content):
		return yamlFormat
	case iniSign.Match(content):
		return iniFormat
	case dotenvSign.Match(content):
		return dotenvFormat
	case namedJSON:
		return jsonFormat
	}
	return yamlFormat
}
