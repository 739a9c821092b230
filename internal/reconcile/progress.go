package reconcile

import (
	"fmt"
	"sync/atomic"
)

// Progress says how far a long sync is. It is safe for concurrent use, and a nil one takes no notice.
type Progress struct{ current atomic.Pointer[phase] }

type phase struct {
	doing, noun string
	total       int
	done        atomic.Int64
}

// Begin starts a phase, such as "Reading" so many of "file". Without a noun it shows no count.
func (p *Progress) Begin(doing string, total int, noun string) {
	if p != nil {
		p.current.Store(&phase{doing: doing, noun: noun, total: total})
	}
}

// Step counts one more of the phase that has begun as done.
func (p *Progress) Step() {
	if p != nil {
		p.current.Load().done.Add(1)
	}
}

// End says that nothing is under way.
func (p *Progress) End() { p.current.Store(nil) }

// String reads "Reading 20 files: 3 done", or is empty if nothing is under way.
func (p *Progress) String() string {
	now := p.current.Load()
	switch {
	case now == nil || now.total == 0:
		return ""
	case now.noun == "":
		return now.doing
	}
	text := now.doing + " " + Count(now.total, now.noun)
	if done := min(int(now.done.Load()), now.total); done > 0 {
		text += fmt.Sprintf(": %d done", done)
	}
	return text
}
