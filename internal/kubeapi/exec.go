package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	utilexec "k8s.io/utils/exec"

	"syncd/internal/api"
	"syncd/internal/object"
)

func (s *server) exec(w http.ResponseWriter, r *request) error {
	pod, err := s.podToEnter(r)
	if err != nil {
		return err
	}
	container, err := runningContainer(pod, cmp.Or(r.parameter("container"), pod.Spec.Containers[0].Name))
	if err != nil {
		return err
	}
	asked := func(name string) bool { return isTrue(strings.ToLower(r.parameter(name))) }
	e := execution{runtime: s.runtime, container: container, command: r.URL.Query()["command"], options: remotecommand.Options{
		Stdin: asked("stdin"), Stdout: asked("stdout"), Stderr: asked("stderr") && !asked("tty"), TTY: asked("tty"),
	}}
	if len(e.command) == 0 || !e.options.Stdin && !e.options.Stdout && !e.options.Stderr {
		return apierrors.NewBadRequest("exec needs a command, and at least one of stdin, stdout and stderr")
	}
	// The command is left out, since any word of it may be a secret.
	err = s.writer.RecordAccess(r.key(), r.actor, fmt.Sprintf("ran a command in container %s of %s", container.Name, r.key()))
	if err != nil {
		return err
	}
	w, ctx, cancel := watchConnection(w, r)
	defer cancel()
	if wsstream.IsWebSocketRequestWithStreamCloseProtocol(r.Request) {
		e.serveV5(w, r.WithContext(ctx))
		return nil
	}
	remotecommand.ServeExec(w, r.WithContext(ctx), e, pod.Name, string(pod.UID), container.Name, e.command, &e.options,
		streamIdleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
	return nil
}

func runningContainer(pod *corev1.Pod, name string) (status corev1.ContainerStatus, err error) {
	var names []string
	for _, spec := range object.Containers(&pod.Spec) {
		names = append(names, spec.Name)
	}
	if !slices.Contains(names, name) {
		return status, apierrors.NewBadRequest(fmt.Sprintf("%s has no container %q; it has: %s", object.KeyOf(pod), name, strings.Join(names, ", ")))
	}
	for _, status := range object.ContainerStatuses(pod) {
		if status.Name == name && status.State.Running != nil {
			return status, nil
		}
	}
	return status, apierrors.NewBadRequest(fmt.Sprintf("container %q is not running: %s", name, object.PodStatus(pod)))
}

// execution is one command to run.
type execution struct {
	runtime   Runtime
	container corev1.ContainerStatus
	command   []string
	options   remotecommand.Options
}

// run connects the streams that the client asked for, and returns the exit status.
func (e execution) run(ctx context.Context, in io.Reader, out, errOut io.Writer, resize <-chan remotecommand.TerminalSize) (int, error) {
	var streams api.Streams
	if e.options.Stdin {
		streams.Stdin = in
	}
	if e.options.Stdout {
		streams.Stdout = out
	}
	if e.options.Stderr {
		streams.Stderr = errOut
	}
	if e.options.TTY {
		streams.Sizes = forwardSizes(ctx, resize)
	}
	return e.runtime.Exec(ctx, e.container, e.command, streams)
}

// forwardSizes passes on the sizes of the client's terminal. Resize is nil if the protocol has none.
func forwardSizes(ctx context.Context, resize <-chan remotecommand.TerminalSize) <-chan api.TerminalSize {
	sizes := make(chan api.TerminalSize)
	go func() {
		defer close(sizes)
		if resize == nil {
			return
		}
		for size := range resize {
			select {
			case sizes <- api.TerminalSize(size):
			case <-ctx.Done():
			}
		}
	}()
	return sizes
}

// ExecInContainer is for the kubelet's library, which serves SPDY and the older WebSocket protocols.
func (e execution) ExecInContainer(ctx context.Context, _, _, _ string, _ []string, in io.Reader, out, errOut io.WriteCloser, _ bool, resize <-chan remotecommand.TerminalSize, _ time.Duration) error {
	code, err := e.run(ctx, in, out, errOut, resize)
	if code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit status %d", code), Code: code}
	}
	return err
}

// serveV5 speaks the WebSocket protocol of today's kubectl, in which input can end. Kubernetes has it only as a proxy in front of SPDY.
func (e execution) serveV5(w http.ResponseWriter, r *http.Request) {
	channels := []wsstream.ChannelType{wsstream.IgnoreChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.IgnoreChannel}
	if e.options.Stdin {
		channels[remotecommand.StreamStdIn] = wsstream.ReadChannel
	}
	if e.options.TTY {
		channels[remotecommand.StreamResize] = wsstream.ReadChannel
	}
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommand.StreamProtocolV5Name: {Binary: true, Channels: channels}})
	conn.SetIdleTimeout(streamIdleTimeout)
	_, streams, err := conn.Open(w, r)
	if err != nil {
		return // the library has replied
	}
	defer conn.Close()
	resize := make(chan remotecommand.TerminalSize)
	go func() {
		defer close(resize)
		var size remotecommand.TerminalSize
		for sizes := json.NewDecoder(streams[remotecommand.StreamResize]); e.options.TTY && sizes.Decode(&size) == nil; {
			resize <- size
		}
	}()
	code, err := e.run(r.Context(), streams[remotecommand.StreamStdIn], streams[remotecommand.StreamStdOut], streams[remotecommand.StreamStdErr], resize)
	status := metav1.Status{Status: metav1.StatusSuccess}
	if err != nil {
		status = statusOf(err)
	} else if code != 0 {
		status = metav1.Status{Status: metav1.StatusFailure, Reason: remotecommand.NonZeroExitCodeReason, Details: &metav1.StatusDetails{
			Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}},
		}}
	}
	_ = json.NewEncoder(streams[remotecommand.StreamErr]).Encode(status) // the client may have gone
}
