package env

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Change is one difference between what a container started with and what it
// would start with now. Old is nil for an addition, and New for a removal.
type Change struct {
	Name string `json:"name"` // a variable's, or "command[0]", "args[1]"
	Old  *Value `json:"old,omitempty"`
	New  *Value `json:"new,omitempty"`
}

// Changes lists what a restart would change: variables by name, then command
// and args. A value that only moved to another origin is no change. Compare
// containers before masking them, then mask the changes.
func Changes(started, fresh Container) []Change {
	var changes []Change
	for _, old := range started.Variables {
		if i, ok := find(fresh.Variables, old.Name); !ok {
			changes = append(changes, Change{Name: old.Name, Old: new(old.Value)})
		} else if now := fresh.Variables[i].Value; now.Value != old.Value.Value {
			changes = append(changes, Change{Name: old.Name, Old: new(old.Value), New: new(now)})
		}
	}
	for _, now := range fresh.Variables {
		if _, ok := find(started.Variables, now.Name); !ok {
			changes = append(changes, Change{Name: now.Name, New: new(now.Value)})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
	changes = appendWordChanges(changes, "command", started.Command, fresh.Command)
	return appendWordChanges(changes, "args", started.Args, fresh.Args)
}

func appendWordChanges(changes []Change, list string, started, fresh []Value) []Change {
	for i := range max(len(started), len(fresh)) {
		if i < len(started) && i < len(fresh) && started[i].Value == fresh[i].Value {
			continue
		}
		change := Change{Name: list + "[" + strconv.Itoa(i) + "]"}
		if i < len(started) {
			change.Old = new(started[i])
		}
		if i < len(fresh) {
			change.New = new(fresh[i])
		}
		changes = append(changes, change)
	}
	return changes
}

// Masked returns a copy that is safe to show.
func (c Change) Masked() Change {
	if c.Old != nil {
		c.Old = new(c.Old.masked())
	}
	if c.New != nil {
		c.New = new(c.New.masked())
	}
	return c
}

// Blocked reports whether the container can't start.
func (c Container) Blocked() bool { return c.Error != "" }

// LacksEnv reports whether the container can't start for want of a variable.
func (c Container) LacksEnv() bool { return c.Blocked() && !c.Unmountable }

// Stale reports whether a restart would give a container another env or other files than it has, or would fail.
func Stale(started, fresh Container) bool {
	return fresh.LacksEnv() || len(Changes(started, fresh)) > 0 || len(StaleMounts(started, fresh)) > 0
}

// Differs reports whether any container of a Pod is stale.
func Differs(started, fresh []Container) bool {
	return !slices.EqualFunc(started, fresh, func(a, b Container) bool { return !Stale(a, b) })
}

// ConfigDiffers reports whether ConfigMaps and Secrets now give a Pod other values. What
// it reads of itself doesn't count: that may change in the same way in each of its replacements.
func ConfigDiffers(started, fresh []Container) bool {
	return !slices.EqualFunc(started, fresh, func(a, b Container) bool { return slices.Equal(a.configured(), b.configured()) })
}

// configured lists NAME=value for all that came from config. A shadowed value may have been expanded into another.
func (c Container) configured() (entries []string) {
	for _, v := range c.Variables {
		for _, value := range append([]Value{v.Value}, v.Shadows...) {
			if value.Origin == ConfigMap || value.Origin == Secret {
				entries = append(entries, v.Name+"="+value.Value)
			}
		}
	}
	return entries
}

// Sealed replaces each Secret value with a salted hash, which is enough to see
// that it changed. It modifies and returns containers.
func Sealed(containers []Container, salt string) []Container {
	seal := func(v *Value) {
		if v.Secret {
			v.Value = fmt.Sprintf("%x", sha256.Sum256([]byte(salt+v.Value)))
		}
	}
	for _, c := range containers {
		for i := range c.Variables {
			seal(&c.Variables[i].Value)
			for j := range c.Variables[i].Shadows {
				seal(&c.Variables[i].Shadows[j])
			}
		}
		for _, values := range [][]Value{c.Command, c.Args} {
			for i := range values {
				seal(&values[i])
			}
		}
	}
	return containers
}
