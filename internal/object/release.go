package object

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"
)

// The release of Kubernetes from which this package takes its kinds and rules.
const (
	KubernetesMajor   = "1"
	KubernetesMinor   = "34"
	KubernetesRelease = KubernetesMajor + "." + KubernetesMinor
	KubernetesVersion = KubernetesRelease + ".0"
)

// Release is a target's version of Kubernetes, such as "1.36". Empty stands for KubernetesRelease.
//
// A newer release has kinds, fields and values that syncd's rules would refuse, and only its API
// server can tell them from mistakes. So for one of those syncd enforces only what it relies on itself.
type Release string

// AnyRelease is for reading again what a target has accepted, whichever release that was.
const AnyRelease Release = "any"

// MaybeLater is for a plan of a cluster whose version was not given. It has syncd's rules, and also the kinds that later releases have added.
const MaybeLater Release = "later"

var knownRelease = utilversion.MustParseMajorMinor(KubernetesRelease)

// Newer reports whether the release is later than the one whose rules syncd has.
func (r Release) Newer() bool {
	if r == "" || r == AnyRelease {
		return r == AnyRelease
	}
	given, err := utilversion.ParseMajorMinor(string(r))
	return err == nil && given.GreaterThan(knownRelease)
}

// mayServe reports whether this release may have a built-in type that syncd doesn't know.
func (r Release) mayServe(gvk schema.GroupVersionKind) bool {
	_, removed := removedIn[gvk.GroupVersion().String()]
	// syncd reads Pods, workloads and the like as the structs of their v1, which is the only version that they have.
	_, known := Lookup(GroupKind{Group: gvk.Group, Kind: gvk.Kind})
	readAsV1 := known && (gvk.Group == "" || gvk.Group == Deployment.Group)
	later := r.Newer() || r == MaybeLater && gvk.Version == "v1" && scheme.Scheme.Recognizes(gvk)
	return later && BuiltinGroup(gvk.Group) && !removed && !readAsV1 && gvk.Kind != "PodSecurityPolicy" &&
		validation.IsDNS1035Label(gvk.Version) == nil && validation.IsDNS1035Label(strings.ToLower(gvk.Kind)) == nil
}

// alwaysEnforced matches the fields that syncd's own planning and controllers need to be sound.
var alwaysEnforced = regexp.MustCompile(`^metadata\.(namespace|labels|annotations|ownerReferences)|^spec\.(selector|template\.metadata\.labels|strategy\.rollingUpdate)|` +
	`^spec\.(replicas|template|minReadySeconds|revisionHistoryLimit|containers|template\.spec\.containers)$`)

// Enforced divides what syncd's rules find wrong with an object into
// the problems that refuse it, and those that are the release's own to judge.
func (r Release) Enforced(key Key, problems Problems) (enforced, unjudged Problems) {
	if len(problems) == 0 || !r.Newer() {
		return problems, nil
	}
	for _, problem := range problems {
		unusableName := problem.Field == "metadata.name" && (key.Name == "" || content.IsPathSegmentName(key.Name) != nil || strings.ContainsFunc(key.Name, Steers))
		if unusableName || problem.Message == placeholderMessage || alwaysEnforced.MatchString(problem.Field) {
			enforced = append(enforced, problem)
		} else {
			unjudged = append(unjudged, problem)
		}
	}
	return enforced, unjudged
}

// Unchecked turns the problems that only the release's API server can confirm into warnings. It is for a plan, which has no server.
func (r Release) Unchecked(unjudged Problems) (warnings Problems) {
	for _, problem := range unjudged {
		problem.Message += " (by the rules of Kubernetes " + KubernetesRelease + "; a " + string(r) + " cluster decides for itself)"
		warnings = append(warnings, problem)
	}
	return warnings
}
