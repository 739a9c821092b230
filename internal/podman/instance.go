package podman

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/env"
)

// instance is a running container, as a probe or a hook reaches it. Its errors
// quote no output, which is the application's own and may hold anything.
type instance struct {
	spec      corev1.Container
	container container
	address   string
	// addresses confirms the address, by the sandbox's name and its Pod's UID.
	addresses    *addresses
	sandbox, uid string
}

func (w *worker) instance(spec corev1.Container) instance {
	return instance{
		spec: spec, container: w.containers[spec.Name], address: w.sandbox.Labels[addressLabel],
		addresses: w.runtime.addresses, sandbox: w.name, uid: w.sandbox.Labels[uidLabel],
	}
}

// execOverhead is added to an exec probe's timeout, for Podman's own work.
const execOverhead = 2 * time.Second

func (i instance) check(ctx context.Context, probe *corev1.Probe) error {
	timeout := time.Duration(probe.TimeoutSeconds) * time.Second
	if probe.Exec != nil {
		timeout += execOverhead
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	switch {
	case probe.Exec != nil:
		err = i.exec(ctx, env.ProbeCommand(probe.Exec.Command, i.spec.Env))
	case probe.HTTPGet != nil:
		err = i.probeHTTP(ctx, probe.HTTPGet)
	case probe.GRPC != nil:
		err = i.health(ctx, probe.GRPC)
	case probe.TCPSocket != nil:
		var conn net.Conn
		if conn, err = i.dial(ctx, "tcp", net.JoinHostPort(cmp.Or(probe.TCPSocket.Host, i.address), portNumber(probe.TCPSocket.Port, i.spec))); err == nil {
			err = conn.Close()
		}
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer within %s", timeout)
	}
	return err
}

func (i instance) hook(ctx context.Context, handler *corev1.LifecycleHandler) error {
	switch {
	case handler.Exec != nil:
		return i.exec(ctx, handler.Exec.Command)
	case handler.HTTPGet != nil:
		return i.hookHTTP(ctx, handler.HTTPGet)
	case handler.Sleep != nil:
		sleep(ctx, time.Duration(handler.Sleep.Seconds)*time.Second)
	}
	return nil
}

func (i instance) preStop(ctx context.Context, deadline time.Time, log *zap.Logger) {
	if lifecycle := i.spec.Lifecycle; lifecycle != nil && lifecycle.PreStop != nil {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		if err := i.hook(ctx, lifecycle.PreStop); err != nil {
			log.Warn("its preStop hook failed", zap.String("container", i.spec.Name), zap.Error(err))
		}
	}
}

// exec leaves nothing running past its context.
func (i instance) exec(ctx context.Context, command []string) error {
	mark := newExecMark()
	err := podman(ctx, append([]string{"exec", "--env", mark, i.container.ID}, command...)...).Run()
	if err != nil && ctx.Err() != nil {
		killMarked(mark)
	}
	return err
}

// newExecMark returns a variable by which to find a command's processes. Podman
// doesn't say which process it started, and ending its client doesn't end that.
func newExecMark() string { return "SYNCD_EXEC=" + rand.Text() }

func killMarked(mark string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ") // the pattern is valid
	for _, file := range environments {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if variables, _ := os.ReadFile(file); bytes.Contains(variables, []byte(mark)) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
		}
	}
}
