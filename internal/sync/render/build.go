package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// build is one rendering under way.
type build struct {
	*rendering
	ctx  context.Context
	tree *source.Tree
	open sops.Opener
	root string // the source's path

	refusal error    // the first one that was handed to a library
	locked  bool     // a file could not be decrypted
	secrets [][]byte // the files read that hold secret values
}

// read returns a file, decrypted if need be.
func (b *build) read(name string) ([]byte, error) {
	content, err := b.tree.Read(name)
	if err != nil {
		return nil, err
	}
	encrypted := sops.Encrypted(content)
	if encrypted {
		content, err = b.open(b.ctx, name, content)
		if errors.Is(err, sops.ErrOpaque) {
			b.warn(name, err.Error())
			return nil, nil
		} else if locked, ok := errors.AsType[*sops.Error](err); ok {
			b.locked = true
			return nil, b.stop(b.refuse(name, 0, locked.Reason))
		}
	}
	if encrypted || secretSign.Match(content) || strings.HasSuffix(name, ".env") {
		b.secrets = append(b.secrets, content)
	}
	return content, err
}

// stop keeps a refusal that is about to pass through a library.
func (b *build) stop(refusal error) error {
	b.refusal = cmp.Or(b.refusal, refusal)
	return refusal
}

func (b *build) refuse(file string, line int, reason string) error {
	return &source.ContentError{Path: cmp.Or(file, "."), Line: line, Reason: reason}
}

func (b *build) warn(file, warning string) {
	b.Warnings[file] = warning
	b.files[file] += ""
}

var (
	secretSign = regexp.MustCompile(`(?m)^kind: *"?Secret"?\s*$|"kind": *"Secret"`)
	// lineValue matches what follows a line's dash, key or equals sign.
	lineValue = regexp.MustCompile(`^[\s-]*(?:"?([\w.-]+)"? *(?:: +|=|:$))?["']?(.*?)["']?,?\s*$`)
	fileName  = regexp.MustCompile(`^\.\.?/|\.(ya?ml|json|env)$`)
	// objectDump is how both libraries quote a whole document.
	objectDump = regexp.MustCompile(`(?s)(\{map\[|map\[string\]|&\{|in object |\{"|\[patch: |patch ".*\\n|\n(apiVersion|kind): ).*`)
)

// minSecret is the length from which a value is worth hiding; shorter ones would garble the message.
const minSecret = 4

// scrub makes a library's message one line that quotes no document, and no value of a file that holds secrets.
func (b *build) scrub(message string) string {
	message = objectDump.ReplaceAllString(message, "…")
	var values []string
	for _, content := range b.secrets {
		for line := range bytes.Lines(content) {
			match := lineValue.FindStringSubmatch(strings.TrimRight(string(line), "\r\n"))
			if match != nil && len(match[2]) >= minSecret && !slices.Contains([]string{"apiVersion", "kind", "name", "namespace", "path"}, match[1]) {
				if !fileName.MatchString(match[2]) {
					values = append(values, match[2])
				}
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		message = strings.ReplaceAll(message, value, object.Hidden)
	}
	return strings.Join(strings.Fields(message), " ")
}
