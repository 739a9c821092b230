// Package hook receives push webhooks from GitHub, GitLab and Gitea. A delivery
// only makes syncd look at a source now. Its payload is never parsed, so a
// replayed one can do no more than the next poll would.
package hook

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"syncd/internal/config"
)

// Route is the pattern that the handler answers.
const Route = "POST /v1/hooks/{source}"

const (
	maxBody     = 25 << 20 // the most that GitHub sends; it is hashed as it arrives, never kept
	readTimeout = 30 * time.Second
)

// Engine is the part of the sync engine that a webhook may reach.
type Engine interface {
	Sources() []config.Source
	Nudge(source string)
}

type receiver struct {
	engine Engine
	log    *zap.Logger
}

// New returns the handler of Route. It needs no token check in front of it, and bounds the body itself.
func New(engine Engine, log *zap.Logger) http.Handler {
	// Anyone who can reach the port can be refused, and must not fill the log that way.
	log = log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 5, 0)
	}))
	mux := http.NewServeMux()
	mux.Handle(Route, receiver{engine, log})
	return mux
}

func (h receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("source")
	// The body is read even without a secret, so that no answer tells which sources exist.
	secret, refusal := h.secret(name)
	proof := proofIn(r.Header, secret)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout)) // not every writer has one
	if _, err := io.Copy(proof, http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			http.Error(w, fmt.Sprintf("the body is larger than %d MiB; the next poll will find the push", maxBody>>20), http.StatusRequestEntityTooLarge)
		} else {
			http.Error(w, "the body did not arrive whole; deliver it again", http.StatusBadRequest)
		}
		return
	}
	if refusal == nil {
		refusal = proof.check()
	}
	switch {
	case refusal != nil:
		h.log.Warn("refused a webhook", zap.String("source", fmt.Sprintf("%.63s", name)), zap.Error(refusal))
		http.Error(w, "not verified; check the source's name in the URL and the webhook's secret; syncd's log gives the cause", http.StatusUnauthorized)
	case r.Header.Get("X-GitHub-Event") == "ping":
		fmt.Fprintln(w, "verified")
	default:
		h.engine.Nudge(name)
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintln(w, "verified; looking at the source now")
	}
}

// secret reads a source's secret afresh, since both the sources and the file can change.
func (h receiver) secret(name string) (string, error) {
	for _, source := range h.engine.Sources() {
		if source.Name != name {
			continue
		}
		if !source.Webhook.IsSet() {
			return "", errors.New("the source takes no webhooks; set its webhook_secret_file or webhook_secret_env")
		}
		secret, err := source.Webhook.Read()
		if err != nil {
			return "", fmt.Errorf("reading webhook_secret_file or webhook_secret_env: %w", err)
		}
		return secret, nil
	}
	return "", errors.New("no source has this name; correct the webhook's URL")
}
