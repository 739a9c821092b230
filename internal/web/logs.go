package web

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

const (
	logLines   = 100
	hookLines  = 20
	logTimeout = 5 * time.Second
	logBytes   = 64 << 10 // a line may be of any length
)

// containerLog is the end of what one container has printed.
type containerLog struct{ Container, Text, Error string }

// mayReadLogs reports whether a visitor has a token that may write. An application may print anything, Secrets included.
func (s *server) mayReadLogs(r *http.Request) bool {
	v := s.visitor(r)
	return v.Name != "" && !v.ReadOnly
}

func (s *server) logs(ctx context.Context, pod object.Key, containers []string) (logs []containerLog) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	for _, name := range containers {
		logs = append(logs, readLog(name, func(out io.Writer) error {
			return s.Reporter.Logs(ctx, pod, corev1.PodLogOptions{Container: name, TailLines: new(int64(logLines))}, out)
		}))
	}
	return logs
}

// hookLogs returns the last lines of each hook that has failed.
func (s *server) hookLogs(ctx context.Context, hooks []api.Hook) (logs []containerLog) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	for _, hook := range hooks {
		switch {
		case hook.Pod != "":
			logs = append(logs, readLog(hook.Key().String(), func(out io.Writer) error { return s.Reporter.HookLog(ctx, hook, hookLines, out) }))
		case hook.State == state.HookFailed:
			logs = append(logs, containerLog{Container: hook.Key().String(), Error: "It has no Pod left to read from."})
		}
	}
	return logs
}

func readLog(title string, read func(io.Writer) error) containerLog {
	var text strings.Builder
	log := containerLog{Container: title}
	if err := read(&text); err != nil {
		log.Error = strings.TrimPrefix(err.Error(), api.ErrBadRequest.Error()+": ")
	}
	log.Text = strings.ToValidUTF8(text.String()[max(0, text.Len()-logBytes):], "\uFFFD")
	return log
}
