package ingress

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	networkingv1 "k8s.io/api/networking/v1"
)

// FuzzRoutes checks that the first of Caddy's patterns to match a request is that of the path which
// Kubernetes chooses: an exact one, or else the longest prefix of whole elements.
func FuzzRoutes(f *testing.F) {
	f.Add("a", "a/b/", "a/b", "a/b/c")
	f.Add("", "a.c", "a*", "abc")
	f.Add("{a}", "(a", "a/", "a/")
	f.Fuzz(func(t *testing.T, first, second, exact, request string) {
		paths := []string{"/" + first, "/" + second, "/" + exact}
		if request = "/" + request; !utf8.ValidString(strings.Join(paths, "")) {
			return
		}
		ingress := ingressOf(t, "a", rules("Prefix", "/"))
		rule, want, longest := ingress.Spec.Rules[0].HTTP, -1, -1
		rule.Paths = slices.Repeat(rule.Paths, len(paths))
		rule.Paths[2].PathType = new(networkingv1.PathTypeExact)
		for i, path := range paths {
			rule.Paths[i].Path = path
			prefix := strings.TrimRight(path, "/")
			if i == 2 && path == request || i < 2 && strings.HasPrefix(request+"/", prefix+"/") && len(prefix) > longest {
				want, longest = i, len(prefix)
			}
		}
		got := -1
		for _, r := range Read(snapshotOf(t, ingress), false).routes {
			matcher, _ := Caddy{}.route(r, "", false)["match"].([]node)[0]["path_regexp"].(node)
			pattern, _ := matcher["pattern"].(string)
			if got < 0 && regexp.MustCompile(pattern).MatchString(request) {
				got = int(r.field[len(r.field)-2] - '0')
			}
		}
		if got != want && utf8.ValidString(request) {
			t.Errorf("the request goes to path %d, want %d", got, want)
		}
	})
}
