package plan

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progressEvery is how often the line is drawn. A plan that ends sooner shows none.
const progressEvery = 300 * time.Millisecond

// clearLine moves a terminal's cursor to the start of its line, and erases the line.
const clearLine = "\r\x1b[K"

// showProgress keeps one line of a terminal, which may be nil, up to date. Stopping erases it, and may be done twice.
func showProgress(terminal io.Writer, activity func() string) (stop func()) {
	if terminal == nil {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		shown := ""
		for ticks := time.Tick(progressEvery); ; {
			select {
			case <-done:
				if shown != "" {
					fmt.Fprint(terminal, clearLine)
				}
				return
			case <-ticks:
			}
			if now := activity(); now != "" && now != shown {
				shown = now
				fmt.Fprint(terminal, clearLine, now)
			}
		}
	})
	return sync.OnceFunc(func() { close(done); drawing.Wait() })
}
