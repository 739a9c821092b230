package podman

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"syncd/internal/object"
)

// The labels of a sandbox. A later release reads them from containers that this one made.
const (
	ownerLabel   = "syncd.owner"
	objectLabel  = "syncd.object" // the ID of its Pod or Service
	uidLabel     = "syncd.uid"
	addressLabel = "syncd.address"
	inputsLabel  = "syncd.inputs"   // a hash of what can change in a Pod
	graceLabel   = "syncd.grace"    // in seconds
	stopLabel    = "syncd.stop"     // its containers as JSON, with only what stopping them needs
	excludeLabel = "syncd.excludes" // what no other Pod may start with until this one has stopped
	volumesLabel = "syncd.volumes"  // the placement of its volumes
	folderLabel  = "syncd.folder"   // of the volume that says where a state folder has moved to
)

// sandbox is what Podman calls a pod. It holds the containers of a Pod, or the address and names of a Service.
type sandbox struct {
	ID         string
	Name       string
	InfraID    string
	Labels     map[string]string
	Containers []member

	pid int // of a Service's infra container, once asked
}

type member struct{ ID, Names, Status string }

// container is what Podman knows of one container.
type container struct {
	ID     string
	Name   string
	Image  string
	Config struct {
		StopSignal json.RawMessage // a number in Podman 4, and a name in Podman 5
	}
	State struct {
		Status                     string
		Running, Paused, OOMKilled bool
		Pid                        int
		ExitCode                   int32
		StartedAt, FinishedAt      time.Time
	}
}

// nameOf is the name of a Pod's or a Service's sandbox. No Kubernetes name has an underscore.
func (r *Runtime) nameOf(key object.Key) string { return nameUnder(r.owner, key) }

func nameUnder(owner string, key object.Key) string {
	name := key.Name + "_" + key.Namespace + "_" + owner
	if key.Is(object.Service) {
		return "service_" + name
	}
	return name
}

// sandboxes lists this daemon's own, by name. Nothing else is ever changed or removed.
func (r *Runtime) sandboxes(ctx context.Context, filters ...string) (map[string]sandbox, error) {
	listed, err := query[sandbox](ctx, append([]string{"pod", "ps", "--format", "json", "--filter", "label=" + ownerLabel + "=" + r.owner}, filters...)...)
	own := map[string]sandbox{}
	for _, s := range listed {
		own[s.Name] = s
	}
	return own, err
}

// objectOfKind returns the object that the sandbox is for, if that is of this kind.
func (s sandbox) objectOfKind(kind object.GroupKind) (object.Key, bool) {
	key, err := object.ParseID(s.Labels[objectLabel])
	return key, err == nil && key.Is(kind)
}

// up reports whether the sandbox has its network. After a reboot none has.
func (s sandbox) up() bool {
	return slices.ContainsFunc(s.Containers, func(m member) bool { return m.ID == s.InfraID && (m.Status == "running" || m.Status == "paused") })
}

func (s sandbox) fingerprint() string {
	return fmt.Sprint(slices.SortedFunc(slices.Values(s.Containers), func(a, b member) int { return strings.Compare(a.ID, b.ID) }))
}

func (s sandbox) remove(ctx context.Context) error {
	return runCommand(ctx, "pod", "rm", "--force", "--ignore", "--time", "0", s.ID)
}
