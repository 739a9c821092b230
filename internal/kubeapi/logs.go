package kubeapi

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/api"
)

func (s *server) logs(w http.ResponseWriter, r *request) error {
	options, err := logOptions(r)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	out := &logStream{w: w, limit: options.LimitBytes, full: cancel}
	w.Header().Set("Content-Type", "text/plain")
	switch err := s.reporter.Logs(ctx, r.key(), options, out); {
	case errors.Is(err, api.ErrNotFound):
		return apierrors.NewNotFound(r.resource(), r.name)
	case errors.Is(err, api.ErrBadRequest):
		return apierrors.NewBadRequest(err.Error())
	case out.written > 0:
		return nil // it is too late for a status
	default:
		return err
	}
}

func logOptions(r *request) (options corev1.PodLogOptions, err error) {
	options.Container, options.Follow = r.parameter("container"), isTrue(r.parameter("follow"))
	options.Previous, options.Timestamps = isTrue(r.parameter("previous")), isTrue(r.parameter("timestamps"))
	for name, number := range map[string]**int64{"tailLines": &options.TailLines, "sinceSeconds": &options.SinceSeconds, "limitBytes": &options.LimitBytes} {
		if text := r.parameter(name); text != "" {
			value, bad := strconv.ParseUint(text, 10, 63)
			*number, err = new(int64(value)), errors.Join(err, bad)
		}
	}
	if text := r.parameter("sinceTime"); text != "" {
		options.SinceTime = new(metav1.Time)
		err = errors.Join(err, options.SinceTime.UnmarshalQueryParameter(text))
	}
	return options, err
}

// logStream sends each write at once, up to a limit that may be nil.
type logStream struct {
	w       http.ResponseWriter
	written int64
	limit   *int64
	full    func()
}

func (l *logStream) Write(p []byte) (int, error) {
	part := p
	if l.limit != nil && l.written+int64(len(p)) >= *l.limit {
		part = p[:*l.limit-l.written]
		defer l.full()
	}
	l.written += int64(len(part))
	if _, err := l.w.Write(part); err != nil {
		return 0, err
	}
	return len(p), http.NewResponseController(l.w).Flush()
}
