package app

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
)

// The annotations of a hook. As in Argo CD, its own win over Helm's.
const (
	argoHook         = "argocd.argoproj.io/hook"
	argoDeletePolicy = "argocd.argoproj.io/hook-delete-policy"
	helmHook         = "helm.sh/hook"
	helmDeletePolicy = "helm.sh/hook-delete-policy"
	helmWeight       = "helm.sh/hook-weight"
)

// Occasion is what happens to an app when its hooks run.
type Occasion string

// The occasions.
const (
	Install  Occasion = "install"
	Upgrade  Occasion = "upgrade"
	Rollback Occasion = "rollback"
	Delete   Occasion = "delete"
)

// Stage is when a hook runs, measured against the app's own objects.
type Stage int

// The stages, in their order.
const (
	Before Stage = iota
	During       // with the objects of its wave
	After
	OnFailure
)

// Phase is a value of a hook annotation, such as PreSync or post-install.
type Phase string

type timing struct {
	stage     Stage
	occasions []Occasion
}

var (
	everySync  = []Occasion{Install, Upgrade}
	argoPhases = map[Phase]timing{
		"PreSync": {Before, everySync}, "Sync": {During, everySync}, "PostSync": {After, everySync}, "SyncFail": {OnFailure, everySync},
		"PreDelete": {Before, []Occasion{Delete}}, "PostDelete": {After, []Occasion{Delete}}, "Skip": {},
	}
	helmPhases = map[Phase]timing{
		"pre-install": {Before, []Occasion{Install}}, "post-install": {After, []Occasion{Install}},
		"pre-upgrade": {Before, []Occasion{Upgrade}}, "post-upgrade": {After, []Occasion{Upgrade}},
		"pre-rollback": {Before, []Occasion{Rollback}}, "post-rollback": {After, []Occasion{Rollback}},
		"pre-delete": {Before, []Occasion{Delete}}, "post-delete": {After, []Occasion{Delete}},
		"test": {}, "test-success": {}, "test-failure": {},
	}
)

// IsHelms reports whether the phase is one of Helm's, whose hooks run one at a time.
func (p Phase) IsHelms() bool {
	_, known := helmPhases[p]
	return known
}

func (p Phase) timing() timing {
	if p.IsHelms() {
		return helmPhases[p]
	}
	return argoPhases[p]
}

// Stage returns when the phase's hooks run.
func (p Phase) Stage() Stage { return p.timing().stage }

// RunsOn reports whether the phase's hooks run on an occasion.
func (p Phase) RunsOn(occasion Occasion) bool { return slices.Contains(p.timing().occasions, occasion) }

// Hook is an object that is created as a step of a sync, and is not one of the app's own.
type Hook struct {
	object.Manifest
	HookRules
}

// HookRules is what a hook's annotations ask for.
type HookRules struct {
	Phases []Phase
	// Weight orders the hooks of a stage. It is the wave, or else Helm's weight.
	Weight                           int
	DeleteOnSuccess, DeleteOnFailure bool
}

// IsTest reports whether the hook is a Helm test and nothing else.
func (r HookRules) IsTest() bool {
	return len(r.Phases) > 0 && !slices.ContainsFunc(r.Phases, func(p Phase) bool { return !strings.HasPrefix(string(p), "test") })
}

