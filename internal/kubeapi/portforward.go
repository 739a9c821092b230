package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	tunnelling "k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"syncd/internal/object"
)

func (s *server) portForward(w http.ResponseWriter, r *request) error {
	pod, err := s.podToEnter(r)
	if err != nil {
		return err
	}
	_, err = anyRunningContainer(pod)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	options := &portforward.V4Options{} // only plain WebSockets name their ports in advance
	for _, text := range strings.FieldsFunc(strings.Join(r.URL.Query()["ports"], ","), func(r rune) bool { return r == ',' }) {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return apierrors.NewBadRequest(fmt.Sprintf("%q is not a port", text))
		}
		options.Ports = append(options.Ports, int32(port))
	}
	err = s.writer.RecordAccess(r.key(), r.actor, "forwarded ports to "+r.key().String())
	if err != nil {
		return err
	}
	w, ctx, cancel := watchConnection(w, r)
	defer cancel()
	serve := func(w http.ResponseWriter, upgrade *http.Request) {
		portforward.ServePortForward(w, upgrade, forwarder{s, ctx, r.key()}, pod.Name, string(pod.UID), options,
			streamIdleTimeout, remotecommand.DefaultStreamCreationTimeout, portforward.SupportedProtocols)
	}
	if strings.Contains(r.Header.Get(wsstream.WebSocketProtocolHeader), tunnelling.WebsocketsSPDYTunnelingPortForwardV1) {
		tunnel(serve).ServeHTTP(w, r.Request)
	} else {
		serve(w, r.Request)
	}
	return nil
}

// tunnel serves SPDY inside a WebSocket, as today's kubectl speaks it. The WebSocket's handshake stands for SPDY's own.
func tunnel(serve http.HandlerFunc) websocket.Server {
	return websocket.Server{
		Handshake: func(config *websocket.Config, _ *http.Request) error {
			config.Protocol = []string{tunnelling.WebsocketsSPDYTunnelingPortForwardV1}
			return nil
		},
		Handler: func(conn *websocket.Conn) {
			conn.PayloadType = websocket.BinaryFrame
			upgrade := conn.Request().Clone(conn.Request().Context())
			upgrade.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
			upgrade.Header.Set(httpstream.HeaderProtocolVersion, portforward.ProtocolV1Name)
			serve(hijacker{unsentReply{}, func() (net.Conn, error) { return conn, nil }}, upgrade)
		},
	}
}

// unsentReply drops the reply to SPDY's handshake.
type unsentReply http.Header

func (u unsentReply) Header() http.Header       { return http.Header(u) }
func (unsentReply) Write(p []byte) (int, error) { return len(p), nil }
func (unsentReply) WriteHeader(int)             {}

// anyRunningContainer returns a container in whose network the Pod can be reached. They all share it.
func anyRunningContainer(pod *corev1.Pod) (corev1.ContainerStatus, error) {
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if status.State.Running != nil {
			return status, nil
		}
	}
	return corev1.ContainerStatus{}, fmt.Errorf("%s has no running container: %s", object.KeyOf(pod), object.PodStatus(pod))
}

// forwarder carries the connections of one port-forward.
type forwarder struct {
	server  *server
	session context.Context // the library's own context never ends
	pod     object.Key
}

// PortForward copies one connection, until the Pod's side ends it or the session ends.
func (f forwarder) PortForward(_ context.Context, _, uid string, port int32, stream io.ReadWriteCloser) error {
	entry := f.server.store.Read().Get(f.pod)
	if entry == nil || string(entry.UID) != uid {
		return errors.New("the Pod is gone")
	}
	pod := entry.Decode().(*corev1.Pod)
	if pod.Spec.HostNetwork && !declaresPort(pod, port) {
		return errors.New("the Pod shares the host's network, so only a containerPort that it declares is forwarded")
	}
	container, err := anyRunningContainer(pod)
	if err != nil {
		return err
	}
	conn, err := f.server.runtime.DialLoopback(f.session, container, port)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(f.session, func() { _ = conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, stream)
		if half, ok := conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		_, _ = io.Copy(io.Discard, stream) // unread data would stall the session's other connections
	}()
	// An error here would make kubectl end the whole session for one connection that was reset.
	_, _ = io.Copy(stream, conn)
	return nil
}

func declaresPort(pod *corev1.Pod, port int32) bool {
	return slices.ContainsFunc(object.Containers(&pod.Spec), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(declared corev1.ContainerPort) bool { return declared.ContainerPort == port })
	})
}
