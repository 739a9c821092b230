//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const onPodman = followRepo + "[target]\nruntime = \"podman\"\n"

// server is a daemon that runs its Pods, with a busybox image of its own that has ENV TIME=60.
type server struct {
	*daemon
	image string
}

func newServer(t *testing.T) *server {
	s := &server{daemon: newDaemon(t, onPodman), image: "localhost/syncd-test:" + strings.ToLower(rand.Text())}
	settings, err := filepath.Abs("containers.conf")
	s.must(err)
	s.env = []string{"CONTAINERS_CONF=" + settings, "AARDVARK_NO_PROXY=1"} // no name is asked of another host
	s.run("sh", "-ec", `mkdir -p root/bin root/tmp && echo "$0" > root/name && cp "$(command -v busybox)" root/bin/
		for name in $(busybox --list); do [ -e "root/bin/$name" ] || ln -s busybox "root/bin/$name"; done
		tar -C root -c . | podman import -q --change 'ENV TIME=60' --change 'ENV PATH=/bin' - "$0"`, s.image)
	t.Cleanup(func() {
		if s.process != nil {
			s.kill()
		}
		s.run("sh", "-ec", `run="/run/syncd-${1##*=}"
			if [ -d "$run" ]; then flock -n "$run" true || kill -9 "$(cat "$run/caddy.pid")"; flock -w 10 "$run" rm -r "$run"; fi
			podman pod ps -q --filter "$1" | xargs -r podman pod rm -f -t 0
			nft "add table ip syncd-${1##*=}; delete table ip syncd-${1##*=}"
			podman volume ls -q --filter "$1" | xargs -r podman volume rm
			podman network ls -q --filter "$1" | xargs -r podman network rm
			podman rmi -f "$0"`, s.image, s.owned())
	})
	return s
}

// owned is the filter for what the daemon made.
func (s *server) owned() string {
	return "label=" + regexp.MustCompile(`syncd\.owner=\w+`).FindString(s.log()+"syncd.owner=none")
}

func (s *server) owner() string { return strings.TrimPrefix(s.owned(), "label=syncd.owner=") }

// deploy pushes manifests in which IMAGE stands for the image.
func (s *server) deploy(path, manifests string) {
	s.Helper()
	s.push(200, path, strings.ReplaceAll(manifests, "IMAGE", s.image))
}

// runs lists each running container with the time at which it started.
func (s *server) runs() string {
	return s.run("sh", "-c", `podman ps -q --filter "$0" | xargs -r podman inspect --format '{{.Name}} {{.Id}} {{.State.StartedAt}}' | grep -v -e -infra -e _keeper | sort`, s.owned())
}

// deployment wraps a Pod's spec, given as the inside of a flow mapping.
func deployment(name string, replicas int, spec string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {terminationGracePeriodSeconds: 2, %[3]s}
`, name, replicas, spec)
}

func pod(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: {terminationGracePeriodSeconds: 1, %[2]s}}\n", name, spec)
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