// HookRulesOf reads an object's annotations. The rules have no phases if it is no hook.
func HookRulesOf(annotations map[string]string) (rules HookRules, problems object.Problems) {
	refuse := func(annotation, format string, args ...any) {
		problems = append(problems, object.Problem{Field: "metadata.annotations[" + annotation + "]", Message: fmt.Sprintf(format, args...)})
	}
	annotation, known, list := argoHook, argoPhases, annotations[argoHook]
	if words(list) == nil {
		annotation, known, list = helmHook, helmPhases, strings.ToLower(annotations[helmHook])
	}
	for _, word := range words(list) {
		if _, ok := known[Phase(word)]; ok {
			rules.Phases = append(rules.Phases, Phase(word))
		} else if word != "crd-install" { // Helm 2's way to have a CRD come first, which every CRD does here
			refuse(annotation, "%q is not a hook; use one of %s", word, slices.Sorted(maps.Keys(known)))
		}
	}
	if rules.Phases == nil {
		return rules, problems
	}
	for _, annotation := range []string{argoDeletePolicy, helmDeletePolicy} {
		for _, policy := range words(annotations[annotation]) {
			switch strings.ToLower(strings.ReplaceAll(policy, "-", "")) {
			case "hooksucceeded":
				rules.DeleteOnSuccess = true
			case "hookfailed":
				rules.DeleteOnFailure = true
			case "beforehookcreation": // what is left of an earlier run always makes way
			default:
				if annotation == argoDeletePolicy { // Helm passes over one that it doesn't know, and published charts have some
					refuse(annotation, "%q is not a policy; use HookSucceeded, HookFailed or BeforeHookCreation", policy)
				}
			}
		}
	}
	weight, err := strconv.Atoi(strings.TrimSpace(cmp.Or(annotations[WaveAnnotation], annotations[helmWeight], "0")))
	if err != nil && annotations[WaveAnnotation] != "" { // Helm takes a weight that is no number for 0
		refuse(WaveAnnotation, `%q is not a whole number, such as "-1" or "2"`, annotations[WaveAnnotation])
	}
	rules.Weight = weight
	return rules, problems
}

// words splits a list at its commas, and drops what is repeated.
func words(list string) (found []string) {
	for word := range strings.SplitSeq(list, ",") {
		if word = strings.TrimSpace(word); word != "" && !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	return found
}

// MayBeHook is a quick test of an object's annotations, as they are in its tree.
func MayBeHook(annotations object.Tree) bool {
	return annotations[argoHook] != nil || annotations[helmHook] != nil
}

// AsHook reads a manifest that has been checked, and reports whether it is a hook.
func AsHook(m object.Manifest) (Hook, bool) {
	if !bytes.Contains(m.JSON, []byte(`/hook"`)) {
		return Hook{}, false // most manifests, and far cheaper than decoding
	}
	var declared metav1.PartialObjectMetadata
	_ = json.Unmarshal(m.JSON, &declared) // it has been checked
	rules, _ := HookRulesOf(declared.Annotations)
	return Hook{m, rules}, rules.Phases != nil
}

// A hook with a generateName stands under a name that ends in nameFiller until it runs.
const (
	nameFiller   = "xxxxx"
	maxNameStart = 58 // of a generated name, as in Kubernetes
)

// StandInName returns the name under which a hook with a generateName is checked and listed.
func StandInName(generateName string) string {
	return generateName[:min(len(generateName), maxNameStart)] + nameFiller
}

// GetsNewName reports whether the hook has a generateName, and so another name in each run.
func (h Hook) GetsNewName() bool {
	prefix := h.Object.Decode().GetGenerateName()
	return prefix != "" && h.Key.Name == StandInName(prefix)
}

// KeyFor returns the key of the hook's object in one run. Random is at least five lower-case letters or digits.
func (h Hook) KeyFor(random string) object.Key {
	key := h.Key
	if h.GetsNewName() {
		key.Name = strings.TrimSuffix(key.Name, nameFiller) + random[:len(nameFiller)]
	}
	return key
}

// IsNamed reports whether a key may be that of the hook's object in some run.
func (h Hook) IsNamed(key object.Key) bool {
	return len(key.Name) >= len(nameFiller) && key == h.KeyFor(key.Name[len(key.Name)-len(nameFiller):]) || key == h.Key
}

// AsDeclared returns the hook's manifest, with JSON that has no stand-in name.
func (h Hook) AsDeclared() object.Manifest {
	if h.GetsNewName() {
		tree := h.Tree()
		delete(tree["metadata"].(object.Tree), "name")
		h.JSON, _ = json.Marshal(tree) // a tree always encodes
	}
	return h.Manifest
}

// AnyRunsName undoes KeyFor, so that a plan says the same each time.
func AnyRunsName(name, random string) string {
	if start, generated := strings.CutSuffix(name, random[:len(nameFiller)]); generated {
		return start + nameFiller
	}
	return name
}
