package podman

import (
	"io/fs"
	"os"
	"syscall"
)

// makeGroupWritable lets a group, if there is one, write all of a volume. It does nothing if the top folder shows that this was done.
func makeGroupWritable(folder string, id int) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	top, err := root.Stat(".")
	if err != nil || id < 0 || int(top.Sys().(*syscall.Stat_t).Gid) == id && top.Mode()&fs.ModeSetgid != 0 {
		return err
	}
	give := func(name string) error {
		info, err := root.Lstat(name)
		if err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
		mode := info.Mode() | 0o060
		if info.IsDir() {
			mode |= fs.ModeSetgid | 0o010
		}
		if err := root.Lchown(name, -1, id); err != nil {
			return err
		}
		return root.Chmod(name, mode)
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return give(name)
	})
	if err != nil {
		return err
	}
	return give(".") // last, so that a walk that was cut short is made again
}
