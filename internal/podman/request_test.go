package podman

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// fakePodman puts a shell script in Podman's place.
func fakePodman(t *testing.T, script string) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "podman"), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	t.Setenv("PATH", folder)
}

func TestHTTPProbesAndHooks(t *testing.T) {
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	routes.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	for from, to := range map[string]string{"/to-ok": "/ok", "/to-missing": "/missing", "/loop": "/loop", "/away": fmt.Sprintf("http://localhost:%d/missing", port)} {
		routes.Handle(from, http.RedirectHandler(to, http.StatusFound))
	}
	for _, test := range []struct{ scheme, path, probe, hook string }{
		{"HTTP", "/to-ok", "<nil>", "<nil>"},
		{"HTTP", "/missing", "HTTP 404", "<nil>"},
		{"HTTP", "/to-missing", "HTTP 404", "<nil>"},
		{"HTTP", "/away", "<nil>", "<nil>"},
		{"HTTP", "/loop", errRedirects.Error(), errRedirects.Error()},
		{"HTTPS", "/ok", http.ErrSchemeMismatch.Error(), "<nil>"},
	} {
		i, get := instance{address: loopback}, &corev1.HTTPGetAction{Scheme: corev1.URIScheme(test.scheme), Path: test.path, Port: intstr.FromInt(port)}
		probe := i.check(t.Context(), &corev1.Probe{TimeoutSeconds: 30, ProbeHandler: corev1.ProbeHandler{HTTPGet: get}})
		if hook := i.hook(t.Context(), &corev1.LifecycleHandler{HTTPGet: get}); fmt.Sprint(probe) != test.probe || fmt.Sprint(hook) != test.hook {
			t.Errorf("%+v: the probe gave %v, and the hook %v", test, probe, hook)
		}
	}
}

func TestAnExecProbeExpandsVariablesAndAHookDoesNot(t *testing.T) {
	said := filepath.Join(t.TempDir(), "said")
	fakePodman(t, `shift 4; echo "$@" >> `+said)
	i := instance{spec: podOf(t, "p", "containers: [{env: [{name: USER, value: shop}, {name: KEY, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]").Spec.Containers[0]}
	exec := &corev1.ExecAction{Command: []string{"$(USER)", "[$(KEY)]", "$(OTHER)", "$$(USER)"}}
	must(t, i.check(t.Context(), &corev1.Probe{TimeoutSeconds: 30, ProbeHandler: corev1.ProbeHandler{Exec: exec}}))
	must(t, i.hook(t.Context(), &corev1.LifecycleHandler{Exec: exec}))
	if got, _ := os.ReadFile(said); string(got) != "shop [] $(OTHER) $(USER)\n$(USER) [$(KEY)] $(OTHER) $$(USER)\n" {
		t.Errorf("got %s", got)
	}
}

func TestArgumentsAreEscapedForAPodmanThatExpandsThem(t *testing.T) {
	var from image
	from.Config.Entrypoint, from.Config.Cmd = []string{"entry"}, []string{"$$"}
	for _, test := range []struct {
		version       string
		command, args []string
		want          string
	}{
		{"4.6.2", []string{"$(A)"}, []string{"$$"}, "[$(A)] [$$]"},
		{"4.7.0", []string{"$(A)"}, []string{"$$"}, "[$$(A)] [$$$$]"},
		{"4.10.0-dev", nil, []string{"$"}, "[entry] [$$]"},
		{"5.0.0", nil, nil, "[entry] [$$$$]"},
		{"5.0.0", []string{"own"}, nil, "[own] []"},
	} {
		fakePodman(t, "echo podman version "+test.version)
		command, args, err := playArguments(t.Context(), test.command, test.args, from)
		if got := fmt.Sprint(command, args); err != nil || got != test.want {
			t.Errorf("%+v: got %s, %v", test, got, err)
		}
	}
}
