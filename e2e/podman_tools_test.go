//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestPodmanTools(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	const reader = "0123456789abcdef0123456789abcdef"
	s.configure(onPodman + fmt.Sprintf("[[token]]\nname = \"watcher\"\nvalue = %q\naccess = \"read\"\n", reader))
	s.start()
	s.deploy("pods.yaml", pod("box", `containers: [{name: c, image: IMAGE, command: [sh, -c, 'echo inside > /tmp/index.html; exec httpd -f -p 127.0.0.1:8080 -h /tmp']}]`)+
		pod("third", `volumes: [{name: v, emptyDir: {}}], containers: [{name: c, image: IMAGE, volumeMounts: [{name: v, mountPath: /v}],
  command: [sh, -c, 'echo >> /v/runs; n=$(grep -c "" /v/runs); echo start $n; echo end $n; [ $n = 3 ] && sleep 1000']}]`))
	s.awaitKubectl(`box +1/1 +Running`, "get", "pods")

	for _, websockets := range []bool{true, false} {
		kubectl := func(args ...string) *exec.Cmd {
			command := s.kubectlCommand(args...)
			command.Env = append(command.Env, fmt.Sprint("KUBECTL_REMOTE_COMMAND_WEBSOCKETS=", websockets), fmt.Sprint("KUBECTL_PORT_FORWARD_WEBSOCKETS=", websockets))
			return command
		}
		s.checkExec(kubectl, websockets)
		s.checkTerminal(kubectl)
		s.checkPortForward(kubectl, websockets)
	}

	sent := make([]byte, 8<<20)
	_, _ = rand.Read(sent)
	s.must(os.WriteFile(filepath.Join(s.dir, "sent"), sent, 0o600))
	s.expect(s.kubectl("cp", "sent", "box:/tmp/file"), "^$")
	s.expect(s.kubectl("cp", "box:tmp/file", "received"), "^$")
	received, err := os.ReadFile(filepath.Join(s.dir, "received"))
	if err != nil || !bytes.Equal(sent, received) {
		t.Errorf("of %d bytes, %d came back: %v", len(sent), len(received), err)
	}

	// A command ends with its client.
	sleeper := s.kubectlCommand("exec", "box", "--", "sleep", "777")
	s.must(sleeper.Start())
	s.awaitKubectl("sleep 777", "exec", "box", "--", "ps")
	s.must(sleeper.Process.Kill())
	_ = sleeper.Wait() // it was killed
	s.awaitKubectl("^0\n", "exec", "box", "--", "sh", "-c", "ps | grep -c 'sleep [7]77'")

	s.expect(s.kubectl("exec", "box", "--", "nope"), "(?s)not found.*exit code 127")
	s.expect(s.kubectl("--token", reader, "exec", "box", "--", "true"), `access = "read"`)
	s.expect(s.kubectl("--token", reader, "port-forward", "box", ":8080"), `access = "read"`)
	history := s.get("/v1/history")
	s.expect(history, `"actor":"admin \(kubectl\)"[^}]*\}?[^}]*ran a command in container c of Pod box`)
	s.expect(history, "forwarded ports to Pod box")
	if strings.Contains(history+s.log(), "hunter2") || strings.Contains(history, "watcher") {
		t.Errorf("the history or the log has an argument, or a refused request:\n%s", history)
	}

	s.awaitKubectl(`third +1/1 +Running +2`, "get", "pods")
	s.stop() // where each run starts is not only in memory
	s.start()
	s.awaitKubectl("^start 3\nend 3\n$", "logs", "third")
	s.expect(s.kubectl("logs", "third", "--previous"), "^start 2\nend 2\n$")
	s.expect(s.kubectl("logs", "third", "--previous", "--tail=1"), "^end 2\n$")
	s.expect(s.kubectl("logs", "box", "--previous"), "no earlier run")
}

// checkExec wants kubectl's own log to show that WebSockets did not fall back to SPDY.
func (s *server) checkExec(kubectl func(...string) *exec.Cmd, websockets bool) {
	command := kubectl("-v=4", "exec", "-i", "box", "--", "sh", "-c", "cat; echo to-stderr >&2; exit 7", "hunter2")
	var stdout, stderr strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader("to-stdin"), &stdout, &stderr
	_ = command.Run() // its status is checked
	if command.ProcessState.ExitCode() != 7 || stdout.String() != "to-stdin" || !strings.Contains(stderr.String(), "to-stderr") ||
		strings.Contains(stderr.String(), "v5.channel.k8s.io") != websockets {
		s.Errorf("with WebSockets %v: %v\n%s\n%s", websockets, command.ProcessState, &stdout, &stderr)
	}
}

func (s *server) checkTerminal(kubectl func(...string) *exec.Cmd) {
	shell := kubectl("exec", "-it", "box", "--", "sh")
	terminal, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 31, Cols: 101})
	s.must(err)
	defer terminal.Close()
	screen, err := os.Create(filepath.Join(s.dir, "screen"))
	s.must(err)
	defer screen.Close()
	go func() { _, _ = io.Copy(screen, terminal) }()
	size := func() string {
		fmt.Fprint(terminal, "stty size\r")
		return s.run("cat", "screen")
	}
	s.await("the terminal's size", "31 101", size)
	s.must(pty.Setsize(terminal, &pty.Winsize{Rows: 42, Cols: 120}))
	s.await("the terminal's new size", "42 120", size)
	fmt.Fprint(terminal, "exit 3\r")
	_ = shell.Wait() // its status is checked
	if shell.ProcessState.ExitCode() != 3 {
		s.Errorf("the shell ended with %v", shell.ProcessState)
	}
}

// checkPortForward reaches a server that listens only on the Pod's own loopback.
func (s *server) checkPortForward(kubectl func(...string) *exec.Cmd, websockets bool) {
	forward := kubectl("-v=4", "port-forward", "--address", "127.0.0.1", "box", ":8080")
	var stderr strings.Builder
	forward.Stderr = &stderr
	stdout, err := forward.StdoutPipe()
	s.must(err)
	s.must(forward.Start())
	defer func() {
		_ = forward.Process.Kill()
		_ = forward.Wait()
		if strings.Contains(stderr.String(), "negotiated protocol: portforward.k8s.io") != websockets || strings.Contains(stderr.String(), "fallback") {
			s.Errorf("with WebSockets %v:\n%s", websockets, &stderr)
		}
	}()
	var address string
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "Forwarding from %s", &address)
	s.must(err)
	for range 2 {
		_, answer, err := fetch(http.MethodGet, "http://"+address, "", "")
		s.must(err)
		s.expect(answer, "^inside\n$")
	}
}
