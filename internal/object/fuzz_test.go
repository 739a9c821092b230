package object

import (
	"bytes"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

// FuzzFromTree checks the decoder against Kubernetes' own, and that a manifest's canonical form is its own.
func FuzzFromTree(f *testing.F) {
	for _, seed := range []string{
		`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"a"},"spec":{"replicas":2,"selector":{"matchLabels":{"a":"b"}},"strategy":{"rollingUpdate":{"maxSurge":"5%"}},"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"c","image":"i","resources":{"limits":{"cpu":0.5,"memory":"1Gi"}}}]}}}}`,
		`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","creationTimestamp":"2025-01-31T12:00:00Z"},"data":{"a":"YQ=="},"stringData":{"b":"c"},"immutable":true}`,
		`{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"},"spec":{"ports":[{"port":80,"targetPort":"http"}]}}`,
		`{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":[1.5,null,{"a":9007199254740993}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var tree Tree
		if json.Unmarshal(text, &tree) != nil {
			return
		}
		ours, problems := FromTree(tree)
		if (ours == nil) == (problems == nil) {
			t.Fatalf("got %v and %v", ours, problems)
		}
		if ours != nil && HasSchema(ours) {
			dropNulls(tree, true, "")
			text, _ = json.Marshal(tree)
			if theirs := New(ours.GetObjectKind().GroupVersionKind()); json.Unmarshal(text, theirs) == nil && !Encode(ours).Same(Encode(theirs)) {
				t.Errorf("got %v, want %v", ours, theirs)
			}
		}
		if m, _, problems := Release("").NewManifest(tree); problems == nil {
			if again, _, problems := Release("").NewManifest(m.Tree()); problems != nil || !bytes.Equal(again.JSON, m.JSON) || !again.Object.Same(Encode(m.Object.Decode())) {
				t.Errorf("%s became %s, %v", m.JSON, again.JSON, problems)
			}
		}
	})
}
