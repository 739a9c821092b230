package state

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/app"
	"syncd/internal/object"
)

// The tables of what has left its source.
var (
	// RecentPrunes is keyed by the app's Row of an object's ID.
	RecentPrunes = Table[RecentPrune]{name: "recent-prunes"}
	// DeferredPrunes is keyed by the object's ID.
	DeferredPrunes = Table[DeferredPrune]{name: "deferred-prunes"}
)

// RecentPrune is a deletion that counts towards the limit on an app's next ones.
type RecentPrune struct {
	Time time.Time `json:"time"`
	// Of is how many objects the app had before it.
	Of int `json:"of"`
}

// DeferredPrune is a ConfigMap or a Secret that left its source, and stays until the Pods of an earlier template are gone.
type DeferredPrune struct {
	App app.ID    `json:"source"`
	UID types.UID `json:"uid"`
	// Users are the controllers of those Pods.
	Users []object.Key `json:"users,omitempty"`
	// Error says why the target refused to delete it, and RetryAt when it is asked again.
	Error   string    `json:"error,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}
