package podman

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
)

// firstSizeWait is how long a terminal waits for its size, which a client sends at once or never.
const firstSizeWait = time.Second

func idOf(status corev1.ContainerStatus) string {
	return strings.TrimPrefix(status.ContainerID, "podman://")
}

// Exec runs a command in a container, and returns its exit status. If the context ends first, so does the command, with all that it started.
func (r *Runtime) Exec(ctx context.Context, container corev1.ContainerStatus, args []string, streams api.Streams) (int, error) {
	mark := newExecMark()
	command := podman(ctx, append([]string{
		"exec", "--env", mark, "--detach-keys=", fmt.Sprint("--interactive=", streams.Stdin != nil), fmt.Sprint("--tty=", streams.Sizes != nil), idOf(container),
	}, args...)...)
	command.WaitDelay = 0 // a slow client must get the end of the output too
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	killWithParent(command)
	run := runOnPipes
	if streams.Sizes != nil {
		run = runOnTerminal
	}
	err := run(command, streams)
	if err != nil && ctx.Err() != nil {
		killMarked(mark)
		return 0, ctx.Err()
	}
	ended, ok := errors.AsType[*exec.ExitError](err)
	if ok && ended.Exited() {
		return ended.ExitCode(), nil
	}
	return 0, err
}

func runOnPipes(command *exec.Cmd, streams api.Streams) error {
	command.Stdout, command.Stderr = streams.Stdout, streams.Stderr
	if streams.Stdin != nil {
		// With the reader as its Stdin, the command would not end before the client's input does.
		input, err := command.StdinPipe()
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(input, streams.Stdin) // the command need not read it all
			_ = input.Close()
			_, _ = io.Copy(io.Discard, streams.Stdin) // unread input would stall the connection
		}()
	}
	return command.Run()
}

// runOnTerminal gives Podman a terminal, whose size it passes on to the one in the container.
func runOnTerminal(command *exec.Cmd, streams api.Streams) error {
	outer, inner, err := pty.Open()
	if err != nil {
		return err
	}
	defer outer.Close()
	resize(outer, streams.Sizes)
	command.Stdin, command.Stdout, command.Stderr = inner, inner, inner
	// Only a controlling terminal signals a change of size.
	command.SysProcAttr.Setpgid, command.SysProcAttr.Setsid, command.SysProcAttr.Setctty = false, true, true
	_, err = term.MakeRaw(int(inner.Fd())) // only the container's terminal is to echo and edit
	if err == nil {
		err = command.Start()
	}
	_ = inner.Close()
	if err != nil {
		return err
	}
	if streams.Stdin != nil {
		go func() { _, _ = io.Copy(outer, streams.Stdin) }() // until either side ends
	}
	if streams.Stdout == nil {
		streams.Stdout = io.Discard
	}
	_, _ = io.Copy(streams.Stdout, outer) // it ends with an error once Podman has
	return command.Wait()
}

// resize keeps a terminal at the client's size. It returns once the terminal has its first.
func resize(terminal *os.File, sizes <-chan api.TerminalSize) {
	set := func(size api.TerminalSize) {
		_ = pty.Setsize(terminal, &pty.Winsize{Rows: size.Height, Cols: size.Width}) // the command may have ended
	}
	select {
	case size := <-sizes:
		set(size)
	case <-time.After(firstSizeWait):
	}
	go func() {
		for size := range sizes {
			set(size)
		}
	}()
}
