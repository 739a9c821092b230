// Package notify tells outgoing webhooks of refusals, holds, failed apps, drift and
// expired overrides. It reads what the store has committed, so no sync waits for it.
package notify

import (
	"context"
	"slices"
	gosync "sync"
	"time"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/report"
	"syncd/internal/sync"
)

// Notifier turns commits into messages, and delivers them.
type Notifier struct {
	engine   *sync.Engine
	webhooks []*webhook
	journal  *journalWatch
	drift    *driftWatch
}

// New returns a notifier of what happens from now on. Call it before the engine
// runs: what the store holds by then was an earlier run's to tell.
func New(settings []config.Notify, engine *sync.Engine, reporter *report.Reporter, log *zap.Logger) *Notifier {
	n := &Notifier{engine: engine}
	for i, s := range settings {
		n.webhooks = append(n.webhooks, newWebhook(s, log.With(zap.Int("webhook", i+1))))
	}
	if len(settings) > 0 {
		n.journal, n.drift = watchJournal(engine.View().Store), watchDrift(reporter, engine.View().Store)
	}
	return n
}

// Run notifies until the context ends. It doesn't wait for what is still undelivered.
func (n *Notifier) Run(ctx context.Context) {
	if len(n.webhooks) == 0 {
		return
	}
	var senders gosync.WaitGroup
	for _, w := range n.webhooks {
		senders.Go(func() { w.run(ctx) })
	}
	n.watch(ctx)
	senders.Wait()
}

func (n *Notifier) watch(ctx context.Context) {
	var gathered <-chan time.Time
	var pace pace
	for {
		committed := n.engine.Changed() // before the snapshot, so that no commit falls between the two
		snapshot := n.engine.View().Store
		n.post(n.journal.news(snapshot))
		if n.drift.gather(snapshot) && gathered == nil {
			gathered = time.After(pace.next(time.Now()))
		}
		select {
		case <-ctx.Done():
			return
		case <-committed:
		case <-n.journal.batch.due():
			n.post(n.journal.batch.flush())
		case <-gathered:
			gathered = nil
			n.post(n.drift.flush())
		}
	}
}

func (n *Notifier) post(messages []message) {
	for _, m := range messages {
		body := m.encode()
		for _, w := range n.webhooks {
			if slices.Contains(w.settings.Events, m.Event) {
				w.enqueue(body)
			}
		}
	}
}

// Tally counts one webhook's deliveries since the start.
type Tally struct {
	Sent    uint64 // messages
	Failed  uint64 // tries
	Dropped uint64 // messages that were given up
}

// Tallies returns the tally of each webhook, in the order of the configuration.
func (n *Notifier) Tallies() (tallies []Tally) {
	for _, w := range n.webhooks {
		tallies = append(tallies, Tally{w.sent.Load(), w.failed.Load(), w.dropped.Load()})
	}
	return tallies
}
