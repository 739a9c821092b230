package podman

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// claim returns a claim's named volume. Nothing in syncd ever removes one.
func (r *Runtime) claim(ctx context.Context, pod *corev1.Pod, name string, books *state.ReadTxn) (*volume, error) {
	key := object.PersistentVolumeClaim.Key(pod.Namespace, name)
	if books.Get(key) == nil {
		return nil, fmt.Errorf("persistentvolumeclaim %q not found", name)
	}
	type described struct{ Mountpoint string }
	found, err := askOne[described](ctx, "volume", "inspect", r.nameOf(key))
	if err != nil {
		made := do(ctx, "volume", "create", "--label", ownerLabel+"="+r.owner, "--label", objectLabel+"="+key.ID(), r.nameOf(key))
		if found, err = askOne[described](ctx, "volume", "inspect", r.nameOf(key)); err != nil { // another Pod may have made it meanwhile
			return nil, cmp.Or(made, err)
		}
		if err := os.Chmod(found.Mountpoint, 0o777); err != nil { // for any user; only root can reach it from the host
			return nil, err
		}
	}
	if err := giveToGroup(found.Mountpoint, group(pod)); err != nil {
		return nil, err
	}
	return &volume{folder: found.Mountpoint, named: r.nameOf(key)}, nil
}

// bindClaims returns the claims whose status has yet to say that they are bound, as every claim here is.
func bindClaims(books *state.ReadTxn) (observed []object.Typed) {
	for entry := range books.List(object.PersistentVolumeClaim, "") {
		if claim := entry.Decode().(*corev1.PersistentVolumeClaim); claim.Status.Phase != corev1.ClaimBound {
			claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes}
			observed = append(observed, claim)
		}
	}
	return observed
}

// giveToGroup lets a group, if there is one, write all of a volume, unless its top says that it already may.
func giveToGroup(folder string, id int) error {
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
