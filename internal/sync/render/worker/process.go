package worker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
)

// workerFlag starts a worker. The limits on memory and stack follow it.
const workerFlag = "--render-worker"

// inherited is all of the environment that a worker gets: the time zone, for templates that format dates, and Go's settings.
var inherited = []string{"TZ", "ZONEINFO", "GODEBUG"}

// process is a worker, as the parent sees it.
type process struct {
	command  *exec.Cmd
	conn     *Conn
	pipes    []*os.File // the parent's ends
	stderr   *os.File
	seenIdle bool
}

func start(limits Limits) (*process, error) {
	w := &process{}
	var workerEnds []*os.File
	var failure error
	pipe := func(toWorker bool) (parentEnd, workerEnd *os.File) {
		parentEnd, workerEnd, err := os.Pipe()
		if toWorker {
			parentEnd, workerEnd = workerEnd, parentEnd
		}
		w.pipes, workerEnds, failure = append(w.pipes, parentEnd), append(workerEnds, workerEnd), errors.Join(failure, err)
		return parentEnd, workerEnd
	}
	_, stdin := pipe(true) // nothing is written: the worker exits when this closes
	out, workerIn := pipe(true)
	in, workerOut := pipe(false)
	stderr, workerStderr := pipe(false)
	defer closeAll(workerEnds)

	w.conn, w.stderr = newConn(in, out), stderr
	w.command = &exec.Cmd{
		Path: executable(), Args: []string{os.Args[0], workerFlag, strconv.Itoa(limits.Memory), strconv.Itoa(limits.Stack)},
		Env: []string{}, Stdin: stdin, Stderr: workerStderr, ExtraFiles: []*os.File{workerIn, workerOut},
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			w.command.Env = append(w.command.Env, name+"="+value)
		}
	}
	if failure == nil {
		failure = w.command.Start()
	}
	if failure != nil {
		closeAll(w.pipes)
		return nil, fmt.Errorf("a worker process can't be started: %w", failure)
	}
	return w, nil
}

// executable prefers Linux's link, which leads to the running program even after an upgrade has replaced its file.
func executable() string {
	const link = "/proc/self/exe"
	if _, err := os.Stat(link); err == nil {
		return link
	}
	name, _ := os.Executable() // Start reports an empty name
	return name
}

func (w *process) kill() { _ = w.command.Process.Kill() } // it may have ended already

// stop ends the process, and returns why it had ended by itself, if it had. Go gives every fatal error
// the same exit status, so only standard error tells them apart. That may quote secrets, and is never shown.
func (w *process) stop() error {
	defer closeAll(w.pipes)
	w.kill()
	_ = w.command.Wait()              // ProcessState says the same
	output, _ := io.ReadAll(w.stderr) // without it the cause is ErrDied
	says := func(text string) bool { return bytes.Contains(output, []byte(text)) }
	switch {
	case says("fatal error: stack overflow"):
		return ErrStack
	case says(outOfMemory), says("cannot allocate memory"):
		return ErrMemory
	case bytes.HasPrefix(output, []byte("SIGSEGV")) && says("runtime.(*spanQueue)"):
		return ErrMemory // Go's collector does not check that it was given memory for its queue, and crashes
	}
	return fmt.Errorf("%w (%v)", ErrDied, w.command.ProcessState)
}

// outOfMemory is what Go's runtime prints when the kernel refuses it memory.
const outOfMemory = "out of memory"

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to flush
	}
}
