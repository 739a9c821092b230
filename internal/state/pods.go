package state

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/env"
)

// The tables of how Pods started. Each is keyed by the Pod's ID.
var (
	// PodEnv holds the env that a Pod started with.
	PodEnv = Table[[]env.Container]{name: "env"}
	// PodEnvUID tells a cluster's Pod from an earlier one of its name. Such a Pod's PodEnv has only hashes of Secret values: see env.Sealed.
	PodEnvUID = Table[types.UID]{name: "env-uid"}
	// StalePods holds since when a fresh resolution has differed.
	StalePods = Table[time.Time]{name: "stale"}
	// ChangedMounts has the Pods whose mounted ConfigMaps or Secrets have changed since they
	// started. That alone doesn't make a Pod stale, since most mounts follow their source.
	ChangedMounts = Table[bool]{name: "changed-mounts"}
)

// ForgetPod removes what was kept of how a Pod started.
func (w *WriteTxn) ForgetPod(id string) {
	PodEnv.Delete(w, id)
	StalePods.Delete(w, id)
	ChangedMounts.Delete(w, id)
}
