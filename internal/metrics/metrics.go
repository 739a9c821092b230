// Package metrics serves Prometheus metrics. Gauges are read from the engine at
// each scrape, so they cost nothing between scrapes and are never out of date.
package metrics

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"syncd/internal/notify"
	"syncd/internal/report"
	"syncd/internal/sync"
)

var (
	overrides = describe("overrides", "Overrides in force.")
	pods      = describe("pods", "Pods that have not succeeded or failed.")
	readyPods = describe("pods_ready", "Pods that are ready.")
	stalePods = describe("pods_stale", "Pods whose configuration has changed since they started.")

	sent    = describe("notifications_sent_total", "Notifications that were delivered.", "webhook")
	failed  = describe("notification_failures_total", "Tries to deliver a notification that failed.", "webhook")
	dropped = describe("notifications_dropped_total", "Notifications that were given up.", "webhook")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("syncd_"+name, help, labels, nil)
}

// New returns the handler of /metrics. It sets the engine's OnAttempt, so call it before the engine runs.
func New(engine *sync.Engine, reporter *report.Reporter, notifier *notify.Notifier) http.Handler {
	sources := &sources{engine: engine, byName: map[string]*source{}}
	engine.OnAttempt = sources.count
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{reporter, notifier, sources})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct {
	reporter *report.Reporter
	notifier *notify.Notifier
	sources  *sources
}

// Describe declares nothing, which lets the series come and go with the sources.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	status := c.reporter.Status()
	c.sources.collect(out, status.Sources)
	for _, source := range status.Sources {
		collectApps(out, c.reporter, source)
	}
	out <- gauge(overrides, status.Overrides)
	out <- gauge(pods, status.Pods.Total)
	out <- gauge(readyPods, status.Pods.Ready)
	out <- gauge(stalePods, status.Pods.Stale)
	for i, tally := range c.notifier.Tallies() {
		for desc, count := range map[*prometheus.Desc]uint64{sent: tally.Sent, failed: tally.Failed, dropped: tally.Dropped} {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count), strconv.Itoa(i+1))
		}
	}
}

func gauge[N int | int64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}
