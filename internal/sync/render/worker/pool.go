// Package worker runs tasks in child processes of the same binary, under limits on memory, stack
// and time. A task that passes a limit ends its worker and nothing else. The package carries
// messages between the two processes, and knows nothing of what they mean.
package worker

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Limits bound one task.
type Limits struct {
	Memory, Stack int // in bytes
	Time          time.Duration
}

// The ways in which a worker ends in the middle of a task.
var (
	ErrMemory = errors.New("the worker passed its memory limit")
	ErrStack  = errors.New("the worker's stack overflowed")
	ErrTime   = errors.New("the worker passed its time limit")
	ErrDied   = errors.New("its worker process ended") // it crashed, or another process killed it
)

// Pool has at most one worker for each core. It starts them on demand, reuses them, and stops those that are idle.
type Pool struct {
	limits Limits
	slots  chan struct{} // has an element for each running task
	used   chan struct{} // wakes stopIdle

	mu   sync.Mutex
	idle []*process // the most recently used is last
}

// NewPool returns a pool that lasts as long as the program. It stops a worker that has been idle for one to two periods.
func NewPool(limits Limits, idlePeriod time.Duration) *Pool {
	p := &Pool{limits: limits, slots: make(chan struct{}, runtime.GOMAXPROCS(0)), used: make(chan struct{}, 1)}
	go p.stopIdle(idlePeriod)
	return p
}

// Limits returns what the pool was made with.
func (p *Pool) Limits() Limits { return p.limits }

// Do waits for a free worker, and has talk send it one task and receive all its messages about it.
// The error is the context's, one of this package's, or talk's own. After any of them the worker is
// stopped. If a reused worker turns out to be gone before its first message, talk is called again.
func (p *Pool) Do(ctx context.Context, talk func(*Conn) error) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if w := p.take(); w != nil {
		if err := p.run(ctx, w, talk); !errors.Is(err, ErrDied) || w.conn.received {
			return err
		}
	}
	w, err := start(p.limits)
	if err != nil {
		return err
	}
	return p.run(ctx, w, talk)
}

func (p *Pool) run(ctx context.Context, w *process, talk func(*Conn) error) error {
	w.conn.received = false
	w.conn.timer, w.conn.deadline = time.AfterFunc(p.limits.Time, w.kill), time.Now().Add(p.limits.Time)
	stopWatching := context.AfterFunc(ctx, w.kill)
	err := talk(w.conn)
	inTime, wanted := w.conn.timer.Stop(), stopWatching()
	if err == nil && inTime && wanted {
		p.put(w)
		return nil
	}
	cause := w.stop()
	switch {
	case !wanted:
		return ctx.Err()
	case !inTime:
		return ErrTime
	case errors.Is(err, errClosed):
		return cause
	}
	return err
}

func (p *Pool) take() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := len(p.idle) - 1
	w := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return w
}

func (p *Pool) put(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.seenIdle, p.idle = false, append(p.idle, w)
	select {
	case p.used <- struct{}{}:
	default:
	}
}

// stopIdle stops each worker that it finds idle twice with no task in between. It sleeps while there is none.
func (p *Pool) stopIdle(period time.Duration) {
	for range p.used {
		for remaining := 1; remaining > 0; {
			time.Sleep(period)
			p.mu.Lock()
			p.idle = slices.DeleteFunc(p.idle, func(w *process) bool {
				if w.seenIdle {
					_ = w.stop() // it has no task to fail
					return true
				}
				w.seenIdle = true
				return false
			})
			remaining = len(p.idle)
			p.mu.Unlock()
		}
	}
}
