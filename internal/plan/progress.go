package plan

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"syncd/internal/reconcile"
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
	shown := ""
	stopDrawing := reconcile.Every(context.Background(), progressEvery, func(context.Context) {
		now := activity()
		if now != "" && now != shown {
			shown = now
			fmt.Fprint(terminal, clearLine, now)
		}
	})
	return sync.OnceFunc(func() {
		stopDrawing()
		if shown != "" {
			fmt.Fprint(terminal, clearLine)
		}
	})
}
