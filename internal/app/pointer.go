package app

import (
	"slices"
	"strings"

	"syncd/internal/object"
)

// The pointers: objects of Flux and Argo CD that name more manifests. One that syncd follows becomes an app.
var (
	Kustomization  = object.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	HelmRelease    = object.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	Application    = object.GroupKind{Group: "argoproj.io", Kind: "Application"}
	ApplicationSet = object.GroupKind{Group: "argoproj.io", Kind: "ApplicationSet"}
)

// PointerKinds lists them.
var PointerKinds = []object.GroupKind{Kustomization, HelmRelease, Application, ApplicationSet}

// AppProject restricts Applications.
var AppProject = object.GroupKind{Group: "argoproj.io", Kind: "AppProject"}

// IsPointer reports whether a kind is one of the four.
func IsPointer(kind object.GroupKind) bool {
	return slices.Contains(PointerKinds, kind)
}

// DeliveryKinds has the kinds that tell Flux or Argo CD what to do: pointers, sources, projects, alerts and so on.
// While syncd follows pointers, it sends none of these to a cluster.
var DeliveryKinds = slices.Concat(PointerKinds, []object.GroupKind{AppProject},
	kindsOf("source.toolkit.fluxcd.io", "GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket", "ExternalArtifact"),
	kindsOf("source.extensions.fluxcd.io", "ArtifactGenerator"),
	kindsOf("image.toolkit.fluxcd.io", "ImageRepository", "ImagePolicy", "ImageUpdateAutomation"),
	kindsOf("notification.toolkit.fluxcd.io", "Alert", "Provider", "Receiver"),
	kindsOf("fluxcd.controlplane.io", "ResourceSet", "ResourceSetInputProvider"),
)

func kindsOf(group string, names ...string) (kinds []object.GroupKind) {
	for _, name := range names {
		kinds = append(kinds, object.GroupKind{Group: group, Kind: name})
	}
	return kinds
}

// IsDelivery reports whether a kind is one of those.
func IsDelivery(kind object.GroupKind) bool { return slices.Contains(DeliveryKinds, kind) }

// IsFlux reports whether it is one of Flux's.
func IsFlux(kind object.GroupKind) bool { return IsDelivery(kind) && kind.Group != Application.Group }

// OfPointer returns the ID of the app that a pointer becomes. Its name reads "helmrelease/media/plex".
func OfPointer(source string, pointer object.Key) ID {
	return Child(source, strings.ToLower(pointer.Kind)+"/"+pointer.Namespace+"/"+pointer.Name)
}

// Declaration is an object that a pointer's meaning may depend on, or the pointer itself. It must not be changed.
type Declaration struct {
	Key object.Key
	// JSON is its manifest, in which a Secret's stringData is folded into data.
	JSON []byte
	// Hidden has the whole text of each of its fields that holds something decrypted, or something from a Secret.
	// A Secret's own data is not listed.
	Hidden []string
	// Concealed says that a plan read it from an encrypted file, so that any of its values may be a placeholder.
	Concealed bool
}

// Tree is what a pointer is resolved against. It notes what it is asked, and the pointer is resolved again when an answer changes.
type Tree interface {
	// Declared returns an object of a delivery kind that an app of the source declares, or nil.
	Declared(object.Key) *Declaration
	// AllDeclared returns all such objects of a kind, in key order. An empty namespace stands for all.
	AllDeclared(kind object.GroupKind, namespace string) []*Declaration
	// Find returns a Secret, a ConfigMap or an AppProject from the tree, or else from the target, or nil.
	Find(object.Key) *Declaration
	// Secrets returns the Secrets of a namespace that have a label, from the tree and the target, in key order.
	Secrets(namespace, label string) []*Declaration
	// IsSelf reports whether a URL and a branch, tag or commit mean the source itself, at the revision that is being read. An empty ref is HEAD.
	IsSelf(url, ref string) bool
	// Self is what IsSelf goes by.
	Self() Self
	// Revision is the commit or the digest that is being read. It is empty for a directory.
	Revision() string
	// Path is the source's own folder, from the root of the repository. It is empty for the root.
	Path() string
	// Destinations is the source's setting of that name: Argo CD's names or URLs for the cluster that syncd drives.
	Destinations() []string
	// IsPlan says that there is no target to ask, so that what the tree lacks is unknown, and not missing.
	IsPlan() bool
}

// Spec is what a pointer asks for.
type Spec struct {
	Recipe Recipe
	Rules  Rules
	// Problems refuse the app. One whose Object is empty is about the pointer. Otherwise Object is
	// the Key.String of a declaration that the pointer reads. The engine adds the file and the line.
	Problems object.Problems
	// Missing has the Secrets and ConfigMaps for which the app waits. It is empty in a plan.
	Missing []object.Key
	// NotActedOn names the fields that syncd passes over, in the manner of Problems. The app lands, and is never synced.
	NotActedOn object.Problems
	// Warnings, likewise, leave the app's state as it is. In a plan they name what is unknown.
	Warnings object.Problems
}
