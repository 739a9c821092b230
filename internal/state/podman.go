package state

import "k8s.io/apimachinery/pkg/types"

var (
	// PodmanOwners has one row, under the key "owner", once the store has been used with Podman.
	PodmanOwners = Table[PodmanOwner]{name: "podman-owner"}
	// ClaimVolumes is keyed by a claim's ID. A row outlives its claim, so that
	// the next claim of that name is known to be another.
	ClaimVolumes = Table[ClaimVolume]{name: "claim-volumes"}
)

// PodmanOwner is the name under which a state folder keeps containers and volumes in Podman.
type PodmanOwner struct {
	Name string `json:"name"`
	// Folder is where the state folder was when it last ran containers.
	Folder string `json:"folder"`
	// Upgraded says that the store comes from a release whose volumes name no claim's UID.
	// Those that had a claim at the upgrade are in ClaimVolumes, so the rest are of deleted claims.
	Upgraded bool `json:"upgraded,omitempty"`
}

// ClaimVolume binds a Podman volume to one claim.
type ClaimVolume struct {
	UID    types.UID `json:"uid"`
	Volume string    `json:"volume"`
	// Created says that the volume has existed, so that its absence means lost data.
	Created bool `json:"created,omitempty"`
}
