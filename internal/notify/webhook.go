package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"syncd/internal/config"
)

const (
	queueLength   = 100
	maxTries      = 10
	maxRetryAfter = time.Hour
)

// A redirect would turn the POST into a GET, and hand the URL on as its Referer.
var client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// webhook delivers to one URL, in order. Each has its own queue, so a dead one delays no other.
type webhook struct {
	settings              config.Notify
	log                   *zap.Logger
	queue                 chan []byte
	backoff               time.Duration // after the first try
	sent, failed, dropped atomic.Uint64
}

func newWebhook(settings config.Notify, log *zap.Logger) *webhook {
	return &webhook{settings: settings, log: log, queue: make(chan []byte, queueLength), backoff: time.Second}
}

// enqueue never waits: a full queue loses its oldest message.
func (w *webhook) enqueue(body []byte) {
	for {
		select {
		case w.queue <- body:
			return
		default:
		}
		select {
		case <-w.queue:
			w.dropped.Add(1)
			w.log.Warn("too many notifications wait; dropped the oldest")
		default:
		}
	}
}

func (w *webhook) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case body := <-w.queue:
			if !w.deliver(ctx, body) {
				w.log.Warn("stopping with notifications undelivered", zap.Int("count", 1+len(w.queue)))
				return
			}
		}
	}
}

// deliver sends a message or gives it up. It returns false if the context ended first.
func (w *webhook) deliver(ctx context.Context, body []byte) bool {
	for try := 1; ; try++ {
		failure := w.send(ctx, body)
		if failure == nil {
			w.sent.Add(1)
			return true
		} else if ctx.Err() != nil {
			return false
		}
		w.failed.Add(1)
		if failure.final || try == maxTries {
			w.dropped.Add(1)
			w.log.Error("gave up on a notification; check the webhook's URL", zap.String("error", failure.reason), zap.Int("tries", try))
			return true
		} else if try == 1 {
			w.log.Warn("a notification failed; trying again", zap.String("error", failure.reason))
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(max(w.backoff<<(try-1), failure.retryAfter)):
		}
	}
}

// failure is why a try failed, in words that hold nothing of the URL or of the reply, which may echo it.
type failure struct {
	reason     string
	final      bool
	retryAfter time.Duration
}

func (w *webhook) send(ctx context.Context, body []byte) *failure {
	url, err := w.settings.URL.Read()
	if err != nil {
		return &failure{reason: "reading the URL: " + err.Error()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return &failure{reason: "the URL is not of the form https://HOST/PATH"}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "syncd")
	response, err := client.Do(request)
	if err != nil {
		return &failure{reason: cause(err)}
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	return &failure{
		reason:     fmt.Sprintf("the receiver answered %d %s", code, http.StatusText(code)),
		final:      code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout,
		retryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now()),
	}
}

// cause names the kind of an error. The error itself quotes the URL, and those within it the host.
func cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	switch network, _ := errors.AsType[net.Error](err); {
	case errors.As(err, new(*net.DNSError)):
		return "the host's name could not be resolved"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the receiver's certificate could not be verified"
	case network != nil && network.Timeout():
		return "no answer in time"
	}
	return "the connection ended without a valid answer"
}

// retryAfter reads seconds or a date.
func retryAfter(header string, now time.Time) (wait time.Duration) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = date.Sub(now)
	}
	return min(max(wait, 0), maxRetryAfter)
}
