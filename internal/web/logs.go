package web

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/object"
)

const (
	logLines   = 100
	logTimeout = 5 * time.Second
	logBytes   = 64 << 10 // a line may be of any length
)

// containerLog is the end of what one container has printed.
type containerLog struct{ Container, Text, Error string }

func (s *server) logs(ctx context.Context, pod object.Key, containers []string) (logs []containerLog) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	for _, name := range containers {
		var text strings.Builder
		log := containerLog{Container: name}
		if err := s.Reporter.Logs(ctx, pod, corev1.PodLogOptions{Container: name, TailLines: new(int64(logLines))}, &text); err != nil {
			log.Error = strings.TrimPrefix(err.Error(), api.ErrBadRequest.Error()+": ")
		}
		log.Text = strings.ToValidUTF8(text.String()[max(0, text.Len()-logBytes):], "\uFFFD")
		logs = append(logs, log)
	}
	return logs
}
