package manifest

import "testing"

func TestLocate(t *testing.T) {
	const content = `kind: Secret
stringData:
  log.level: a
---
# a comment
kind: Service
spec:
  ports:
  - &web
    port: 80
    name: tcp
  - port: 80
    protocol: UDP
  - <<: *web
    port: 81
---
kind: List
items:
- kind: A
- kind: B
  spec: {}
`
	for _, tt := range []struct {
		object int
		field  string
		want   int
	}{
		{1, "", 1},
		{1, "data[log.level]", 3},
		{6, "spec.ports[1].protocol", 13},
		{6, "spec.ports[port=80,protocol=TCP].name", 11},
		{6, "spec.ports[port=80,protocol=UDP].name", 12},
		{6, "spec.ports[port=81,protocol=TCP].name", 11},
		{6, "spec.ports[7]", 8},
		{6, "metadata.name", 6},
		{20, "spec.replicas", 21},
		{99, "spec", 99},
	} {
		if got := Locator([]byte(content))(tt.object, tt.field); got != tt.want {
			t.Errorf("%s of line %d: got %d, want %d", tt.field, tt.object, got, tt.want)
		}
	}
}
