package podman

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"syncd/internal/config"
	"syncd/internal/state"
)

// The owner is in the name and the labels of all that a daemon makes. It starts as a
// hash of the state folder's path, so that a folder which is lost and made anew finds
// its volumes. From then on it is stored, and goes along with the folder and its backups.

const ownerRow = "owner"

// ownerFile repeats the store's row, for when the store's file is lost, and for other daemons to read.
const ownerFile = "podman-owner"

// StoreOwner decides which containers and volumes are a state folder's. It must precede the first sync.
func StoreOwner(settings config.Podman, folder string, store *state.Store) error {
	var owner state.PodmanOwner
	err := store.Write(func(txn *state.WriteTxn) error {
		upgrade := txn.HasRuntime() && !state.PodmanOwners.Has(&txn.ReadTxn, ownerRow)
		owner = ownerOf(&txn.ReadTxn, folder)
		if settings.Owner != "" && settings.Owner != owner.Name {
			owner = state.PodmanOwner{Name: settings.Owner, Folder: realPath(folder)}
			state.ClaimVolumes.DeleteAll(txn, "")
		}
		if upgrade {
			owner.Upgraded = true
			bindFirstReleaseClaims(txn, owner.Name)
		}
		state.PodmanOwners.Put(txn, ownerRow, owner)
		return nil
	})
	if err != nil {
		return err
	}
	return writeOwnerFile(folder, owner)
}

func ownerOf(snapshot *state.ReadTxn, folder string) state.PodmanOwner {
	if owner, ok := state.PodmanOwners.Get(snapshot, ownerRow); ok {
		return owner
	}
	if owner := readOwnerFile(folder); owner.Name != "" {
		return state.PodmanOwner{Name: owner.Name, Folder: owner.Folder}
	}
	return state.PodmanOwner{Name: hashOfPath(folder), Folder: realPath(folder)}
}

func realPath(folder string) string {
	resolved, _ := filepath.EvalSymlinks(folder) // it is empty for a folder that is gone
	return cmp.Or(resolved, folder)
}

func hashOfPath(folder string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(realPath(folder))))
}

// readOwnerFile returns the zero owner for a folder that has none.
func readOwnerFile(folder string) (owner state.PodmanOwner) {
	text, _ := os.ReadFile(filepath.Join(folder, ownerFile))
	_ = json.Unmarshal(text, &owner)
	return owner
}

func writeOwnerFile(folder string, owner state.PodmanOwner) error {
	if readOwnerFile(folder) == owner {
		return nil
	}
	text, _ := json.Marshal(owner) // encoding strings can't fail
	return os.WriteFile(filepath.Join(folder, ownerFile), text, 0o600)
}

// Removal returns the command that removes the containers, the rules and the Caddy of a state folder's daemon.
func Removal(snapshot *state.ReadTxn, folder string) string {
	return fmt.Sprintf("kill $(cat /run/syncd-%[2]s/caddy.pid); podman pod ps -q --filter label=%[1]s=%[2]s | xargs podman pod rm -f; "+
		"podman network rm syncd-%[2]s; nft delete table ip syncd-%[2]s", ownerLabel, ownerOf(snapshot, folder).Name)
}

// takeOwnership fails while another state folder has the same owner, since each daemon would remove the
// other's containers. That is the original of a copy, or one that was moved away from this folder's path.
func (r *Runtime) takeOwnership(ctx context.Context) error {
	owner, here := ownerOf(r.store.Read(), r.stateFolder), realPath(r.stateFolder)
	// A folder that has moved leaves its new path on an empty volume, where the next one at its old path finds it.
	marker := "syncd-" + r.owner
	marked, _ := queryOne[namedVolume](ctx, "volume", "inspect", marker) // most owners have none
	movedTo, _ := url.PathUnescape(marked.Labels[folderLabel])
	for _, other := range []string{owner.Folder, movedTo} {
		if other != "" && readOwnerFile(other).Name == r.owner && !sameFolder(other, here) {
			return fmt.Errorf("the containers and volumes of the owner %s belong to the state folder %s. If this folder replaces that one, remove or rename that one. "+
				"To run beside it, on new volumes, set owner = %q in [podman]", r.owner, other, hashOfPath(here+"/"+r.owner))
		}
	}
	if movedTo != "" && movedTo != here {
		if err := runCommand(ctx, "volume", "rm", marker); err != nil {
			return err
		}
	}
	if movedTo != here && r.owner != hashOfPath(here) {
		if err := runCommand(ctx, "volume", "create", "--label", ownerLabel+"="+r.owner, "--label", folderLabel+"="+url.PathEscape(here), marker); err != nil {
			return err
		}
	}
	owner.Folder = here
	if err := r.store.Write(func(txn *state.WriteTxn) error { state.PodmanOwners.Put(txn, ownerRow, owner); return nil }); err != nil {
		return err
	}
	return writeOwnerFile(r.stateFolder, owner)
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a) // SameFile is false for one that is missing
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
