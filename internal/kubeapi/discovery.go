package kubeapi

import (
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"syncd/internal/object"
	"syncd/internal/state"
)

// kindsIn returns the served kinds of the groups that match: the built-in ones,
// those with a CRD, and those that are stored without one.
func kindsIn(live *state.ReadTxn, matches func(group string) bool) []*object.Kind {
	kinds := slices.DeleteFunc(slices.Concat(object.Kinds(), reviewKinds), func(kind *object.Kind) bool { return !matches(kind.Group) })
	for crd := range live.List(object.CRD, "") {
		if _, group, _ := strings.Cut(crd.Key.Name, "."); matches(group) {
			kind := *crd.Defines
			kind.Versions = slices.Clone(kind.Versions) // the store shares its own, and more may be added below
			kinds = append(kinds, &kind)
		}
	}
	for _, stored := range storedKinds(live, matches) {
		i := slices.IndexFunc(kinds, func(kind *object.Kind) bool { return kind.Group == stored.Group && kind.Kind == stored.Kind })
		if i < 0 {
			plural, _ := meta.UnsafeGuessKindToResource(stored)
			kinds = append(kinds, &object.Kind{
				GroupKind: object.GroupKind{Group: stored.Group, Kind: stored.Kind}, Plural: plural.Resource, Namespaced: true, Versions: []string{stored.Version},
			})
		} else if !slices.Contains(kinds[i].Versions, stored.Version) {
			kinds[i].Versions = append(kinds[i].Versions, stored.Version)
		}
	}
	return kinds
}

// storedKinds returns the custom kinds that have an object, or whose declared object is missing.
func storedKinds(live *state.ReadTxn, matches func(group string) bool) []schema.GroupVersionKind {
	found := map[schema.GroupVersionKind]bool{}
	custom := func(group string) bool { return matches(group) && !object.BuiltinGroup(group) }
	for kind := range live.Kinds() {
		if custom(kind.Group) {
			for entry := range live.List(kind, "") {
				found[entry.GroupVersionKind()] = true
			}
		}
	}
	for id := range state.Drifts.Keys(live, "") {
		if key, _ := object.ParseID(id); custom(key.Group) {
			record, _ := state.Records.Get(live, id)
			found[(&unstructured.Unstructured{Object: object.Manifest{JSON: record.Manifest}.Tree()}).GroupVersionKind()] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
}

func kindsOf(live *state.ReadTxn, gv schema.GroupVersion) []*object.Kind {
	kinds := kindsIn(live, func(group string) bool { return group == gv.Group })
	return slices.DeleteFunc(kinds, func(kind *object.Kind) bool { return !slices.Contains(kind.Versions, gv.Version) })
}

func findKind(live *state.ReadTxn, gv schema.GroupVersion, plural string) *object.Kind {
	for _, kind := range kindsOf(live, gv) {
		if kind.Plural == plural {
			return kind
		}
	}
	return nil
}

// groups returns every group with its versions, the preferred one first. The core group's name is empty.
func groups(live *state.ReadTxn) (found []metav1.APIGroup) {
	for _, kind := range kindsIn(live, func(string) bool { return true }) {
		for _, name := range kind.Versions {
			v := metav1.GroupVersionForDiscovery{GroupVersion: schema.GroupVersion{Group: kind.Group, Version: name}.String(), Version: name}
			i := slices.IndexFunc(found, func(group metav1.APIGroup) bool { return group.Name == kind.Group })
			if i < 0 {
				found = append(found, metav1.APIGroup{Name: kind.Group, PreferredVersion: v, Versions: []metav1.GroupVersionForDiscovery{v}})
			} else if !slices.Contains(found[i].Versions, v) {
				found[i].Versions = append(found[i].Versions, v)
			}
		}
	}
	return found
}

// describeAPI serves every path that names no objects.
func (s *server) describeAPI(w http.ResponseWriter, path []string, gv schema.GroupVersion) error {
	live := s.store.Read()
	typeMeta := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	switch whole := strings.Join(path, "/"); {
	case gv.Version != "":
		if resources := resourcesOf(kindsOf(live, gv)); resources != nil {
			return reply(w, http.StatusOK, metav1.APIResourceList{TypeMeta: typeMeta("APIResourceList"), GroupVersion: gv.String(), APIResources: resources})
		}
	case whole == "api":
		return reply(w, http.StatusOK, metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}})
	case path[0] == "apis":
		named := slices.DeleteFunc(groups(live), func(group metav1.APIGroup) bool { return group.Name == "" || len(path) > 1 && group.Name != path[1] })
		if len(path) == 1 {
			return reply(w, http.StatusOK, metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList"), Groups: named})
		} else if len(named) == 1 {
			named[0].TypeMeta = typeMeta("APIGroup")
			return reply(w, http.StatusOK, named[0])
		}
	case path[0] == "openapi" && len(path) > 1:
		return serveOpenAPI(w, live, path[1], path[2:])
	case whole == "version":
		return reply(w, http.StatusOK, version.Info{
			Major: object.KubernetesMajor, Minor: object.KubernetesMinor, GitVersion: "v" + object.KubernetesVersion + "+syncd",
			GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		})
	case whole == "healthz" || whole == "livez" || whole == "readyz":
		_, _ = w.Write([]byte("ok")) // the client may have gone
		return nil
	}
	return errNoSuchResource
}

func resourcesOf(kinds []*object.Kind) (resources []metav1.APIResource) {
	for _, kind := range kinds {
		resource := metav1.APIResource{
			Name: kind.Plural, SingularName: strings.ToLower(kind.Kind), Kind: kind.Kind, Namespaced: kind.Namespaced, ShortNames: kind.Short,
			Verbs: []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
		}
		if slices.Contains(reviewKinds, kind) {
			resource.Verbs = []string{"create"}
		}
		if kind.InAll {
			resource.Categories = []string{"all"}
		}
		resources = append(resources, resource)
		if kind.GroupKind == object.Pod {
			resources = append(resources,
				metav1.APIResource{Name: "pods/exec", Kind: "PodExecOptions", Namespaced: true, Verbs: []string{"create", "get"}},
				metav1.APIResource{Name: "pods/log", Kind: "Pod", Namespaced: true, Verbs: []string{"get"}},
				metav1.APIResource{Name: "pods/portforward", Kind: "PodPortForwardOptions", Namespaced: true, Verbs: []string{"create", "get"}})
		}
		if kind.Scalable {
			resources = append(resources, metav1.APIResource{
				Name: kind.Plural + "/scale", Group: scaleKind.Group, Version: scaleKind.Version, Kind: scaleKind.Kind,
				Namespaced: true, Verbs: []string{"get", "patch", "update"},
			})
		}
	}
	return resources
}
