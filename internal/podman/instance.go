package podman

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

// instance is a running container, as a probe or a hook reaches it. Its errors
// quote no output, which is the application's own and may hold anything.
type instance struct {
	spec      corev1.Container
	container container
	address   string
}

func (w *worker) instance(spec corev1.Container) instance {
	return instance{spec, w.containers[spec.Name], w.sandbox.Labels[addressLabel]}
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
		err = i.exec(ctx, probe.Exec.Command)
	case probe.HTTPGet != nil:
		err = i.get(ctx, probe.HTTPGet)
	case probe.GRPC != nil:
		err = i.health(ctx, probe.GRPC)
	case probe.TCPSocket != nil:
		var conn net.Conn
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(cmp.Or(probe.TCPSocket.Host, i.address), portNumber(probe.TCPSocket.Port, i.spec))); err == nil {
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
		return i.get(ctx, handler.HTTPGet)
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

// exec leaves nothing running past its context. Podman doesn't say which process it
// started, and ending its client doesn't end that, so the process is marked in its env.
func (i instance) exec(ctx context.Context, command []string) error {
	mark := "SYNCD_EXEC=" + rand.Text()
	err := podman(ctx, append([]string{"exec", "--env", mark, i.container.ID}, command...)...).Run()
	if err != nil && ctx.Err() != nil {
		environments, _ := filepath.Glob("/proc/[0-9]*/environ") // the pattern is valid
		for _, file := range environments {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			if variables, _ := os.ReadFile(file); bytes.Contains(variables, []byte(mark)) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
			}
		}
	}
	return err
}

// Like the kubelet, these use no proxy, keep no connection and trust any certificate: a Pod's names no address.
var (
	web  = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	grpc = func() *http.Transport {
		transport := &http.Transport{DisableKeepAlives: true, Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		return transport
	}()
)

func (i instance) get(ctx context.Context, get *corev1.HTTPGetAction) error {
	port := portNumber(get.Port, i.spec)
	if port == "" {
		return fmt.Errorf("the container has no port named %q", get.Port.StrVal)
	}
	url := strings.ToLower(string(get.Scheme)) + "://" + net.JoinHostPort(cmp.Or(get.Host, i.address), port) + "/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	request.Header.Set("User-Agent", cmp.Or(request.UserAgent(), "kube-probe/"+object.KubernetesRelease))
	response, err := web.RoundTrip(request)
	if err != nil {
		return withoutReply(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP %d", response.StatusCode)
	}
	return nil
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
	response, err := grpc.RoundTrip(request)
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
	return errors.New("the answer is not HTTP")
}
