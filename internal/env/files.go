package env

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// File is a file that a container gets from a ConfigMap or a Secret.
type File struct {
	Path    string `json:"path"`
	From    string `json:"from,omitempty"`
	Content string `json:"content,omitempty"` // empty if Secret or Binary is set
	Secret  bool   `json:"secret,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	// Error says why the volume can't be mounted. Path is then the mount's.
	Error string `json:"error,omitempty"`

	content Content
}

// Content is a file as a runtime writes it. It may be a Secret's.
type Content struct {
	Data string
	Mode fs.FileMode
}

// Contents returns, by path, the files that a volume takes from ConfigMaps and Secrets now.
func Contents(pod *corev1.Pod, volume *corev1.Volume, config Config) (map[string]Content, error) {
	files, contents := map[string]File{}, map[string]Content{}
	for _, p := range projections(volume) {
		if err := p.project(files, pod.Namespace, config); err != nil {
			return nil, err
		}
	}
	for name, file := range files {
		contents[name] = file.content
	}
	return contents, nil
}

// Mounts lists, in order of path, the files that a container would get now.
func Mounts(pod *corev1.Pod, containerName string, config Config) []File {
	container := findContainer(pod, containerName)
	if container == nil {
		return nil
	}
	var files []File
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if i < 0 {
			continue
		}
		subPath := mount.SubPath
		if mount.SubPathExpr != "" {
			subPath = resolve(pod, container, config).expand(mount.SubPathExpr).Value
		}
		inVolume := map[string]File{} // of two projections to one path the later wins
		for _, p := range projections(&pod.Spec.Volumes[i]) {
			if err := p.project(inVolume, pod.Namespace, config); err != nil {
				files = append(files, File{Path: mount.MountPath, From: p.kind.Kind + " " + p.name, Error: err.Error()})
			}
		}
		for name, file := range inVolume {
			if rest, ok := below(subPath, name); ok {
				file.Path, file.content = path.Join(mount.MountPath, rest), Content{}
				files = append(files, file)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// below returns a file's path from a subPath, if that is the file or holds it.
func below(subPath, name string) (string, bool) {
	if subPath = path.Clean(subPath); subPath == "." {
		return name, true
	}
	return strings.CutPrefix(name+"/", subPath+"/")
}

// project adds the projection's files to a volume.
func (p projection) project(volume map[string]File, namespace string, config Config) error {
	keys, ok := p.keys(namespace, config)
	if !ok && !p.optional {
		return fmt.Errorf("%s %q not found", strings.ToLower(p.kind.Kind), p.name)
	}
	if len(p.items) == 0 {
		maps.Copy(volume, keys)
	}
	for _, item := range p.items {
		if file, ok := keys[item.Key]; ok {
			if item.Mode != nil {
				file.content.Mode = fs.FileMode(*item.Mode).Perm()
			}
			volume[path.Clean(item.Path)] = file
		} else if !p.optional {
			return fmt.Errorf("couldn't find key %s in %s %s/%s", item.Key, p.kind.Kind, namespace, p.name)
		}
	}
	return nil
}

// keys returns a file, as yet without a path, for each key of the object.
func (p projection) keys(namespace string, config Config) (map[string]File, bool) {
	files := map[string]File{}
	from, mode := p.kind.Kind+" "+p.name+", key ", fs.FileMode(*cmp.Or(p.mode, new(int32(0o644)))).Perm()
	if p.kind == object.Secret {
		secret, ok := config.Secret(namespace, p.name)
		if !ok {
			return nil, false
		}
		for key, data := range secret.Data {
			files[key] = File{From: from + key, Secret: true, content: Content{string(data), mode}}
		}
		return files, true
	}
	configMap, ok := config.ConfigMap(namespace, p.name)
	if !ok {
		return nil, false
	}
	for key, text := range configMap.Data {
		files[key] = File{From: from + key, Content: text, content: Content{text, mode}}
	}
	for key, data := range configMap.BinaryData {
		files[key] = File{From: from + key, Binary: true, content: Content{string(data), mode}}
	}
	return files, true
}
