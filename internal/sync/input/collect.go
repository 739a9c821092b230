package input

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// How long an input that no revision uses stays after it was fetched or last resolved.
const (
	keepInState = 24 * time.Hour
	keepForUser = 30 * 24 * time.Hour
)

// Keep removes from the cache all but these Pins and what was fetched or resolved in the last day.
// It lists the whole cache, so it is for occasional use. The user's cache is left to Close.
func (f *Fetcher) Keep(pins []Pin) error {
	if f.forCommand {
		return nil
	}
	return f.collect(pins, f.now().Add(-keepInState))
}

func (f *Fetcher) collect(pins []Pin, since time.Time) error {
	content, resolutions, indexes := map[string]bool{}, map[string]bool{}, map[string]bool{}
	keep := func(pin Pin) {
		for _, digest := range append(f.layersOf(pin), pin.Digest) {
			content[filepath.Base(f.cache.path(digest))] = true
		}
	}
	for _, pin := range pins {
		keep(pin)
	}
	f.mu.Lock()
	maps.DeleteFunc(f.resolutions, func(_ string, known resolution) bool { return known.At.Before(since) })
	maps.DeleteFunc(f.indexes, func(_ string, known index) bool { return known.At.Before(since) })
	for key := range f.indexes {
		indexes[key] = true
	}
	recent := maps.Clone(f.resolutions)
	f.mu.Unlock()
	for key, known := range recent {
		resolutions[key] = true
		keep(known.Pin)
	}
	isUsed := func(key string) bool {
		var stored resolution
		return resolutions[key] || f.cache.load(resolutionsFolder, key, &stored) && f.holds(stored.Pin)
	}
	return errors.Join(
		f.cache.remove(contentFolder, since, func(name string) bool { return content[name] }),
		f.cache.remove(resolutionsFolder, since, isUsed),
		f.cache.remove(indexesFolder, since, func(key string) bool { return indexes[key] }),
		f.cache.remove(partialFolder, since, func(string) bool { return false }),
	)
}

// layersOf returns the digests of what a Pin's manifest lists, if it has one. If that is lost, so is the way to them.
func (f *Fetcher) layersOf(pin Pin) (digests []string) {
	if !isOCI(pin.URL) {
		return nil
	}
	content, _ := f.cache.read(pin.Digest)
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return nil
	}
	for _, layer := range manifest.Layers {
		digests = append(digests, layer.Digest.String())
	}
	return digests
}

// remove deletes the files of a folder that were written before a time and are not in use.
func (c *cache) remove(folder string, before time.Time, isUsed func(name string) bool) error {
	entries, err := os.ReadDir(filepath.Join(c.dir(), folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		info, gone := entry.Info()
		if gone == nil && info.ModTime().Before(before) && !isUsed(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir(), folder, entry.Name())))
		}
	}
	return err
}
