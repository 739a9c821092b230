package source

import (
	"io/fs"
	"path"

	"syncd/internal/sync/input"
)

// archive is a fetched chart or artifact as a volume. It is safe for concurrent use.
type archive struct {
	fs.FS
	digest string
}

func openArchive(fetcher *input.Fetcher, pin input.Pin) (*archive, error) {
	files, err := fetcher.Files(pin)
	if err != nil || pin.Kind != input.Chart {
		return &archive{files, pin.Digest}, err
	}
	charts, _ := fs.Glob(files, "*/Chart.yaml") // the pattern is valid
	if len(charts) != 1 {
		return nil, &ContentError{Path: "Chart.yaml", Reason: "the archive does not hold one chart; publish it again with `helm package`"}
	}
	files, err = fs.Sub(files, path.Dir(charts[0]))
	return &archive{files, pin.Digest}, err
}

// isPackagedChart reports whether it holds nothing but a chart's folder, as `helm package` makes it.
func (a *archive) isPackagedChart() bool {
	top, _ := fs.Glob(a.FS, "*") // the patterns are valid
	charts, _ := fs.Glob(a.FS, "*/Chart.yaml")
	return len(top) == 1 && len(charts) == 1
}

func (a *archive) root() entry { return entry{kind: folderEntry} }

func (a *archive) list(folder entry) ([]entry, error) {
	items, err := fs.ReadDir(a.FS, path.Clean(folder.path()))
	if err != nil {
		return nil, fault("the archive is damaged (" + err.Error() + "); publish it again")
	}
	entries := make([]entry, len(items))
	for i, item := range items {
		entries[i] = entry{parent: folder.prefix(), name: item.Name(), kind: kindOf(item.Type())}
	}
	return entries, nil
}

func (a *archive) find(folder entry, name string) (entry, error) {
	e := entry{parent: folder.prefix(), name: name}
	info, err := fs.Lstat(a.FS, e.path())
	if err != nil {
		return e, err
	}
	e.kind = kindOf(info.Mode())
	return e, nil
}

func (a *archive) target(link entry) (string, error) {
	target, err := fs.ReadLink(a.FS, link.path())
	if path.IsAbs(target) {
		return "", errLinkOutside
	}
	return target, err
}

func (a *archive) read(file entry) ([]byte, error) { return fs.ReadFile(a.FS, file.path()) }

func (a *archive) file(file entry, name string, previous *node) (*node, error) {
	n, _, err := a.sniff(file, name, previous)
	return n, err
}

func (a *archive) sniff(file entry, name string, previous *node) (*node, []byte, error) {
	content, err := a.read(file)
	if err != nil {
		return nil, nil, err
	}
	hash := blobHash(content)
	if previous != nil && previous.hash == hash {
		return previous, nil, nil
	}
	return &node{name: name, hash: hash}, content, nil
}

func (a *archive) enter(entry) (entry, error) { return entry{}, errSpecial }

func (a *archive) leadsToFile(entry) bool { return false }

func (a *archive) heed(entry) {}
