package podman

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"syncd/internal/object"

	corev1 "k8s.io/api/core/v1"
)

const pullTimeout = 30 * time.Minute

// image is what Podman knows of an image that it has.
type image struct {
	ID     string
	Config struct {
		User                 string
		Env, Entrypoint, Cmd []string
	}
}

// qualified spells out the registry that Kubernetes takes for granted, and Podman doesn't.
func qualified(name string) string {
	first, _, nested := strings.Cut(name, "/")
	switch {
	case !nested:
		return "docker.io/library/" + name
	case first != "localhost" && !strings.ContainsAny(first, ".:"):
		return "docker.io/" + name
	}
	return name
}

// findImage also finds what `podman build -t NAME` made, which it calls localhost/NAME.
func findImage(ctx context.Context, name string) (found image, builtHere bool, err error) {
	if qualified(name) != name {
		if found, err = queryOne[image](ctx, "image", "inspect", "--", "localhost/"+name); err == nil {
			return found, true, nil
		}
	}
	found, err = queryOne[image](ctx, "image", "inspect", "--", qualified(name))
	return found, strings.HasPrefix(name, "localhost/"), err
}

// ImageEnv returns the ENV of an image that Podman has.
func (r *Runtime) ImageEnv(ctx context.Context, name string) ([]string, error) {
	found, _, err := findImage(ctx, name)
	return found.Config.Env, err
}

// pull returns a container's image, fetched as its policy asks.
func (w *worker) pull(ctx context.Context, spec corev1.Container, name string) (image, error) {
	found, builtHere, err := findImage(ctx, name)
	local := builtHere || spec.ImagePullPolicy == corev1.PullNever
	switch {
	case err == nil && (local || spec.ImagePullPolicy != corev1.PullAlways):
		return found, nil
	case local:
		return found, &startError{reason: "ErrImageNeverPull", message: err.Error() + "; build or load it on this machine", container: spec.Name}
	}
	if w.startError == nil && w.sandbox.ID == "" {
		if err := w.report(ctx, w.pod, &startError{reason: object.ContainerCreating, message: "pulling " + name, container: spec.Name}); err != nil {
			return found, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	command := podman(limited, "pull", "--quiet", "--", qualified(name))
	if logins := w.logins(); logins != nil {
		file, err := memoryFile(logins)
		if err != nil {
			return found, err
		}
		defer file.Close()
		command.ExtraFiles, command.Args = []*os.File{file}, slices.Insert(command.Args, 2, "--authfile", "/proc/self/fd/3")
	}
	if _, err := output(command); err != nil {
		return found, &startError{reason: "ErrImagePull", message: err.Error(), container: spec.Name}
	}
	found, _, err = findImage(ctx, name)
	return found, err
}

// logins merges the imagePullSecrets of the Pod and of its service account, or returns nil.
func (w *worker) logins() []byte {
	type file struct {
		Auths map[string]registryLogin `json:"auths"`
	}
	snapshot, merged := w.runtime.store.Read(), file{map[string]registryLogin{}}
	references := w.pod.Spec.ImagePullSecrets
	if account := snapshot.Get(object.ServiceAccount.Key(w.pod.Namespace, cmp.Or(w.pod.Spec.ServiceAccountName, "default"))); account != nil && references == nil {
		references = account.Decode().(*corev1.ServiceAccount).ImagePullSecrets
	}
	for _, reference := range references {
		var one file
		if secret, ok := snapshot.Secret(w.pod.Namespace, reference.Name); ok && json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &one) == nil {
			maps.Copy(merged.Auths, one.Auths)
		}
	}
	if len(merged.Auths) == 0 {
		return nil
	}
	for registry, login := range merged.Auths {
		if login.Auth == "" { // Podman reads only this form
			merged.Auths[registry] = registryLogin{Auth: base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))}
		}
	}
	text, _ := json.Marshal(merged) // encoding strings can't fail
	return text
}

type registryLogin struct {
	Auth     string `json:"auth"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}
