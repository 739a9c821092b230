package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The media types of the layer that holds the files. Helm used the second before 3.7.
var (
	chartLayers    = []types.MediaType{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}
	artifactLayers = []types.MediaType{"application/vnd.cncf.flux.content.v1.tar+gzip"}
)

var tagForm = regexp.MustCompile(`^\w[\w.+-]{0,127}$`)

func (f *Fetcher) fetchOCI(ctx context.Context, r request) (resolution, error) {
	path, version := splitReference(strings.Trim(r.route.at.decodedPath(), "/"))
	version = cmp.Or(r.Version, version)
	registry, err := f.openRegistry(r.route, path)
	if err != nil {
		return resolution{}, err
	}
	next, err := f.pull(ctx, registry, r, version)
	if err != nil {
		return resolution{}, registry.explain(err)
	}
	return next, nil
}

// splitReference parts charts/web:1.0.0 or charts/web@sha256:… into the repository and the version.
func splitReference(path string) (repository, version string) {
	last := strings.LastIndex(path, "/") + 1
	at := strings.IndexAny(path[last:], ":@")
	if at < 0 {
		return path, ""
	}
	return path[:last+at], path[last+at+1:]
}

func (f *Fetcher) pull(ctx context.Context, registry *registry, r request, version string) (next resolution, err error) {
	tag, digest, _ := strings.Cut(version, "@")
	if strings.HasPrefix(version, "sha256:") {
		tag, digest = "", version
	}
	var reference name.Reference = registry.repository.Digest(digest)
	switch {
	case digest == "":
		tag, err = registry.chooseTag(ctx, r.Ref, tag)
		if err != nil {
			return next, err
		}
		reference = registry.repository.Tag(strings.ReplaceAll(tag, "+", "_"))
	case !digestForm.MatchString(digest):
		return next, fmt.Errorf("%q is not a digest; write sha256: and 64 hexadecimal digits", digest)
	}
	next.Pin.Resolved, next.Exact = tag, digest != "" || r.Kind == Chart && isExactVersion(version)
	if r.last.Pin.Digest != "" { // Docker Hub counts a GET against its limit, and not a HEAD
		head, err := registry.puller.Head(ctx, reference)
		if err == nil && head.Digest.String() == r.last.Pin.Digest {
			next.Pin.Digest = r.last.Pin.Digest
			return next, nil
		}
	}
	manifest, err := registry.puller.Get(ctx, reference)
	if isNotFound(err) {
		return next, registry.missing(ctx, cmp.Or(digest, tag), err)
	} else if err != nil {
		return next, err
	}
	layer, err := contentLayer(r.Ref, manifest.Manifest)
	if err != nil {
		return next, err
	}
	failure, err := share(ctx, f, f.keyFor("layer", registry.route.URL, layer.Digest.String()), func(ctx context.Context) error {
		return f.pullLayer(ctx, registry, layer)
	})
	if err != nil || failure != nil {
		return next, cmp.Or(err, failure)
	}
	next.Pin.Digest, err = f.cache.copy(digest, bytes.NewReader(manifest.Manifest), maxManifestSize)
	return next, err
}

func (f *Fetcher) pullLayer(ctx context.Context, registry *registry, described v1.Descriptor) error {
	digest := described.Digest.String()
	if f.cache.has(digest) {
		return nil
	}
	if described.Size > maxArchiveSize {
		return tooLarge(maxArchiveSize)
	}
	layer, err := registry.puller.Layer(ctx, registry.repository.Digest(digest))
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = f.addArchive(digest, content)
	return err
}

// contentLayer returns the layer of a manifest that has the files. Like Flux, it takes an artifact's first for want of a better.
func contentLayer(ref Ref, content []byte) (v1.Descriptor, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil || len(manifest.Layers) == 0 {
		return v1.Descriptor{}, errors.New("its manifest has no layer, so it is no chart or artifact; publish it with `helm push` or `flux push artifact`")
	}
	wanted := artifactLayers
	if ref.MediaType != "" {
		wanted = []types.MediaType{types.MediaType(ref.MediaType)}
	} else if ref.Kind == Chart {
		wanted = chartLayers
	}
	at := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool { return slices.Contains(wanted, layer.MediaType) })
	if at < 0 && ref.MediaType != "" {
		return v1.Descriptor{}, fmt.Errorf("it has no layer of the type %q, and its first is %q; correct the layerSelector", ref.MediaType, manifest.Layers[0].MediaType)
	} else if at < 0 && ref.Kind == Chart {
		return v1.Descriptor{}, fmt.Errorf("it is no Helm chart, since its layer is %q; correct the URL, or publish it with `helm push`", manifest.Layers[0].MediaType)
	}
	return manifest.Layers[max(at, 0)], nil
}

// chooseTag returns the tag that a version means, with Helm's + where the registry has _.
// With no version, a chart is its newest release, and an artifact "latest" if there is such a tag.
func (r *registry) chooseTag(ctx context.Context, ref Ref, version string) (string, error) {
	_, err := semver.NewConstraint(version)
	isRange := version == "" || err == nil && !isExactVersion(version)
	if !isRange {
		if !tagForm.MatchString(version) {
			return "", fmt.Errorf(`%q is no tag, digest or semver range; write one such as "1.2.3" or ">=1.2.0 <2.0.0"`, version)
		}
		return version, nil
	}
	tag := cmp.Or(version, "latest")
	if ref.Kind == Artifact && tagForm.MatchString(tag) { // such as 1.2, or the start of a commit's hash
		_, err := r.puller.Head(ctx, r.repository.Tag(tag))
		if !isNotFound(err) {
			return tag, err
		}
	}
	tags, err := r.puller.List(ctx, r.repository)
	if err != nil {
		return "", err
	}
	ref.Version = version
	return ref.PickTag(tags)
}

// versionsOf returns the tags that are whole versions, or are the wanted one. A tag such as 20240131 or 1.2 is neither.
func versionsOf(tags []string, wanted string) (versions []string) {
	for _, tag := range tags {
		version := strings.ReplaceAll(tag, "_", "+")
		if isExactVersion(version) || version == wanted {
			versions = append(versions, version)
		}
	}
	return versions
}

// missing names the tags that exist, for one that does not.
func (r *registry) missing(ctx context.Context, wanted string, cause error) error {
	tags, err := r.puller.List(ctx, r.repository)
	if err != nil {
		return cause
	}
	versions := versionsOf(tags, "")
	if len(versions) == 0 {
		versions = tags
	}
	return noVersion(wanted, versions)
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusNotFound
}
