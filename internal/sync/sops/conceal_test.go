package sops

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

const sealed = "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]"

// concealerCases gives the refusal of each file, or nil.
var concealerCases = map[string]error{
	"apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  a: " + sealed + "\nsops:\n  mac: " + sealed + "\n":                       nil,
	"a:\n- ENC[AES256_GCM,data:,iv:,tag:,type:comment]\n- &n ENC[AES256_GCM,data:,iv:,tag:,type:int]\nb: *n\nsops: {}\n---\nc: " + sealed: nil,

	`{"kind": "` + sealed + `", "apiVersion": "v1", "sops": {}}`: ErrOpaque,
	"hunter2: " + sealed:    errNoSection,
	"a: *hunter2\nsops: {}": errMalformed, // the parser's own error names the alias
}

func TestConcealerRefusals(t *testing.T) {
	for content, want := range concealerCases {
		if _, err := NewConcealer().Open(t.Context(), "f.yaml", []byte(content)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", content, err, want)
		}
	}
}

// FuzzConcealer checks that a file is refused in one of three fixed sentences, which so quote none of
// it, or else gives the same YAML each time, without its sops section or an encrypted value.
func FuzzConcealer(f *testing.F) {
	for content := range concealerCases {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		plain, err := NewConcealer().Open(t.Context(), "f.yaml", content)
		if err != nil {
			if fixed := []string{ErrOpaque.Error(), errNoSection.Error(), errMalformed.Error()}; plain != nil || !slices.Contains(fixed, err.Error()) {
				t.Fatalf("got %q, with the refusal %q", plain, err)
			}
			return
		}
		if again, _ := NewConcealer().Open(t.Context(), "f.yaml", content); !bytes.Equal(plain, again) {
			t.Errorf("got %q, then %q", plain, again)
		}
		for decoder := yaml.NewDecoder(bytes.NewReader(plain)); ; {
			var document yaml.Node
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				t.Fatalf("%v in %q", err, plain)
			}
			if member(document.Content[0], "sops") != nil || holdsCiphertext(&document) {
				t.Fatalf("not concealed: %q", plain)
			}
		}
	})
}

func holdsCiphertext(node *yaml.Node) bool {
	for _, child := range node.Content {
		if holdsCiphertext(child) {
			return true
		}
	}
	return isEncrypted(node) && value.MatchString(node.Value)
}
