package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// index is what syncd needs of a Helm repository's index.yaml.
type index struct {
	attempt
	Validators validators           `json:"validators"`
	Charts     map[string][]release `json:"charts"`
}

// release is one version of a chart.
type release struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls" yaml:"urls"`
	Digest  string   `json:"digest" yaml:"digest"`
}

func isArchiveName(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")
}

func (f *Fetcher) fetchChart(ctx context.Context, r request) (resolution, error) {
	repository, err := url.Parse(r.URL)
	if err != nil {
		return resolution{}, errBadURL
	}
	if r.Name == "" {
		if !isArchiveName(repository.Path) {
			return resolution{}, errors.New("no chart is named; give the name of one in this repository")
		}
		digest, err := f.downloadChart(ctx, r.URL, "")
		return resolution{Pin: Pin{Digest: digest}}, err
	}
	indexURL := repository.JoinPath("index.yaml")
	chosen, err := f.findRelease(ctx, indexURL.String(), r, r.maxAge)
	if err != nil { // it may have been published since the index was read
		chosen, err = f.findRelease(ctx, indexURL.String(), r, MinAge)
	}
	if err != nil {
		return resolution{}, err
	}
	next := resolution{Pin: Pin{Resolved: chosen.Version}, Exact: isExactVersion(r.Version)}
	if chosen.Digest != "" {
		next.Pin.Digest = "sha256:" + strings.ToLower(strings.TrimPrefix(chosen.Digest, "sha256:"))
	} else if chosen.Version == r.last.Pin.Resolved {
		next.Pin.Digest = r.last.Pin.Digest
	}
	if f.cache.has(next.Pin.Digest) {
		return next, nil
	}
	archive, err := indexURL.Parse(chosen.URLs[0])
	if err != nil {
		return resolution{}, fmt.Errorf("the index has no valid URL for version %s; have it corrected, or choose another version", chosen.Version)
	}
	if archive.Host == repository.Host && archive.RawQuery == "" {
		archive.RawQuery = repository.RawQuery
	}
	next.Pin.Digest, err = f.downloadChart(ctx, archive.String(), next.Pin.Digest)
	if err != nil {
		return resolution{}, fmt.Errorf("version %s: %w", chosen.Version, err)
	}
	return next, nil
}

func (f *Fetcher) findRelease(ctx context.Context, indexURL string, r request, maxAge time.Duration) (release, error) {
	listed, err := f.index(ctx, indexURL, maxAge)
	if err != nil {
		return release{}, err
	}
	releases, ok := listed.Charts[r.Name]
	if !ok {
		names := slices.Sorted(maps.Keys(listed.Charts))
		if len(names) > 10 { // those that sort beside it are the likeliest
			at, _ := slices.BinarySearch(names, r.Name)
			names = append(names[max(at-5, 0):min(at+5, len(names))], "and more")
		}
		return release{}, fmt.Errorf("the repository has no such chart; correct the name: it has [%s]", strings.Join(names, ", "))
	}
	versions := make([]string, len(releases))
	for i, listed := range releases {
		versions[i] = listed.Version
	}
	version, err := pickVersion(r.Version, versions)
	if err != nil {
		return release{}, err
	}
	return releases[slices.Index(versions, version)], nil
}

// index returns a repository's index, which all of its charts share.
func (f *Fetcher) index(ctx context.Context, indexURL string, maxAge time.Duration) (index, error) {
	route, err := f.Route(indexURL)
	if err != nil {
		return index{}, err
	}
	key := keyOf("index", indexURL, route.URL)
	listed, err := share(ctx, f, key, func(ctx context.Context) index {
		f.mu.Lock()
		known, ok := f.indexes[key]
		f.mu.Unlock()
		if ok && f.isRecent(known.attempt, maxAge) {
			return known
		}
		if !ok && !f.cache.load(indexesFolder, key, &known) {
			known = index{}
		}
		next := known
		var err error
		next.Validators, err = f.get(ctx, indexURL, known.Validators, func(body io.Reader) (err error) {
			next.Charts, err = readIndex(Limit(body, maxIndexSize))
			return err
		})
		if err == nil && next.Validators != known.Validators {
			err = f.cache.save(indexesFolder, key, next)
		}
		if err != nil {
			next = known
		}
		next.attempt = known.next(f.now(), err)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.indexes[key] = next
		return next
	})
	if err != nil {
		return index{}, err
	}
	return listed, listed.err
}

// downloadChart stores a chart's archive, once for all the ranges that have chosen it.
func (f *Fetcher) downloadChart(ctx context.Context, url, want string) (string, error) {
	type download struct {
		digest string
		err    error
	}
	done, err := share(ctx, f, keyOf("chart", url, want), func(ctx context.Context) (d download) {
		switch {
		case f.cache.has(want):
			d.digest = want
		case isOCI(url):
			d.digest, d.err = f.downloadListedOCI(ctx, url)
		default:
			_, d.err = f.get(ctx, url, validators{}, func(body io.Reader) (err error) {
				d.digest, err = f.addArchive(want, body)
				return err
			})
		}
		return d
	})
	if err != nil {
		return "", err
	}
	return done.digest, done.err
}

// downloadListedOCI fetches a chart that an index lists by an oci:// URL. The registry vouches for its content:
// indexes differ in whether their digest is the archive's or the manifest's.
func (f *Fetcher) downloadListedOCI(ctx context.Context, url string) (string, error) {
	pin, err := f.Resolve(ctx, Ref{Kind: Chart, URL: url}, MinAge)
	if err != nil {
		return "", err
	}
	return f.contentDigest(pin)
}
