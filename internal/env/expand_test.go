package env

import (
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// FuzzExpand checks $(NAME) against the rule as a regular expression, and that whatever takes in a Secret is marked as one.
func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"$(A)$$(A)$$$(S)", "$(NOPE$(A))${A}$é", "$(A$$ $(", "$()$"} {
		f.Add(seed)
	}
	rule, values := regexp.MustCompile(`\$\$|\$\([^)]*\)`), data{"$$": "$", "$(A)": "$(S)", "$(S)": "hunter2"}
	config := store{configMapData: data{"A": "$(S)"}, secretData: data{"S": "hunter2"}}
	pod := podOf(f, "containers: [{name: c, envFrom: [{configMapRef: {name: cm}}, {secretRef: {name: s}}]}]")
	f.Fuzz(func(t *testing.T, text string) {
		secret := false
		want := rule.ReplaceAllStringFunc(text, func(reference string) string {
			if value, ok := values[reference]; ok {
				secret = secret || reference == "$(S)"
				return value
			}
			return reference
		})
		container := corev1.Container{EnvFrom: pod.Spec.Containers[0].EnvFrom, Args: []string{text}}
		if got := resolve(pod, &container, config).Args[0]; got.Value != want || got.Secret != secret {
			t.Errorf("%q: got %+v, want %q, secret %v", text, got, want, secret)
		}
	})
}
