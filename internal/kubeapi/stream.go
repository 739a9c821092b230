package kubeapi

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/streaming/pkg/httpstream"

	"syncd/internal/api"
)

// This file has what exec and port-forward share.

// streamIdleTimeout is the kubelet's.
const streamIdleTimeout = 4 * time.Hour

// Runtime reaches into the containers of the Pods that it runs.
type Runtime interface {
	// Exec returns the command's exit status. It ends the command if the context ends.
	Exec(ctx context.Context, container corev1.ContainerStatus, command []string, streams api.Streams) (int, error)
	// DialLoopback connects to a port from inside the container's network.
	DialLoopback(ctx context.Context, container corev1.ContainerStatus, port int32) (net.Conn, error)
}

// podToEnter returns the request's Pod, if a stream can be opened to it.
func (s *server) podToEnter(r *request) (*corev1.Pod, error) {
	entry := s.store.Read().Get(r.key())
	switch {
	case entry == nil:
		return nil, apierrors.NewNotFound(r.resource(), r.name)
	case s.runtime == nil:
		return nil, apierrors.NewBadRequest(fmt.Sprintf(`%s is simulated, so it has no container to reach; set runtime = "podman" to run it`, r.key()))
	case !httpstream.IsUpgradeRequest(r.Request):
		return nil, apierrors.NewBadRequest("this request must upgrade to WebSockets or SPDY, over HTTP/1.1")
	}
	return entry.Decode().(*corev1.Pod), nil
}

// watchConnection returns a context that ends with the connection that is taken over from the writer, and closes
// that connection when it ends. A server stops watching a connection once it is taken over.
func watchConnection(w http.ResponseWriter, r *request) (http.ResponseWriter, context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	return hijacker{w, func() (net.Conn, error) {
		conn, buffer, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		// The reply goes out before the server stops reading, so it may have read the first of a quick client's bytes.
		readAhead := io.LimitReader(buffer, int64(buffer.Reader.Buffered()))
		return watchedConn{conn, io.MultiReader(readAhead, conn), cancel}, nil
	}}, ctx, cancel
}

// hijacker is a writer whose connection comes from a function.
type hijacker struct {
	http.ResponseWriter
	connection func() (net.Conn, error)
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, err := h.connection()
	return conn, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn)), err
}

type watchedConn struct {
	net.Conn
	input io.Reader
	ended func()
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.input.Read(p)
	if err != nil {
		c.ended()
	}
	return n, err
}

func (c watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		c.ended()
	}
	return n, err
}

func (c watchedConn) Close() error {
	defer c.ended()
	return c.Conn.Close()
}
