package podman

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// A headless Service's names follow the readiness of its Pods, and Podman has no command
// that changes a running container's names. So they are written into the file from which
// Podman's DNS server, aardvark-dns, serves this daemon's network. Each name is on the
// line of its Pod's sandbox, which Podman removes with the sandbox, even while syncd is down.

const (
	dnsFolder = "/run/containers/networks/aardvark-dns"
	// dnsReload is how long aardvark-dns is given to read its files. Version 1.4 misses a signal that comes meanwhile.
	dnsReload = 50 * time.Millisecond
)

// networkLocks are the places where versions of Podman keep the lock under which they change that file.
var networkLocks = []string{"/etc/containers/networks/netavark.lock", "/run/lock/netavark.lock"}

func isHeadless(service *corev1.Service) bool { return service.Spec.ClusterIP == corev1.ClusterIPNone }

func serviceName(name, namespace string) string { return name + "." + namespace + "." + serviceDomain }

// namesOf returns the names in the Services' domain, by the ID of the infra container whose address they give.
func namesOf(routes []route) map[string][]string {
	names := map[string][]string{}
	for _, r := range routes {
		name := serviceName(r.service.Name, r.service.Namespace)
		if !isHeadless(r.service) {
			names[r.sandbox.InfraID] = []string{name}
			continue
		}
		names[r.sandbox.InfraID] = nil
		for _, b := range r.backends {
			id := b.infraID
			if b.pod.Spec.HostNetwork { // it has no line, so the Service's sandbox stands in for it
				id = r.sandbox.InfraID
			}
			names[id] = append(names[id], name)
			spec := &b.pod.Spec
			if spec.Hostname != "" && spec.Subdomain == r.service.Name {
				names[id] = append(names[id], spec.Hostname+"."+name)
			}
		}
	}
	return names
}

// withNames replaces the names in the Services' domain. After a first
// line of the server's own, each line is "ID IPV4 IPV6 NAME,NAME[ SERVERS]".
func withNames(file string, names map[string][]string) string {
	lines := strings.Split(file, "\n")
	for i, line := range lines {
		fields := strings.Split(line, " ")
		if i == 0 || len(fields) < 4 {
			continue
		}
		var ours, others []string
		for name := range strings.SplitSeq(fields[3], ",") {
			if strings.HasSuffix(name, "."+serviceDomain) {
				ours = append(ours, name)
			} else {
				others = append(others, name)
			}
		}
		// A new Service's sandbox has its name from Podman before it has a route, and keeps it.
		_, known := names[fields[0]]
		if (known || !slices.ContainsFunc(others, isServiceSandbox)) && !slices.Equal(ours, names[fields[0]]) {
			fields[3] = strings.Join(append(others, names[fields[0]]...), ",")
			lines[i] = strings.Join(fields, " ")
		}
	}
	return strings.Join(lines, "\n")
}

// isServiceSandbox tells service_NAME_NAMESPACE_OWNER from the sandbox of a Pod, whose name has a part less.
func isServiceSandbox(name string) bool { return strings.Count(name, "_") == 3 }

func (t *router) syncNames(ctx context.Context, routes []route, failed failures) {
	names := namesOf(routes)
	if t.names != nil && maps.EqualFunc(names, t.names, slices.Equal) {
		return
	}
	err := writeNames(ctx, filepath.Join(dnsFolder, networkName(t.owner)), names)
	if err == nil {
		t.names = names
		return
	}
	for _, r := range routes {
		if isHeadless(r.service) {
			failed.add(object.KeyOf(r.service), "its names can't be given to aardvark-dns: %v", err)
		}
	}
}

func writeNames(ctx context.Context, file string, names map[string][]string) error {
	text, err := os.ReadFile(file)
	if err == nil && withNames(string(text), names) == string(text) || errors.Is(err, os.ErrNotExist) && len(names) == 0 {
		return nil
	}
	unlock, err := lockNetworks(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	text, err = os.ReadFile(file)
	if err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(dnsFolder), filepath.Base(file)+".new") // the server reads every file of its folder
	err = os.WriteFile(draft, []byte(withNames(string(text), names)), 0o644)
	if err == nil {
		err = os.Rename(draft, file)
	}
	if err != nil {
		return err
	}
	time.Sleep(dnsReload)
	defer time.Sleep(dnsReload)
	return reloadDNS()
}

func reloadDNS() error {
	text, err := os.ReadFile(filepath.Join(dnsFolder, "aardvark.pid"))
	if err != nil {
		return err
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text))) // no process has the number 0
	program, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if !strings.Contains(string(program), "aardvark") {
		return errors.New("it is not running; Podman starts it with the next Pod")
	}
	return syscall.Kill(pid, syscall.SIGHUP)
}

// lockNetworks keeps Podman from connecting or disconnecting a container.
func lockNetworks(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var files []*os.File
	unlock = func() {
		for _, file := range files {
			_ = file.Close() // which releases its lock
		}
	}
	for _, path := range networkLocks {
		file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		files = append(files, file)
		for syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}) != nil {
			if !sleep(ctx, 5*time.Millisecond) {
				unlock()
				return nil, fmt.Errorf("another program keeps %s locked", path)
			}
		}
	}
	if files == nil {
		return nil, errors.New("there is no netavark.lock in Podman's usual places; use its default network_backend and network_config_dir")
	}
	return unlock, nil
}
