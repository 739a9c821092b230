// Package image finds the ENV that an image sets: in the configuration, or else
// from the runtime, or else in the image's registry.
package image

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	deadline   = 5 * time.Second
	cacheSize  = 1024
	keepAnswer = 10 * time.Minute // a tag can move
	keepError  = 30 * time.Second
)

// Resolver answers for many images at once, and is safe for concurrent use.
type Resolver struct {
	// Local, if set, asks the runtime. It fails for an image that the runtime lacks.
	Local func(ctx context.Context, image string) ([]string, error)

	configured map[string][]string // by canonical name
	lookup     bool
	deadline   time.Duration
	answers    *cache.LRUExpireCache
	inFlight   singleflight.Group
}

type answer struct {
	env []string
	err error
}

// NewResolver takes the variables that the configuration gives each image, and
// whether registries may be asked about the others.
func NewResolver(configured map[string]map[string]string, lookup bool) *Resolver {
	r := &Resolver{configured: map[string][]string{}, lookup: lookup, deadline: deadline, answers: cache.NewLRUExpireCache(cacheSize)}
	for _, image := range slices.Sorted(maps.Keys(configured)) {
		var env []string
		for _, variable := range slices.Sorted(maps.Keys(configured[image])) {
			env = append(env, variable+"="+configured[image][variable])
		}
		r.configured[canonical(image)] = env
	}
	return r
}

// Env returns an image's ENV as NAME=value entries, or says in plain words why it is unknown.
func (r *Resolver) Env(ctx context.Context, image string) ([]string, error) {
	key := canonical(image)
	if env, ok := r.configured[key]; ok {
		return slices.Clone(env), nil
	}
	if r.Local != nil {
		limited, cancel := context.WithTimeout(ctx, r.deadline)
		defer cancel()
		if env, err := r.Local(limited, image); err == nil {
			return env, nil
		}
	}
	if strings.HasPrefix(image, "localhost/") {
		return nil, fmt.Errorf("a local image has no registry to ask; list its ENV under [images.env.%q]", image)
	}
	if !r.lookup {
		return nil, fmt.Errorf("registry look-ups are off; set images.lookup = true, or list the ENV under [images.env.%q]", image)
	}
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, errors.New("the image's name is not of the form registry/repository:tag")
	}
	// The look-up is shared, so one caller's leaving must not end it.
	shared := r.inFlight.DoChan(key, func() (any, error) { return r.cached(context.WithoutCancel(ctx), ref), nil })
	select {
	case result := <-shared:
		a := result.Val.(answer)
		return slices.Clone(a.env), a.err
	case <-ctx.Done():
		return nil, fmt.Errorf("%s has not answered yet: %w", ref.Context().RegistryStr(), ctx.Err())
	}
}

func (r *Resolver) cached(ctx context.Context, ref name.Reference) answer {
	if known, ok := r.answers.Get(ref.Name()); ok {
		return known.(answer)
	}
	ctx, cancel := context.WithTimeout(ctx, r.deadline)
	defer cancel()
	// A Docker credential program takes no context, so the deadline is kept here too.
	done := make(chan answer, 1)
	go func() {
		env, err := fetch(ctx, ref)
		done <- answer{env, err}
	}()
	var a answer
	select {
	case a = <-done:
	case <-ctx.Done():
		a.err = ctx.Err()
	}
	keep := keepAnswer
	if a.err != nil {
		a.err, keep = explain(a.err, ref, r.deadline), keepError
	}
	r.answers.Add(ref.Name(), a, keep)
	return a
}

// canonical gives "nginx" and "docker.io/library/nginx:latest" one spelling.
func canonical(image string) string {
	if ref, err := name.ParseReference(image); err == nil {
		return ref.Name()
	}
	return image
}
