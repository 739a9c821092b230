package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// volumes is what has been prepared for one Pod, by name. ConfigMaps, Secrets and
// emptyDirs are folders in the state folder, since Podman 4.3 would share them between Pods by name.
type volumes map[string]*volume

type volume struct {
	folder string
	named  string                 // Podman's volume, for a claim
	claim  types.UID              // of the claim that the named volume is bound to
	files  map[string]env.Content // as last written; nil unless it is made from the store
}

// prepare makes what is missing, and brings files up to date as the kubelet does.
func (v volumes) prepare(ctx context.Context, r *Runtime, pod *corev1.Pod, snapshot *state.ReadTxn) error {
	for _, spec := range pod.Spec.Volumes {
		var err error
		switch folder := filepath.Join(r.folder, string(pod.UID), spec.Name); {
		case !mounted(pod, spec.Name): // a kubelet skips it too
		case spec.HostPath != nil:
			v[spec.Name] = &volume{folder: spec.HostPath.Path}
		case spec.ConfigMap != nil, spec.Secret != nil, spec.Projected != nil, spec.DownwardAPI != nil:
			v[spec.Name] = cmp.Or(v[spec.Name], &volume{folder: folder})
			err = v[spec.Name].project(pod, &spec, snapshot)
		case spec.PersistentVolumeClaim != nil:
			claim := snapshot.Get(object.PersistentVolumeClaim.Key(pod.Namespace, spec.PersistentVolumeClaim.ClaimName))
			if claim == nil {
				err = fmt.Errorf("persistentvolumeclaim %q not found", spec.PersistentVolumeClaim.ClaimName)
			} else if v[spec.Name] == nil || v[spec.Name].claim != claim.UID {
				v[spec.Name], err = r.claim(ctx, pod, claim)
			}
		case v[spec.Name] != nil:
		case spec.EmptyDir != nil:
			if err = makeFolder(folder, 0o777, pod); err == nil {
				v[spec.Name] = &volume{folder: folder}
			}
		default:
			err = errors.New("its type is not one that this runtime has")
		}
		if err != nil {
			return fmt.Errorf("volume %s: %w", spec.Name, err)
		}
	}
	return nil
}

// placement names where a Pod's volumes are, so that its sandbox is made anew when the state folder has
// moved or a claim was replaced. It is empty while neither has happened, as in the first release's sandboxes.
func (v volumes) placement(r *Runtime, pod *corev1.Pod) string {
	var places []string
	for _, spec := range pod.Spec.Volumes {
		switch found, claim := v[spec.Name], spec.PersistentVolumeClaim; {
		case found == nil, spec.HostPath != nil:
		case claim != nil && found.named != r.nameOf(object.PersistentVolumeClaim.Key(pod.Namespace, claim.ClaimName)):
			places = append(places, found.named)
		case claim == nil && r.pathHash != r.owner:
			places = append(places, r.pathHash)
		}
	}
	return strings.Join(places, " ")
}

func mounted(pod *corev1.Pod, volume string) bool {
	return slices.ContainsFunc(object.Containers(&pod.Spec), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume })
	})
}

// group returns the Pod's fsGroup, or the -1 with which chown leaves a group alone.
func group(pod *corev1.Pod) int {
	if security := pod.Spec.SecurityContext; security != nil && security.FSGroup != nil {
		return int(*security.FSGroup)
	}
	return -1
}

func makeFolder(folder string, mode fs.FileMode, pod *corev1.Pod) error {
	if group(pod) >= 0 {
		mode |= fs.ModeSetgid | 0o070
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := os.Chown(folder, -1, group(pod)); err != nil {
		return err
	}
	return os.Chmod(folder, mode)
}

// project writes a volume's files. Each is replaced whole, so a container never reads half of one.
func (v *volume) project(pod *corev1.Pod, spec *corev1.Volume, snapshot *state.ReadTxn) error {
	files, err := env.Contents(pod, spec, snapshot)
	if err != nil || v.files != nil && maps.Equal(files, v.files) {
		return err
	}
	if err := makeFolder(v.folder, 0o755, pod); err != nil {
		return err
	}
	root, err := os.OpenRoot(v.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, wanted := files[name]; err == nil && !wanted && !entry.IsDir() {
			return root.Remove(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	for name, file := range files {
		if group(pod) >= 0 {
			file.Mode |= 0o040
		}
		if was, _ := root.ReadFile(name); was != nil && string(was) == file.Data {
			continue // so that a restart of syncd wakes no file watcher
		}
		if err := replaceFile(root, name, file); err != nil {
			return err
		}
	}
	v.files = files
	return nil
}

// replaceFile leaves the old file unless the new one is whole.
func replaceFile(root *os.Root, name string, file env.Content) error {
	const temporary = "..new" // no key starts with two dots
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.WriteFile(temporary, []byte(file.Data), 0o600); err != nil {
		return err
	}
	if err := root.Chmod(temporary, file.Mode); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

// source returns what Podman is to mount. It is asked again before each start, since
// a container may have put a link to the host where a subPath was.
func (v volumes) source(pod *corev1.Pod, mount corev1.VolumeMount) (source corev1.VolumeSource, readOnly bool, err error) {
	found := v[mount.Name]
	if found == nil {
		return source, false, errors.New("it is not ready")
	}
	spec := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(spec corev1.Volume) bool { return spec.Name == mount.Name })]
	readOnly = mount.ReadOnly || found.files != nil || spec.PersistentVolumeClaim != nil && spec.PersistentVolumeClaim.ReadOnly
	switch {
	case mount.SubPathExpr != "":
		return source, false, errors.New("subPathExpr is not supported; use subPath")
	case mount.SubPath != "":
		err = found.ensure(mount.SubPath)
		source.HostPath = &corev1.HostPathVolumeSource{Path: filepath.Join(found.folder, mount.SubPath)}
	case found.named != "":
		source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: found.named}
	default:
		source.HostPath = cmp.Or(spec.HostPath, &corev1.HostPathVolumeSource{Path: found.folder})
	}
	return source, readOnly, err
}

// ensure makes a subPath if need be, and fails if it leads out of the volume.
func (v *volume) ensure(subPath string) error {
	root, err := os.OpenRoot(v.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err = root.Stat(subPath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	top, err := root.Stat(".")
	if err != nil {
		return err
	}
	if err := root.MkdirAll(subPath, 0o755); err != nil {
		return err
	}
	return root.Chmod(subPath, top.Mode())
}

// removeOrphanFolders removes the folders of the Pods that are gone from both the store and Podman.
// One that can't be removed blocks no Pod, so it is logged once and tried again.
func (r *Runtime) removeOrphanFolders(snapshot *state.ReadTxn) {
	kept := map[string]bool{}
	for entry := range snapshot.List(object.Pod, "") {
		kept[string(entry.UID)] = true
	}
	for _, s := range r.inventory {
		kept[s.Labels[uidLabel]] = true
	}
	folders, _ := os.ReadDir(r.folder) // there is none before the first volume
	unremovable := map[string]bool{}
	for _, folder := range folders {
		if name := folder.Name(); !kept[name] {
			if err := os.RemoveAll(filepath.Join(r.folder, name)); err != nil {
				if unremovable[name] = true; !r.unremovable[name] {
					r.log.Warn("can't remove a deleted Pod's volumes; trying again", zap.Error(err))
				}
			}
		}
	}
	r.unremovable = unremovable
}
