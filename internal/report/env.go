package report

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/env"
	"syncd/internal/image"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Env returns the env of each container of a Pod, or that with which a workload's Pods would start. Only this asks for an image's ENV.
func (r *Reporter) Env(ctx context.Context, images *image.Resolver, key object.Key) ([]api.ContainerEnv, error) {
	view := r.engine.View()
	entry := view.Store.Get(key)
	if entry == nil {
		return nil, fmt.Errorf("%s %w", key, api.ErrNotFound)
	}
	typed := entry.Decode()
	pod, isPod := typed.(*corev1.Pod)
	if !isPod {
		template := object.PodTemplate(typed)
		pod = &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace = key.Namespace
	}
	fresh := env.Resolve(pod, view.Store)
	if view.Store.Shared { // only digests are stored of what a cluster's Pods started with
		fresh = env.Sealed(fresh, string(pod.UID))
	}
	started, running := state.PodEnv.Get(view.Store, key.ID())
	if !running {
		started = fresh
	}
	containers := make([]api.ContainerEnv, len(started))
	var lookups sync.WaitGroup
	for i, c := range started {
		lookups.Go(func() {
			report := api.ContainerEnv{Name: c.Name, Image: c.Image, Init: c.Init, Error: fresh[i].Error, Files: env.Mounts(pod, c.Name, view.Store)}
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
	hideInEnv(HiddenInEnv(view.Store, key, &pod.Spec), containers)
	return containers, nil
}

func variables(c env.Container) []api.Variable {
	list := make([]api.Variable, len(c.Variables))
	for i, v := range c.Variables {
		list[i] = api.Variable{Name: v.Name, Value: api.Value(v.Value), Shadows: make([]api.Value, len(v.Shadows))}
		for j, shadow := range v.Shadows {
			list[i].Shadows[j] = api.Value(shadow)
		}
	}
	return list
}
