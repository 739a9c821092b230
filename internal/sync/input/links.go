package input

import (
	"io/fs"
	"path"
)

// These make a tree an fs.ReadLinkFS, for a caller that has rules of its own for links.

func (t *tree) Lstat(name string) (fs.FileInfo, error) {
	link := t.link(name)
	if link == "" {
		return fs.Stat(t, name)
	}
	return t.special[link].FileInfo(), nil
}

func (t *tree) ReadLink(name string) (string, error) {
	link := t.link(name)
	if link == "" {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return t.special[link].Comment, nil
}

// link returns the path in the archive of a name that is a symbolic link, and otherwise nothing.
func (t *tree) link(name string) string {
	folder, err := t.follow(path.Dir(name))
	link := path.Join(folder, zipName(path.Base(name)))
	if err != nil || t.special[link] == nil || t.special[link].Mode()&fs.ModeSymlink == 0 {
		return ""
	}
	return link
}
