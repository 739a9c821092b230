package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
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
	if r.Name == "" && isArchiveName(repository.Path) {
		return f.fetchArchive(ctx, r)
	} else if r.Name == "" {
		return resolution{}, errors.New("no chart is named; give the name of one in this repository")
	}
	indexURL := repository.JoinPath("index.yaml")
	var listed index
	var chosen release
	for _, maxAge := range []time.Duration{r.maxAge, MinAge} { // what is missing may have been published since
		listed, err = f.index(ctx, indexURL.String(), maxAge)
		if err != nil {
			return resolution{}, err
		}
		chosen, err = listed.find(r.Name, r.Version)
		if err == nil {
			break
		}
	}
	if err != nil {
		return resolution{}, err
	}
	archive, err := f.archiveURL(indexURL, chosen.URLs[0])
	if err != nil {
		return resolution{}, fmt.Errorf("the index has no valid URL for version %s; have it corrected, or choose another version", chosen.Version)
	}
	digest, err := f.downloadChart(ctx, archive, chosen)
	if err != nil {
		return resolution{}, fmt.Errorf("version %s: %w", chosen.Version, err)
	}
	return resolution{attempt: attempt{At: listed.At}, Pin: Pin{Resolved: chosen.Version, Digest: digest}, Exact: isExactVersion(r.Version)}, nil
}

// fetchArchive fetches a chart that is named by its archive's own URL.
func (f *Fetcher) fetchArchive(ctx context.Context, r request) (next resolution, err error) {
	next.Pin = r.last.Pin
	next.Validators, err = f.get(ctx, r.URL, r.last.Validators, func(body io.Reader) (err error) {
		next.Pin.Digest, err = f.addArchive("", body)
		return err
	})
	return next, err
}

// archiveURL resolves a URL of an index. One that leaves the index's folder is relative to the server that gave the index.
func (f *Fetcher) archiveURL(index *url.URL, listed string) (string, error) {
	base := index
	route, err := f.Route(index.String())
	if err == nil && !route.Local && (strings.HasPrefix(listed, "/") || strings.HasPrefix(listed, "../")) {
		base, err = url.Parse(route.URL)
	}
	if err != nil {
		return "", err
	}
	archive, err := base.Parse(listed)
	if err != nil {
		return "", err
	}
	if archive.Host == index.Host && archive.Scheme == index.Scheme && archive.RawQuery == "" { // it may be a token
		archive.RawQuery = index.RawQuery
	}
	return archive.String(), nil
}

func (i index) find(name, wanted string) (release, error) {
	releases, ok := i.Charts[name]
	if !ok {
		names := slices.Sorted(maps.Keys(i.Charts))
		if len(names) > 10 { // those that sort beside it are the likeliest
			at, _ := slices.BinarySearch(names, name)
			names = append(names[max(at-5, 0):min(at+5, len(names))], "and more")
		}
		return release{}, fmt.Errorf("the repository has no such chart; correct the name: it has %s", cmp.Or(strings.Join(names, ", "), "none"))
	}
	versions := make([]string, len(releases))
	for at, listed := range releases {
		versions[at] = listed.Version
	}
	version, err := pickVersion(wanted, versions)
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
	key := f.keyFor("index", indexURL, route.URL)
	listed, err := share(ctx, f, f.sinceRefresh(key), func(ctx context.Context) index {
		f.mu.Lock()
		known, ok := f.indexes[key]
		f.mu.Unlock()
		if ok && f.isRecent(known.attempt, maxAge) {
			return known
		}
		if !ok && !f.cache.load(indexesFolder, key, &known) {
			known = index{}
		}
		next, began := known, f.now()
		var err error
		next.Validators, err = f.get(ctx, indexURL, known.Validators, func(body io.Reader) (err error) {
			next.Charts, err = f.downloadIndex(body)
			return err
		})
		if err == nil && next.Validators != known.Validators {
			err = f.cache.save(indexesFolder, key, next)
		}
		if err != nil {
			next = known
		}
		next.attempt = known.next(began, f.now(), err)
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

// downloadIndex puts an index on disk before it reads it, so that one past the limit costs no parsing.
func (f *Fetcher) downloadIndex(body io.Reader) (map[string][]release, error) {
	file, err := f.cache.createPartial()
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, Limit(body, maxIndexSize))
	if err != nil {
		return nil, err
	}
	return readIndex(io.NewSectionReader(file, 0, size))
}

// downloadChart stores a release's archive, once for all the ranges that choose it. It goes by the URL as well as
// the digest, so that an index which lists another release's digest is found out.
func (f *Fetcher) downloadChart(ctx context.Context, url string, chosen release) (string, error) {
	route, err := f.Route(url)
	if err != nil {
		return "", err
	}
	var want string
	if chosen.Digest != "" {
		want = "sha256:" + strings.ToLower(strings.TrimPrefix(chosen.Digest, "sha256:"))
	}
	key := keyOf("archive", Redact(route.URL), chosen.Version, want)
	done, err := share(ctx, f, key, func(ctx context.Context) (d resolution) {
		switch {
		case f.cache.load(resolutionsFolder, key, &d) && f.cache.has(d.Pin.Digest):
			return d
		case isOCI(url):
			d.Pin.Digest, d.err = f.downloadListedOCI(ctx, url)
		default:
			_, d.err = f.get(ctx, url, validators{}, func(body io.Reader) (err error) {
				d.Pin.Digest, err = f.addArchive(want, body)
				return err
			})
		}
		if d.err == nil {
			d.err = f.cache.save(resolutionsFolder, key, d)
		}
		return d
	})
	return done.Pin.Digest, cmp.Or(err, done.err)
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
