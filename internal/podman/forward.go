package podman

import (
	"context"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// DialLoopback connects to a port on the loopback interface of a container's network namespace, as a kubelet does.
// The socket is made inside the namespace, so it can reach nothing but the Pod.
func (r *Runtime) DialLoopback(ctx context.Context, status corev1.ContainerStatus, port int32) (conn net.Conn, err error) {
	c, err := queryOne[container](ctx, "container", "inspect", idOf(status))
	if err != nil {
		return nil, err
	}
	if !c.State.Running {
		return nil, errNotRunning
	}
	err = inNetworkOf(c.State.Pid, func() (err error) {
		// Had the container ended before its namespace was entered, the process ID might have been another's by then.
		confirmed := make(chan bool)
		go func() { confirmed <- stillRuns(ctx, c) }() // on another thread, so that Podman runs in the host's network
		if !<-confirmed {
			return errNotRunning
		}
		var dialer net.Dialer
		conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(int(port))))
		if err == nil {
			return nil
		}
		conn, _ = dialer.DialContext(ctx, "tcp", net.JoinHostPort("::1", strconv.Itoa(int(port))))
		if conn != nil {
			return nil
		}
		return err
	})
	return conn, err
}

// stillRuns reports whether a container is in the same run as when it was inspected.
func stillRuns(ctx context.Context, was container) bool {
	c, err := queryOne[container](ctx, "container", "inspect", was.ID)
	return err == nil && c.State.Running && c.State.Pid == was.State.Pid && c.State.StartedAt.Equal(was.State.StartedAt)
}
