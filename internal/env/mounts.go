package env

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// rootCertificate is the ConfigMap that a cluster puts in every namespace and mounts in every Pod.
const rootCertificate = "kube-root-ca.crt"

// Mount is a container's mount of ConfigMaps or Secrets, with enough to see that its files have changed.
type Mount struct {
	Path string `json:"path"`
	// SubPath says that the container keeps the files that it started with. Other mounts follow their source.
	SubPath bool `json:"subPath,omitempty"`
	// Digest is a hash of the files, salted with the Pod's UID. It is empty if a required source or key is missing.
	Digest string `json:"digest,omitempty"`
}

// mount adds one of a container's mounts, if its volume holds ConfigMaps or Secrets.
func (r *resolution) mount(mount corev1.VolumeMount) {
	at := slices.IndexFunc(r.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
	if at < 0 {
		return
	}
	sources := slices.DeleteFunc(projections(&r.pod.Spec.Volumes[at]), func(p projection) bool {
		return p.kind == object.ConfigMap && p.name == rootCertificate // it is the cluster's, and no workload's config
	})
	if len(sources) == 0 {
		return
	}
	subPath := mount.SubPath
	if mount.SubPathExpr != "" {
		subPath = r.expand(mount.SubPathExpr).Value
	}
	found, files := Mount{Path: mount.MountPath, SubPath: subPath != ""}, map[string]File{}
	for _, p := range sources {
		if err := p.project(files, r.pod.Namespace, r.config); err != nil {
			if r.Error == "" {
				r.Error, r.Unmountable = fmt.Sprintf("volume %s: %v", mount.Name, err), true
			}
			r.Mounts = append(r.Mounts, found)
			return
		}
	}
	hash := sha256.New()
	fmt.Fprint(hash, r.pod.UID)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, ok := below(subPath, name); ok {
			data := files[name].content.Data
			fmt.Fprintf(hash, "%q %d %s", name, len(data), data)
		}
	}
	found.Digest = fmt.Sprintf("%.16x", hash.Sum(nil))
	r.Mounts = append(r.Mounts, found)
}

// digestAt returns the digest of the mount at a path, which is empty if its files are not known.
func (c Container) digestAt(path string) string {
	for _, mount := range c.Mounts {
		if mount.Path == path {
			return mount.Digest
		}
	}
	return ""
}

// changedMounts returns the fresh mounts whose files differ from those that a container is known to have started with.
func changedMounts(started, fresh Container) (changed []Mount) {
	for _, mount := range fresh.Mounts {
		if was := started.digestAt(mount.Path); was != "" && was != mount.Digest {
			changed = append(changed, mount)
		}
	}
	return changed
}

// StaleMounts returns the changed mounts that a running container doesn't follow: those
// through a subPath, and those whose source is gone.
func StaleMounts(started, fresh Container) []Mount {
	return slices.DeleteFunc(changedMounts(started, fresh), func(m Mount) bool { return !m.SubPath && m.Digest != "" })
}

// MountsDiffer reports whether any mounted file has changed since a Pod started.
func MountsDiffer(started, fresh []Container) bool {
	return !slices.EqualFunc(started, fresh, func(a, b Container) bool { return changedMounts(a, b) == nil })
}

// AssumeMounts takes the fresh files for those that a Pod started with, wherever these are not known: it
// started under a release that kept none, or syncd could not read them. It reports whether it changed started.
func AssumeMounts(started, fresh []Container) (changed bool) {
	for i := range min(len(started), len(fresh)) {
		for _, mount := range fresh[i].Mounts {
			if mount.Digest != "" && started[i].digestAt(mount.Path) == "" {
				mounts := slices.DeleteFunc(slices.Clone(started[i].Mounts), func(m Mount) bool { return m.Path == mount.Path })
				mounts = append(mounts, mount)
				started[i].Mounts, changed = mounts, true
			}
		}
	}
	return changed
}

// Replaceable reports whether nothing is known to keep a running Pod's replacement from
// starting. A volume that was never readable doesn't count, since the Pod started all the same.
func Replaceable(started, fresh []Container) bool {
	return slices.EqualFunc(started, fresh, func(a, b Container) bool {
		return !b.LacksEnv() && !slices.ContainsFunc(changedMounts(a, b), func(m Mount) bool { return m.Digest == "" })
	})
}
