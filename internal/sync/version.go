package sync

import (
	"context"
	"fmt"

	"syncd/internal/object"
	"syncd/internal/state"
)

// versioned is a target that runs a Kubernetes of its own.
type versioned interface {
	Version(ctx context.Context) (string, error)
}

// learnRelease stores the target's version, which decides whether syncd or the target judges kinds and fields.
func (e *Engine) learnRelease(ctx context.Context) error {
	target, ok := e.target.(versioned)
	if !ok {
		return nil
	}
	version, err := target.Version(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	if e.store.Read().Release() == object.Release(version) {
		return nil
	}
	return e.store.Write(func(txn *state.WriteTxn) error {
		txn.SetRelease(object.Release(version))
		return nil
	})
}

// chartVersion is the version that a plan was given. A cluster's is kept from charts, so that a plan renders as the daemon does.
func (e *Engine) chartVersion() string {
	if _, isCluster := e.target.(versioned); isCluster {
		return ""
	}
	return string(e.store.Read().Release())
}
