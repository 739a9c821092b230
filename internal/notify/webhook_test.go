package notify

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"syncd/internal/config"
)

// webhookTo returns a webhook with a short backoff, and fails the test if it logs any part of its URL.
func webhookTo(t *testing.T, url string) (*webhook, *observer.ObservedLogs) {
	t.Setenv("WEBHOOK", url+"/hunter2")
	core, logs := observer.New(zap.InfoLevel)
	t.Cleanup(func() {
		if all := fmt.Sprint(logs.All()); strings.Contains(all, "hunter2") || strings.Contains(all, "127.0.0.1") {
			t.Errorf("the log has the URL: %s", all)
		}
	})
	w := newWebhook(config.Notify{URL: config.Secret{Env: "WEBHOOK"}}, zap.New(core))
	w.backoff = time.Microsecond
	return w, logs
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		answers []int // the last one repeats
		want    Tally
	}{
		{[]int{204}, Tally{Sent: 1}},
		{[]int{503, 429, 408, 200}, Tally{Sent: 1, Failed: 3}},
		{[]int{500}, Tally{Failed: maxTries, Dropped: 1}},
		{[]int{404}, Tally{Failed: 1, Dropped: 1}},
		{[]int{302, 200}, Tally{Failed: 1, Dropped: 1}},
	} {
		var tries atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.answers[min(int(tries.Add(1)), len(c.answers))-1])
			fmt.Fprint(w, r.URL)
		}))
		w, _ := webhookTo(t, server.URL)
		w.deliver(t.Context(), []byte("{}"))
		server.Close()
		if got := (&Notifier{webhooks: []*webhook{w}}).Tallies()[0]; got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.answers, got, c.want)
		}
	}
}

func TestFailuresAreNamedWithoutTheURL(t *testing.T) {
	closed, untrusted := httptest.NewServer(http.NotFoundHandler()), httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	closed.Close()
	for url, want := range map[string]string{closed.URL: "connection refused", untrusted.URL: "certificate", closed.URL + "/%zz": "not of the form"} {
		w, logs := webhookTo(t, url)
		if w.deliver(t.Context(), nil); !strings.Contains(fmt.Sprint(logs.All()), want) {
			t.Errorf("want %q in %v", want, logs.All())
		}
	}
}

func TestHangingReceiverBlocksNothing(t *testing.T) {
	arrived := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		close(arrived)
		<-r.Context().Done()
	}))
	defer server.Close()
	w, _ := webhookTo(t, server.URL)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { defer close(stopped); w.run(ctx) }()
	w.enqueue(nil)
	<-arrived
	for i := range queueLength + 5 {
		w.enqueue([]byte{byte(i)})
	}
	stop()
	<-stopped
	if oldest := <-w.queue; w.dropped.Load() != 5 || oldest[0] != 5 || w.failed.Load() != 0 {
		t.Errorf("dropped %d, failed %d, and the oldest is %d", w.dropped.Load(), w.failed.Load(), oldest[0])
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "30": 30 * time.Second, "4000000000": maxRetryAfter,
		"Thu, 01 Jan 2026 00:02:00 GMT": 2 * time.Minute, "Wed, 31 Dec 2025 00:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}
