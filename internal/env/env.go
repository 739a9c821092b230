// Package env resolves a container's variables as the kubelet does, and keeps
// where each value came from and what it shadows. It does no I/O.
package env

import (
	"slices"
	"strings"

	"syncd/internal/object"
)

// Origin is the sort of place that a value came from.
type Origin string

// The origins of a value.
const (
	Literal   Origin = "env"
	ConfigMap Origin = "configMap"
	Secret    Origin = "secret"
	Field     Origin = "field"
	Resource  Origin = "resource"
	Image     Origin = "image"
)

// Value is a string with its provenance.
type Value struct {
	Value  string `json:"value,omitempty"`
	Origin Origin `json:"origin,omitempty"`
	// From names the exact place, such as "ConfigMap sleep-config, key TIME".
	From string `json:"from,omitempty"`
	// Secret is set on a value that was read from a Secret or expanded from one.
	Secret bool `json:"secret,omitempty"`
}

// Variable is a name, the value that the process sees and the values that lost to it.
type Variable struct {
	Name string `json:"name"`
	Value
	Shadows []Value `json:"shadows,omitempty"` // strongest first
}

// Container is what one container starts with. Its slices may be shared, so
// nothing changes them in place.
type Container struct {
	Name      string     `json:"name"`
	Image     string     `json:"image,omitempty"`
	Init      bool       `json:"init,omitempty"`
	Variables []Variable `json:"variables,omitempty"` // in order of name
	Command   []Value    `json:"command,omitempty"`
	Args      []Value    `json:"args,omitempty"`
	Mounts    []Mount    `json:"mounts,omitempty"`
	// Error is the first reason why the container can't start, in the kubelet's
	// words. Variables still holds all that could be resolved.
	Error string `json:"error,omitempty"`
	// Unmountable says that Error is about a volume, and that the env resolves.
	Unmountable bool `json:"unmountable,omitempty"`
}

// WithImage adds an image's NAME=value entries as the weakest layer.
func (c Container) WithImage(env []string) Container {
	c.Variables = slices.Clone(c.Variables)
	// Of two entries with one name the later wins, so it is laid down first.
	for _, entry := range slices.Backward(env) {
		name, text, ok := strings.Cut(entry, "=")
		if !ok || name == "" {
			continue
		}
		value := Value{Value: text, Origin: Image, From: "image " + c.Image}
		if i, found := find(c.Variables, name); found {
			c.Variables[i].Shadows = append(slices.Clip(c.Variables[i].Shadows), value)
		} else {
			c.Variables = slices.Insert(c.Variables, i, Variable{Name: name, Value: value})
		}
	}
	return c
}

// Masked returns a copy that is safe to show.
func (c Container) Masked() Container {
	c.Variables = slices.Clone(c.Variables)
	for i, v := range c.Variables {
		c.Variables[i] = Variable{Name: v.Name, Value: v.masked(), Shadows: maskAll(v.Shadows)}
	}
	c.Command, c.Args = maskAll(c.Command), maskAll(c.Args)
	return c
}

func (v Value) masked() Value {
	if v.Secret {
		v.Value = object.Hidden
	}
	return v
}

func maskAll(values []Value) []Value {
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = v.masked()
	}
	return values
}

// find searches variables that are in order of name.
func find(variables []Variable, name string) (int, bool) {
	return slices.BinarySearchFunc(variables, name, func(v Variable, name string) int {
		return strings.Compare(v.Name, name)
	})
}
