package plan

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressIsOneLineThatIsErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal strings.Builder
		var activity atomic.Value
		stop := showProgress(&terminal, func() string { return activity.Load().(string) })
		for _, text := range []string{"Reading 70 apps", "", "Reading 70 apps: 9 done"} {
			activity.Store(text)
			time.Sleep(time.Second)
		}
		stop()
		if want := "\r\x1b[KReading 70 apps\r\x1b[KReading 70 apps: 9 done\r\x1b[K"; terminal.String() != want {
			t.Errorf("got %q, want %q", terminal.String(), want)
		}
	})
}
