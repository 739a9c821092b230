// Package object describes one Kubernetes object: its identity, its kind, its
// defaults and what makes it valid. It does no I/O.
package object

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"
)

// Key is an object's identity. Its file and API version are no part of it.
type Key struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
}

// KeyOf returns the identity of a decoded object.
func KeyOf(t Typed) Key {
	gvk := t.GetObjectKind().GroupVersionKind()
	return Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: t.GetNamespace(), Name: t.GetName()}
}

// String names the object for people: "Deployment shop/web". The default
// namespace goes without saying. A custom kind with a built-in kind's name has its group.
func (k Key) String() string { return k.Label(false) }

// Label is String for a caller who knows whether another group has a kind of the same name.
// If so, a custom kind is written with its group: "Cluster.postgresql.cnpg.io shop/db".
func (k Key) Label(ambiguous bool) string {
	kind := k.Kind
	if strings.Contains(k.Group, ".") && !BuiltinGroup(k.Group) && (ambiguous || isBuiltinName(k.Kind)) {
		kind += "." + k.Group
	}
	if k.Namespace == "" || k.Namespace == DefaultNamespace {
		return kind + " " + k.Name
	}
	return kind + " " + k.Namespace + "/" + k.Name
}

// ID names the object for machines: "Deployment/apps/shop/web". No part of a
// valid key holds a slash.
func (k Key) ID() string {
	return k.Kind + "/" + k.Group + "/" + k.Namespace + "/" + k.Name
}

// ParseID is the inverse of Key.ID.
func ParseID(id string) (Key, error) {
	parts := strings.SplitN(id, "/", 4)
	if len(parts) != 4 {
		return Key{}, fmt.Errorf("%q is not of the form kind/group/namespace/name", id)
	}
	return Key{Kind: parts[0], Group: parts[1], Namespace: parts[2], Name: parts[3]}, nil
}

// MarshalText stores a key as its ID.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.ID()), nil }

// UnmarshalText reads an ID.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseID(string(text))
	return err
}

// Compare orders keys by kind, group, namespace and name.
func (k Key) Compare(other Key) int {
	if k.Kind != other.Kind {
		return cmp.Compare(k.Kind, other.Kind)
	}
	if k.Group != other.Group {
		return cmp.Compare(k.Group, other.Group)
	}
	if k.Namespace != other.Namespace {
		return cmp.Compare(k.Namespace, other.Namespace)
	}
	return cmp.Compare(k.Name, other.Name)
}

// GroupKind is a kind, whatever its API version.
type GroupKind struct {
	Group string
	Kind  string
}

// GroupKind returns the key's kind.
func (k Key) GroupKind() GroupKind { return GroupKind{Group: k.Group, Kind: k.Kind} }

// Is reports whether the key is of the given kind.
func (k Key) Is(kind GroupKind) bool { return k.Kind == kind.Kind && k.Group == kind.Group }

// Key returns the identity of an object of this kind.
func (g GroupKind) Key(namespace, name string) Key {
	return Key{Group: g.Group, Kind: g.Kind, Namespace: namespace, Name: name}
}

// DefaultNamespace is where a manifest without a namespace goes.
const DefaultNamespace = "default"

// The kinds that syncd itself acts on.
var (
	Pod                   = GroupKind{Kind: "Pod"}
	ConfigMap             = GroupKind{Kind: "ConfigMap"}
	Secret                = GroupKind{Kind: "Secret"}
	Service               = GroupKind{Kind: "Service"}
	ServiceAccount        = GroupKind{Kind: "ServiceAccount"}
	Namespace             = GroupKind{Kind: "Namespace"}
	Event                 = GroupKind{Kind: "Event"}
	PersistentVolume      = GroupKind{Kind: "PersistentVolume"}
	PersistentVolumeClaim = GroupKind{Kind: "PersistentVolumeClaim"}
	ReplicationController = GroupKind{Kind: "ReplicationController"}
	StatefulSet           = GroupKind{Group: "apps", Kind: "StatefulSet"}
	ControllerRevision    = GroupKind{Group: "apps", Kind: "ControllerRevision"}
	DaemonSet             = GroupKind{Group: "apps", Kind: "DaemonSet"}
	Job                   = GroupKind{Group: "batch", Kind: "Job"}
	CronJob               = GroupKind{Group: "batch", Kind: "CronJob"}
	ReplicaSet            = GroupKind{Group: "apps", Kind: "ReplicaSet"}
	Deployment            = GroupKind{Group: "apps", Kind: "Deployment"}
	Ingress               = GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	NetworkPolicy         = GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	CRD                   = GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// GoesBy reports whether people call the kind by a name: its own, its plural or
// a short one, in any case, and with or without ".group".
func (g GroupKind) GoesBy(name string) bool {
	name, group, qualified := strings.Cut(strings.ToLower(name), ".")
	if qualified && group != g.Group {
		return false
	}
	kind, builtin := Lookup(g)
	return strings.EqualFold(name, g.Kind) || builtin && (name == kind.Plural || slices.Contains(kind.Short, name))
}

// GenerateName returns prefix with a random suffix, cut to fit a label's value.
func GenerateName(prefix string) string {
	const suffix, longest = 5, 63
	return prefix[:min(len(prefix), longest-suffix)] + rand.String(suffix)
}
