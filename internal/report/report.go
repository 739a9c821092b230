// Package report has the read models: what the page, the JSON API and the commands show. It changes nothing.
package report

import (
	"context"
	"io"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// Reporter describes an engine's sources and objects. Its methods are safe for concurrent use.
type Reporter struct {
	// Runtime, if set before the first use, runs the Pods.
	Runtime Runtime
	// RuntimeWarnings, if set, gives the runtime's warnings while none runs, as in a plan or a single sync.
	RuntimeWarnings func(*state.ReadTxn) map[object.Key]object.Problems

	engine    *sync.Engine
	suspects  health.Suspects
	lastDrift atomic.Pointer[DriftReport]
}

// Runtime runs the embedded store's Pods.
type Runtime interface {
	// Fault says why no container can be started or stopped, or is nil.
	Fault() error
	// Warnings says what it does not do for each object.
	Warnings() map[object.Key]object.Problems
	Logs(ctx context.Context, pod types.UID, container corev1.ContainerStatus, options corev1.PodLogOptions, out io.Writer) error
}

// New returns the reporter of an engine.
func New(engine *sync.Engine) *Reporter { return &Reporter{engine: engine} }

// CheckSelection refuses a selection of a source, an app or an override that doesn't exist.
func (r *Reporter) CheckSelection(view reconcile.View, s api.Selection) (err error) {
	if s.Override != "" {
		_, err = StoredOverride(view, s.Override)
	}
	if err == nil && s.Source+s.App != "" {
		_, err = r.engine.FindApp(s.Source, s.App)
	}
	return err
}
