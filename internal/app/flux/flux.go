// Package flux turns Flux's pointers into apps. It does no I/O.
//
// Each kind's spec is a struct that lists every field of its API versions. A field is acted on, or has the type
// tuning, or is refused or named by the code beside the struct. A field that no struct lists is named too.
package flux

import (
	"encoding/json"
	"fmt"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
)

// Resolve returns what a pointer asks for. The Rules are filled in as far as they can be, also if there are Problems.
func Resolve(pointer *app.Declaration, tree app.Tree) app.Spec {
	r := &resolver{pointer: pointer, tree: tree}
	r.Rules.NoWaves = true
	if pointer.Key.Is(app.HelmRelease) {
		r.release()
	} else {
		r.kustomization()
	}
	if r.Recipe.Concealed {
		r.excuseUnknown()
	}
	r.Recipe.Hidden = object.LongestFirst(r.Recipe.Hidden)
	for _, problems := range []object.Problems{r.Problems, r.NotActedOn, r.Warnings} {
		for i := range problems {
			problems[i].Message = object.HideValues(problems[i].Message, r.Recipe.Hidden)
		}
	}
	return r.Spec
}

// excuseUnknown keeps a plan from refusing an app, or fetching from a made-up address, because of a placeholder.
func (r *resolver) excuseUnknown() {
	var where any
	if k := r.Recipe.Kustomization; k != nil {
		where = []any{k.Source, k.Path, k.Components}
	} else {
		where = []any{r.Recipe.Release.Chart, r.Recipe.Release.Name}
	}
	text, _ := json.Marshal(where) // it is plain data
	count := len(r.Problems)
	r.Problems = slices.DeleteFunc(r.Problems, func(p object.Problem) bool { return app.Placeholder.MatchString(p.Message) })
	if len(r.Problems) < count || app.Placeholder.Match(text) {
		r.Rules.Skipped = "a value that says what it reads is unknown to a plan"
		r.warn(field("spec"), "is left out, since %s", r.Rules.Skipped)
	}
}

// NotActedOn says why syncd passes over an object of a delivery kind that is no pointer, or is empty if it reads such objects.
func NotActedOn(declared *app.Declaration) string {
	switch kind := declared.Key.GroupKind(); {
	case slices.Contains([]object.GroupKind{gitRepository, ociRepository, helmRepository, helmChart, artifactGenerator}, kind):
		return ""
	case kind == bucket:
		return "syncd does not read buckets; publish the files to git or as an OCI artifact"
	case kind == externalArtifact:
		return "syncd reads only the ExternalArtifacts that an ArtifactGenerator makes"
	case kind.Group == "image.toolkit.fluxcd.io":
		return "syncd does not scan registries or write to git; update images with another tool"
	case kind.Group == "fluxcd.controlplane.io":
		return "syncd does not expand the Flux Operator's ResourceSets; commit the objects that they make"
	case kind.Kind == "Receiver":
		return "syncd does not serve Flux's receivers; point the webhook at syncd's own"
	case kind.Group == "notification.toolkit.fluxcd.io":
		return "syncd does not send Flux's alerts; set up notifications in its configuration"
	}
	return "syncd does not know this kind of Flux's"
}

// StillActive says how to stop Flux from acting on a pointer that a cluster has, or is empty if it doesn't act on it.
func StillActive(live *app.Declaration) (remedy string) {
	var twin struct{ Spec struct{ Suspend bool } }
	_ = json.Unmarshal(live.JSON, &twin) // one that can't be read counts as active
	if twin.Spec.Suspend {
		return ""
	}
	kind := "kustomization"
	if live.Key.Is(app.HelmRelease) {
		kind = "helmrelease"
	}
	return fmt.Sprintf("run `flux suspend %s %s -n %s`", kind, live.Key.Name, live.Key.Namespace)
}

// resolver fills in the Spec of one pointer.
type resolver struct {
	app.Spec
	pointer *app.Declaration
	tree    app.Tree
	sources int // how many it has read, which ends a cycle among them
	// foundSelf says that one of them is the source itself. A source that wasn't found has the same zero Origin.
	foundSelf bool
}

// place is a field of the pointer, or of a declaration that it reads.
type place struct {
	of    object.Key // zero for the pointer
	field string
}

func field(name string) place { return place{field: name} }

// at returns a field below the place.
func (p place) at(format string, args ...any) place {
	return place{p.of, p.field + "." + fmt.Sprintf(format, args...)}
}

func (p place) addTo(problems *object.Problems, message string) {
	problem := object.Problem{Field: p.field, Message: message}
	if p.of != (object.Key{}) {
		problem.Object = p.of.String()
	}
	if !slices.Contains(*problems, problem) {
		*problems = append(*problems, problem)
	}
}

func (r *resolver) refuse(at place, format string, args ...any) {
	at.addTo(&r.Problems, fmt.Sprintf(format, args...))
}

// notActedOn names a field that syncd passes over.
func (r *resolver) notActedOn(at place, message string) { at.addTo(&r.NotActedOn, message) }

func (r *resolver) warn(at place, format string, args ...any) {
	at.addTo(&r.Warnings, fmt.Sprintf(format, args...))
}

// oneOf refuses a value that is set and is not among the choices.
func (r *resolver) oneOf(at place, value string, choices ...string) {
	if value != "" && !slices.Contains(choices, value) {
		r.refuse(at, "%q is not one of %q", value, choices)
	}
}
