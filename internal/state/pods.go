package state

// ChangedMounts is keyed by the ID of a Pod whose mounted ConfigMaps or Secrets have
// changed since it started. That alone doesn't make it stale, since most mounts follow their source.
var ChangedMounts = Table[bool]{name: "changed-mounts"}

// ForgetPod removes what was kept of how a Pod started.
func (w *WriteTxn) ForgetPod(id string) {
	PodEnv.Delete(w, id)
	StalePods.Delete(w, id)
	ChangedMounts.Delete(w, id)
}
