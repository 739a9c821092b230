package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func init() { Main(serveTest) }

// serveTest replies to a task with its process ID, does what the task says, and replies again.
func serveTest(conn *Conn) bool {
	var task string
	if conn.Receive(&task) != nil || conn.Send(os.Getpid()) != nil {
		return false
	}
	reply := "done"
	switch task {
	case "sleep":
		time.Sleep(time.Hour)
	case "allocate":
		for kept := [][]byte{}; len(kept) < 1000; time.Sleep(time.Millisecond) {
			kept = append(kept, make([]byte, 16<<20))
		}
	case "recurse":
		var recurse func(int) int
		recurse = func(n int) int { return recurse(n+1) + 1 }
		recurse(0)
	case "panic":
		panic("hunter2")
	case "print":
		fmt.Println(strings.Repeat("x", 1<<20))
		fmt.Fprintln(os.Stderr, strings.Repeat("x", 1<<20))
	case "environment":
		reply = strings.Join(os.Environ(), " ")
	}
	return conn.Send(reply) == nil
}

var roomy = Limits{Memory: 256 << 20, Stack: 1 << 20, Time: time.Minute}

// do runs a task. started, which may be nil, is called between the two replies.
func do(ctx context.Context, p *Pool, task string, started func(*Conn)) (pid int, reply string, err error) {
	err = p.Do(ctx, func(conn *Conn) error {
		if err := errors.Join(conn.Send(task), conn.Receive(&pid)); err != nil {
			return err
		}
		if started != nil {
			started(conn)
		}
		return conn.Receive(&reply)
	})
	return pid, reply, err
}

func mustDo(t *testing.T, p *Pool, task string) (pid int, reply string) {
	t.Helper()
	pid, reply, err := do(t.Context(), p, task, nil)
	if err != nil {
		t.Error(err)
	}
	return pid, reply
}

func isGone(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

func TestAFailedTaskEndsOnlyItsWorker(t *testing.T) {
	p := NewPool(roomy, time.Minute)
	for task, want := range map[string]error{"allocate": ErrMemory, "recurse": ErrStack, "panic": ErrDied} {
		pid, _, err := do(t.Context(), p, task, nil)
		if !errors.Is(err, want) || strings.Contains(err.Error(), "hunter2") || !isGone(pid) {
			t.Errorf("%s: got %v, want %v; gone: %t", task, err, want, isGone(pid))
		}
		mustDo(t, p, "print")
	}
}

// How the runtime fails depends on which of its allocations is the first to be refused.
func TestPassingTheMemoryLimitIsAlwaysNamed(t *testing.T) {
	p := NewPool(roomy, time.Minute)
	for range 20 {
		if _, _, err := do(t.Context(), p, "allocate", nil); !errors.Is(err, ErrMemory) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	limits := roomy
	limits.Time = time.Second
	p := NewPool(limits, time.Minute)
	wait := func(conn *Conn) { conn.Untimed(func() { time.Sleep(limits.Time) }) }
	if _, reply, err := do(t.Context(), p, "", wait); err != nil || reply != "done" {
		t.Errorf("with an untimed wait, got %q, %v", reply, err)
	}
	if pid, _, err := do(t.Context(), p, "sleep", func(conn *Conn) { conn.Untimed(func() {}) }); !errors.Is(err, ErrTime) || !isGone(pid) {
		t.Errorf("got %v; gone: %t", err, isGone(pid))
	}
}

func TestCancellingEndsTheWorker(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if pid, _, err := do(ctx, NewPool(roomy, time.Minute), "sleep", func(*Conn) { cancel() }); !errors.Is(err, context.Canceled) || !isGone(pid) {
		t.Errorf("got %v; gone: %t", err, isGone(pid))
	}
}

func TestWorkersAreFewAndReused(t *testing.T) {
	p, cores := NewPool(roomy, time.Minute), runtime.GOMAXPROCS(0)
	var mu sync.Mutex
	var all, first sync.WaitGroup
	pids := map[int]bool{}
	first.Add(cores)
	for range 10 * cores {
		all.Go(func() {
			pid, _ := mustDo(t, p, "")
			mu.Lock()
			defer mu.Unlock()
			pids[pid] = true
		})
	}
	for range cores { // these finish only if they all run at once
		all.Go(func() {
			if _, _, err := do(t.Context(), p, "", func(*Conn) { first.Done(); first.Wait() }); err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); len(pids) > cores {
		t.Errorf("%d workers on %d cores", len(pids), cores)
	}
}

func TestAnIdleWorkerIsStopped(t *testing.T) {
	p := NewPool(roomy, 10*time.Millisecond)
	for range 2 {
		pid, _ := mustDo(t, p, "")
		for deadline := time.Now().Add(30 * time.Second); !isGone(pid); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("it still runs")
			}
		}
	}
}

func TestAWorkerThatDiedIdleIsReplaced(t *testing.T) {
	p := NewPool(roomy, time.Minute)
	first, _ := mustDo(t, p, "")
	p.idle[0].kill()
	if second, reply := mustDo(t, p, ""); second == first || reply != "done" {
		t.Errorf("got %q from %d, after %d", reply, second, first)
	}
}

func TestAWorkerGetsNoKeys(t *testing.T) {
	t.Setenv("SOPS_AGE_KEY", "hunter2")
	t.Setenv("TZ", "Europe/Oslo")
	if _, got := mustDo(t, NewPool(roomy, time.Minute), "environment"); strings.Contains(got, "hunter2") || !strings.Contains(got, "TZ=Europe/Oslo") {
		t.Errorf("got %s", got)
	}
}

// When a parent dies, the kernel closes its pipes.
func TestABusyWorkerEndsWithItsParent(t *testing.T) {
	w, err := start(roomy)
	if err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(30*time.Second, w.kill).Stop()
	if err := errors.Join(w.conn.Send("sleep"), w.conn.Receive(new(int)), w.command.Process.Signal(syscall.SIGTERM)); err != nil {
		t.Fatal(err)
	}
	closeAll(w.pipes)
	if err := w.command.Wait(); err != nil {
		t.Errorf("it was to ignore SIGTERM and exit by itself: %v", err)
	}
}
