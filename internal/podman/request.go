package podman

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

// dial connects to the Pod, or to another host that a probe or a hook names.
func (i instance) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, _ := net.SplitHostPort(address); host == i.address && host != loopback {
		return i.addresses.dial(ctx, i.sandbox, i.uid, port)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// transport is like the kubelet's: it uses no proxy, keeps no connection and trusts any certificate, since a Pod's names no address.
func (i instance) transport() *http.Transport {
	return &http.Transport{DialContext: i.dial, DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
}

func (i instance) probeHTTP(ctx context.Context, get *corev1.HTTPGetAction) error {
	request, err := i.request(ctx, get, "kube-probe")
	if err != nil {
		return err
	}
	status, err := i.send(request)
	if err == nil && (status < http.StatusOK || status >= http.StatusBadRequest) {
		return fmt.Errorf("HTTP %d", status)
	}
	return err
}

// hookHTTP succeeds with any answer, as in the kubelet, which also tries again without TLS if the server has none.
func (i instance) hookHTTP(ctx context.Context, get *corev1.HTTPGetAction) error {
	request, err := i.request(ctx, get, "kube-lifecycle")
	if err != nil {
		return err
	}
	if _, err = i.send(request); errors.Is(err, http.ErrSchemeMismatch) {
		request = request.Clone(ctx)
		request.URL.Scheme = "http"
		request.Header.Del("Authorization")
		_, err = i.send(request)
	}
	return err
}

func (i instance) request(ctx context.Context, get *corev1.HTTPGetAction, agent string) (*http.Request, error) {
	port := portNumber(get.Port, i.spec)
	if port == "" {
		return nil, fmt.Errorf("the container has no port named %q", get.Port.StrVal)
	}
	url := strings.ToLower(string(get.Scheme)) + "://" + net.JoinHostPort(cmp.Or(get.Host, i.address), port) + "/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	for name, value := range map[string]string{"User-Agent": agent + "/" + object.KubernetesRelease, "Accept": "*/*"} {
		if request.Header.Values(name) == nil {
			request.Header.Set(name, value)
		}
	}
	return request, nil
}

const maxRedirects = 10

var errRedirects = errors.New("the answer is an endless redirect")

// send returns the status of the last answer. Like the kubelet, it follows redirects only on the same host.
func (i instance) send(request *http.Request) (status int, err error) {
	client := http.Client{Transport: i.transport(), CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		switch {
		case next.URL.Hostname() != request.URL.Hostname():
			return http.ErrUseLastResponse
		case len(earlier) >= maxRedirects:
			return errRedirects
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return 0, withoutReply(err)
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// health calls grpc.health.v1.Health/Check, whose two messages have one field each.
func (i instance) health(ctx context.Context, action *corev1.GRPCAction) error {
	service := ptr.Deref(action.Service, "")
	message := append(binary.AppendUvarint([]byte{0x0a}, uint64(len(service))), service...)
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	url := "http://" + net.JoinHostPort(i.address, strconv.Itoa(int(action.Port))) + "/grpc.health.v1.Health/Check"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(frame))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	transport := i.transport()
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetUnencryptedHTTP2(true)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return withoutReply(err)
	}
	defer response.Body.Close()
	const serving = "\x00\x00\x00\x00\x02\x08\x01"
	if answer, _ := io.ReadAll(io.LimitReader(response.Body, 64)); string(answer) != serving {
		return errors.New("the gRPC health check doesn't answer SERVING")
	}
	return nil
}

// withoutReply words a failed request the same way each time, without the client's port or the server's bytes.
func withoutReply(err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Err
	}
	for _, own := range []error{errNotRunning, errRedirects, http.ErrSchemeMismatch} {
		if errors.Is(err, own) {
			return own
		}
	}
	return errors.New("the answer is not HTTP")
}
