package sync

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/env"
	"syncd/internal/image"
	"syncd/internal/object"
	"syncd/internal/state"
)

// ContainerEnv is the env that a container started with. Secret values are masked.
type ContainerEnv struct {
	Name  string `json:"name"`
	Image string `json:"image"`
	Init  bool   `json:"init,omitempty"`
	Stale bool   `json:"stale"`
	// Error says why the container can't start, or could not start again.
	Error string `json:"error"`
	// ImageError says why the image's ENV is unknown.
	ImageError string      `json:"imageError,omitempty"`
	Variables  []Variable  `json:"variables"`
	Command    []env.Value `json:"command,omitempty"`
	Args       []env.Value `json:"args,omitempty"`
	// Changes is what a restart would change.
	Changes []env.Change `json:"changes,omitempty"`
	Files   []env.File   `json:"files,omitempty"`
	// StaleMounts are the paths at which it has older files than Files lists.
	StaleMounts []string `json:"staleMounts,omitempty"`
}

// Variable is a variable's value, and the values that it shadows from strongest to weakest.
type Variable struct {
	Name string `json:"name"`
	Value
	Shadows []Value `json:"shadows"`
}

// Value is a value with its origin.
type Value struct {
	Value  string     `json:"value"`
	Origin env.Origin `json:"origin"`
	From   string     `json:"from,omitempty"`
	Secret bool       `json:"secret,omitempty"`
}

// Env returns the env of each container of a Pod. Only this asks for an image's ENV.
func (e *Engine) Env(ctx context.Context, images *image.Resolver, namespace, name string) ([]ContainerEnv, error) {
	view, key := e.View(), object.Pod.Key(namespace, name)
	entry := view.Store.Get(key)
	if entry == nil {
		return nil, fmt.Errorf("%s %w", key, ErrNotFound)
	}
	pod := entry.Decode().(*corev1.Pod)
	fresh := env.Resolve(pod, view.Store)
	if view.Store.Mirrors() {
		fresh = env.Sealed(fresh, string(pod.UID))
	}
	started, running := state.PodEnv.Get(view.Store, key.ID())
	if !running {
		started = fresh
	}
	containers := make([]ContainerEnv, len(started))
	var lookups sync.WaitGroup
	for i, c := range started {
		lookups.Go(func() {
			report := ContainerEnv{Name: c.Name, Image: c.Image, Init: c.Init, Error: fresh[i].Error, Files: env.Mounts(pod, c.Name, view.Store)}
			for _, change := range env.Changes(c, fresh[i]) {
				report.Changes = append(report.Changes, change.Masked())
			}
			report.Stale = running && env.Stale(c, fresh[i])
			for _, mount := range env.StaleMounts(c, fresh[i]) {
				report.StaleMounts = append(report.StaleMounts, mount.Path)
			}
			imageEnv, err := images.Env(ctx, c.Image)
			if err != nil {
				report.ImageError = err.Error()
			}
			c = c.WithImage(imageEnv).Masked()
			report.Command, report.Args, report.Variables = c.Command, c.Args, variables(c)
			containers[i] = report
		})
	}
	lookups.Wait()
	hideInEnv(view.Store, pod, containers)
	return containers, nil
}

func variables(c env.Container) []Variable {
	list := make([]Variable, len(c.Variables))
	for i, v := range c.Variables {
		list[i] = Variable{Name: v.Name, Value: Value(v.Value), Shadows: make([]Value, len(v.Shadows))}
		for j, shadow := range v.Shadows {
			list[i].Shadows[j] = Value(shadow)
		}
	}
	return list
}
