package sops

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"go.yaml.in/yaml/v3"
)

const sealed = "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]"

// FuzzConcealer checks that a file is refused in words that quote none of it, or
// else gives the same YAML each time, without its sops section or an encrypted value.
func FuzzConcealer(f *testing.F) {
	for _, seed := range []string{
		"apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  a: " + sealed + "\nsops:\n  mac: " + sealed + "\n",
		"a:\n- ENC[AES256_GCM,data:,iv:,tag:,type:comment]\n- &n ENC[AES256_GCM,data:,iv:,tag:,type:int]\nb: *n\nsops: {}\n---\nc: " + sealed,
		`{"kind": "` + sealed + `", "apiVersion": "v1", "sops": {}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		plain, err := NewConcealer().Open(t.Context(), "f.yaml", content)
		if _, refused := errors.AsType[*Error](err); refused || errors.Is(err, ErrOpaque) {
			return
		} else if err != nil {
			t.Fatalf("a fault of the file is taken for a failure to read it: %v", err)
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
