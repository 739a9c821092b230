package podman

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// namedVolume is what Podman knows of a volume.
type namedVolume struct {
	Name, Mountpoint string
	Labels           map[string]string
	CreatedAt        time.Time
}

// claim returns the named volume of a claim. Nothing in syncd ever removes one.
func (r *Runtime) claim(ctx context.Context, pod *corev1.Pod, claim *state.Entry) (*volume, error) {
	found, err := r.volumeOf(ctx, claim)
	if err != nil {
		return nil, err
	}
	if err := makeGroupWritable(found.Mountpoint, group(pod)); err != nil {
		return nil, err
	}
	return &volume{folder: found.Mountpoint, named: found.Name, claim: claim.UID}, nil
}

// volumeOf returns the volume that is bound to a claim, and creates it for a new one.
func (r *Runtime) volumeOf(ctx context.Context, claim *state.Entry) (found namedVolume, err error) {
	r.binding.Lock()
	defer r.binding.Unlock()
	all, err := query[namedVolume](ctx, "volume", "ls", "--format", "json")
	if err != nil {
		return found, err
	}
	bound := r.bind(r.store.Read(), claim, all)
	switch at := slices.IndexFunc(all, func(v namedVolume) bool { return v.Name == bound.Volume }); {
	case at >= 0:
		found = all[at]
	case bound.Created:
		return found, fmt.Errorf("the data of %s is missing: Podman has no volume %s. Restore that volume, or to start empty run 'podman volume create %[2]s'", claim.Key, bound.Volume)
	default:
		if found, err = r.createVolume(ctx, claim, bound.Volume); err != nil {
			return found, err
		}
	}
	bound.Created = true
	return found, r.store.Write(func(txn *state.WriteTxn) error { state.ClaimVolumes.Put(txn, claim.Key.ID(), bound); return nil })
}

// bind chooses a claim's volume among those that exist, or else a new name. A claim
// whose name the store has never bound takes the newest volume that was made for that
// name: the store was lost, or restored from before the claim, so that data belongs to this claim.
func (r *Runtime) bind(snapshot *state.ReadTxn, claim *state.Entry, all []namedVolume) state.ClaimVolume {
	bound, known := state.ClaimVolumes.Get(snapshot, claim.Key.ID())
	if known && bound.UID == claim.UID {
		return bound
	}
	first := r.nameOf(claim.Key)
	earlier := slices.DeleteFunc(slices.Clone(all), func(v namedVolume) bool {
		return v.Name != first && (v.Labels[ownerLabel] != r.owner || v.Labels[objectLabel] != claim.Key.ID())
	})
	if !known && len(earlier) == 0 {
		return state.ClaimVolume{UID: claim.UID, Volume: first}
	}
	if !known {
		newest := slices.MaxFunc(earlier, func(a, b namedVolume) int { return a.CreatedAt.Compare(b.CreatedAt) })
		if owner, _ := state.PodmanOwners.Get(snapshot, ownerRow); !owner.Upgraded || newest.Labels[uidLabel] != "" {
			return state.ClaimVolume{UID: claim.UID, Volume: newest.Name, Created: true}
		}
	}
	return state.ClaimVolume{UID: claim.UID, Volume: fmt.Sprintf("%s_%.8s", first, claim.UID)}
}

func (r *Runtime) createVolume(ctx context.Context, claim *state.Entry, name string) (found namedVolume, err error) {
	err = runCommand(ctx, "volume", "create", "--label", ownerLabel+"="+r.owner, "--label", objectLabel+"="+claim.Key.ID(), "--label", uidLabel+"="+string(claim.UID), name)
	if err != nil {
		return found, err
	}
	r.log.Info("created the empty volume "+name, zap.Stringer("object", claim.Key))
	if found, err = queryOne[namedVolume](ctx, "volume", "inspect", name); err != nil {
		return found, err
	}
	return found, os.Chmod(found.Mountpoint, 0o777) // for any user; only root can reach it from the host
}

// bindFirstReleaseClaims gives each claim of a store of the first release the volume that it had there, by its name.
func bindFirstReleaseClaims(txn *state.WriteTxn, owner string) {
	used := map[object.Key]bool{}
	for entry := range txn.List(object.Pod, "") {
		pod := entry.Decode().(*corev1.Pod)
		for _, v := range pod.Spec.Volumes {
			if v.PersistentVolumeClaim != nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.ContainerID != "" }) {
				used[object.PersistentVolumeClaim.Key(pod.Namespace, v.PersistentVolumeClaim.ClaimName)] = true
			}
		}
	}
	for _, claim := range slices.Collect(txn.List(object.PersistentVolumeClaim, "")) {
		state.ClaimVolumes.Put(txn, claim.Key.ID(), state.ClaimVolume{UID: claim.UID, Volume: nameUnder(owner, claim.Key), Created: used[claim.Key]})
	}
}

// bindClaims returns, marked as bound, the claims whose status doesn't say so yet. Every claim here counts as bound.
func bindClaims(snapshot *state.ReadTxn) (observed []object.Typed) {
	for entry := range snapshot.List(object.PersistentVolumeClaim, "") {
		if claim := entry.Decode().(*corev1.PersistentVolumeClaim); claim.Status.Phase != corev1.ClaimBound {
			claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes}
			observed = append(observed, claim)
		}
	}
	return observed
}
