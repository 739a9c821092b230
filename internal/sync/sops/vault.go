package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	errOtherVault = &Error{"this file names a Vault other than VAULT_ADDR, and sops would send it syncd's token; set VAULT_ADDR if that Vault is yours"}
	errBadSection = &Error{"this file or its sops section can't be read; restore it, and edit it with `sops edit`"}

	// Some of sops' decoders ignore case. In a flat format, a key spells out its whole path.
	addressKey  = regexp.MustCompile(`(?i)vault_address`)
	iniSection  = regexp.MustCompile(`(?is)\[\s*sops\s*\].*`)
	envSection  = regexp.MustCompile(`(?im)^sops_.*\n?`)
	flatSetting = regexp.MustCompile(`^(\w+) *= *(.*)$`)
)

// checkVaults refuses a file whose sops section names any Vault but ours, or can't be told not to.
func checkVaults(layout format, content []byte) error {
	var found addresses
	var err error
	switch layout {
	case yamlFormat:
		err = found.readYAML(content)
	case dotenvFormat:
		err = found.readFlat(bytes.Join(envSection.FindAll(content, -1), nil))
	case iniFormat:
		err = found.readFlat(iniSection.Find(content))
	default: // a binary file is wrapped in JSON
		err = found.readJSON(content)
	}
	if err != nil { // its text may quote the file
		return errBadSection
	}
	for _, address := range found {
		if strings.TrimRight(address, "/") != strings.TrimRight(os.Getenv("VAULT_ADDR"), "/") {
			return errOtherVault
		}
	}
	return nil
}

// addresses are those of the Vaults in a sops section, at any depth, so also in key_groups.
type addresses []string

func (a *addresses) readYAML(content []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document map[string]yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for key, node := range document {
			if !strings.EqualFold(key, "sops") {
				continue
			}
			var section any
			if err := node.Decode(&section); err != nil {
				return err
			}
			a.collect(key, section)
		}
	}
}

func (a *addresses) collect(key string, value any) {
	if addressKey.MatchString(key) {
		*a = append(*a, fmt.Sprint(value))
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			a.collect("", item)
		}
	case map[string]any:
		for key, member := range value {
			a.collect(key, member)
		}
	case map[any]any:
		for key, member := range value {
			a.collect(fmt.Sprint(key), member)
		}
	}
}

// readJSON goes by tokens, since a map would lose the first of a repeated key, and sops may not.
func (a *addresses) readJSON(content []byte) error {
	if !json.Valid(content) { // this also bounds the depth
		return errBadSection
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	var read func(depth int, key string, inSection bool)
	read = func(depth int, key string, inSection bool) {
		inSection = inSection || depth == 1 && strings.EqualFold(key, "sops")
		token, _ := decoder.Token() // valid text gives no error
		if inSection && addressKey.MatchString(key) {
			*a = append(*a, fmt.Sprint(token))
		}
		if opening, nested := token.(json.Delim); nested {
			for decoder.More() {
				var member json.Token
				if opening == '{' {
					member, _ = decoder.Token()
				}
				read(depth+1, fmt.Sprint(member), inSection)
			}
			_, _ = decoder.Token()
		}
	}
	read(0, "", false)
	return nil
}

// readFlat takes an address only as sops writes it. INI has other ways to quote and assign, but none to escape a key.
func (a *addresses) readFlat(section []byte) error {
	for line := range strings.Lines(string(section)) {
		switch setting := flatSetting.FindStringSubmatch(strings.TrimSpace(line)); {
		case setting == nil && addressKey.MatchString(line):
			return errBadSection
		case setting != nil:
			a.collect(setting[1], setting[2])
		}
	}
	return nil
}
