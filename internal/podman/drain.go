package podman

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	// dialGrace is how long connections that chose a Pod just before it was deleted may take to arrive.
	dialGrace = 200 * time.Millisecond
	maxDrain  = 5 * time.Second
)

// drain waits a little for the connections that a Pod has accepted to end.
func (w *worker) drain(ctx context.Context) {
	began := time.Now()
	for sleep(ctx, dialGrace) && time.Since(began) < maxDrain && w.hasClients() {
		continue
	}
}

func (w *worker) hasClients() bool {
	for _, c := range w.containers {
		if c.State.Running { // a Pod's containers share their network
			v4, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", c.State.Pid)) // a process that has ended has no clients
			v6, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp6", c.State.Pid))
			return hasAccepted(string(v4) + string(v6))
		}
	}
	return false
}

// hasAccepted reports whether the kernel's table of sockets has an open connection from
// another address at a port that listens. A line starts "0: ADDRESS:PORT ADDRESS:PORT STATE".
func hasAccepted(sockets string) bool {
	const established, closeWait, listening = "01", "08", "0A"
	listens, open := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(sockets) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		local, port, _ := strings.Cut(fields[1], ":")
		switch fields[3] {
		case listening:
			listens[port] = true
		case established, closeWait:
			open[port] = open[port] || !strings.HasPrefix(fields[2], local+":")
		}
	}
	for port := range listens {
		if open[port] {
			return true
		}
	}
	return false
}
