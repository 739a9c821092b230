//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

func TestPodmanEnv(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start()
	sleeper := func(env string) string {
		return deployment("sleeper", 1, `containers: [{name: c, image: IMAGE, command: [sh, -c, 'while echo Sleeping for $TIME; do sleep 1; done'], `+env+`}]`)
	}
	const fromConfig = "envFrom: [{configMapRef: {name: config}}]"
	config := func(seconds string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {TIME: '" + seconds + "'}}\n"
	}
	s.deploy("app.yaml", sleeper(""))
	s.awaitKubectl("^Sleeping for 60", "logs", "deploy/sleeper")
	s.expect(s.run(s.program, "env", "deploy/sleeper"), `TIME +60 +image`)
	s.deploy("app.yaml", config("45")+sleeper(fromConfig))
	s.awaitKubectl("^Sleeping for 45", "logs", "deploy/sleeper")

	s.deploy("app.yaml", config("50")+sleeper(fromConfig))
	s.expect(s.get("/v1/status"), `"stale":1`)
	follow := s.kubectlCommand("logs", "-f", "--tail=0", "deploy/sleeper")
	stream, err := follow.StdoutPipe()
	s.must(err)
	s.must(follow.Start())
	for lines, n := bufio.NewScanner(stream), 0; n < 3; n++ {
		lines.Scan()
		s.expect(lines.Text(), "^Sleeping for 45$")
	}
	s.must(follow.Process.Kill())
	_ = follow.Wait() // it was killed
	s.kubectl("rollout", "restart", "deploy/sleeper")
	s.awaitKubectl("^Sleeping for 50", "logs", "deploy/sleeper")

	s.deploy("app.yaml", config("50")+sleeper(fromConfig+", env: [{name: TIME, value: '30'}]"))
	s.awaitKubectl("^Sleeping for 30", "logs", "deploy/sleeper")

	page := "/object?kind=Pod&namespace=default&name=" + s.kubectl("get", "pods", "-o", "jsonpath={.items[0].metadata.name}")
	s.expect(s.get(page), "Sleeping for 30")
	if _, unsigned, err := fetch(http.MethodGet, s.url+page, "", ""); err != nil || strings.Contains(unsigned, "Sleeping for 30") || !strings.Contains(unsigned, "Sign in</a> to read them") {
		t.Errorf("without a token the page is %v:\n%s", err, unsigned)
	}
}

func web(version string, port int) string {
	return deployment("web", 3, `containers: [{name: c, image: IMAGE, ports: [{name: http, containerPort: 8080}],
      command: [sh, -c, 'sleep 1; echo `+version+` $HOSTNAME > /tmp/index.html; exec httpd -f -p 8080 -h /tmp'],
      readinessProbe: {httpGet: {path: /, port: http}}}]`) +
		fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, selector: {app: web}, ports: [{port: %d, targetPort: http}]}}\n", port)
}

func TestPodmanRollout(t *testing.T) {
	t.Parallel()
	s, port, ingressPort := newServer(t), freePort(t), freePort(t)
	s.configure(onPodman + fmt.Sprintf("[podman]\nhttp_port = %d\n", ingressPort))
	s.repo.Write("ingress.yaml", ingress("web", fmt.Sprintf("defaultBackend: {service: {name: web, port: {number: %d}}}", port)))
	taken, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	s.must(err)
	s.start()
	s.deploy("web.yaml", web("one", port))
	s.awaitKubectl(`web +3/3`, "get", "deploy")
	s.expect(s.get("/v1/status"), `"unhealthy":\[\{"kind":"Service".*address already in use`)
	s.must(taken.Close())
	s.awaitKubectl(`LoadBalancer +\S+ +127.0.0.1`, "get", "svc")

	var mu sync.Mutex
	var users sync.WaitGroup
	answers := map[string]int{}
	ctx, stop := context.WithCancel(t.Context())
	defer users.Wait()
	defer stop()
	for _, port := range []int{port, port, ingressPort, ingressPort} {
		users.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				code, answer, err := fetch(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/", port), "", "")
				if err != nil || code != http.StatusOK {
					t.Errorf("a request failed: %d, %v", code, err)
				}
				mu.Lock()
				answers[answer]++
				mu.Unlock()
			}
		})
	}

	// A broken image stalls the rollout, and the old Pods keep serving.
	s.deploy("web.yaml", strings.Replace(web("broken", port), "IMAGE", "127.0.0.1:1/absent:v1", 1))
	s.awaitKubectl(`ErrImagePull`, "get", "pods")
	s.expect(s.kubectl("get", "deploy"), `web +3/3 +1 +3`)
	s.deploy("web.yaml", web("two", port))
	s.expect(s.kubectl("rollout", "status", "deploy/web", "--timeout=90s"), "successfully rolled out")
	s.await("the containers", `^(web-\S+ .*\n){3}$`, s.runs)
	stop()
	users.Wait()
	versions, total := map[string]int{}, 0
	for answer, count := range answers {
		versions[strings.Fields(answer + " none")[0]]++
		total += count
	}
	if t.Logf("%d requests", total); len(versions) != 2 || versions["one"] != 3 || versions["two"] != 3 {
		t.Errorf("want answers from three Pods of each version, got %v", answers)
	}

	// Pods reach a Service by each of its names, from its namespace and from another.
	get := func(names string) string {
		return fmt.Sprintf(`restartPolicy: Never, containers: [{name: c, image: IMAGE, command: [sh, -c, 'for name in %s; do wget -qO- $name:%d; done']}]`, names, port)
	}
	s.deploy("clients.yaml", pod("near", get("web web.default.svc.cluster.local"))+strings.Replace(pod("far", get("web.default web.default.svc")), "metadata: {", "metadata: {namespace: other, ", 1))
	s.awaitKubectl(`^(two web-\S+\n){2}$`, "logs", "near")
	s.awaitKubectl(`^(two web-\S+\n){2}$`, "logs", "far", "-n", "other")
	s.awaitKubectl(`near +0/1 +Succeeded +0`, "get", "pods")
}

func TestPodmanOutlivesSyncd(t *testing.T) {
	t.Parallel()
	s, other, port := newServer(t), newServer(t), freePort(t)
	idle := `containers: [{name: c, image: IMAGE, command: [sleep, "1000"]}]`
	for _, each := range []*server{s, other} {
		each.start()
		each.deploy("idle.yaml", pod("idle", idle))
	}
	s.deploy("web.yaml", web("one", port))
	s.awaitGet("/v1/status", `"total":4,"ready":4`)
	other.awaitGet("/v1/status", `"total":1,"ready":1`)
	before, others := s.runs(), other.runs()
	s.expect(before, `^(\S+ .*\n){4}$`)

	s.kill()
	s.start()
	s.await("the Service", "^one", func() string {
		_, answer, _ := fetch(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/", port), "", "")
		return answer
	})
	s.deploy("late.yaml", pod("zz", idle)) // once this runs, the runtime has seen all the others
	s.awaitGet("/v1/status", `"total":5,"ready":5`)
	if after := s.runs(); !strings.HasPrefix(after, before) {
		t.Fatalf("containers restarted:\n%s\n%s", before, after)
	}

	// A container that is removed by hand comes back.
	s.run("podman", "rm", "-f", "-t", "0", strings.Fields(before)[0])
	s.awaitKubectl(`idle +1/1 +Running +1`, "get", "pods")

	// What left the source while syncd was down is removed, and the other daemon's Pod of the same name is not.
	s.stop()
	s.repo.Remove("idle.yaml")
	s.repo.Commit("less")
	s.run(s.program, "--once")
	s.start()
	s.await("the containers", `^(web-\S+ .*\n){3}zz\S+ .*\n$`, s.runs)

	// After a reboot nothing runs, and all of it is made again.
	s.stop()
	s.run("sh", "-c", `podman pod ps -q --filter "$0" | xargs podman pod stop -t 0`, s.owned())
	s.expect(s.run(s.program, "--once"), "(?s)Deployment web is Unknown.*of which 0 ready")
	s.start()
	s.expect(s.run(s.program, "sync", "--wait", "--timeout", "90s"), "Every object is healthy")
	s.expect(s.runs(), `^(\S+ .*\n){4}$`)
	s.expect(s.kubectl("get", "pods"), `(1/1 +Running +1 .*\n.*){4}`)
	if now := other.runs(); now != others {
		t.Errorf("the other daemon's containers changed:\n%s\n%s", others, now)
	}
}

func TestPodmanVolumes(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start()
	config := func(text string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {note: " + text + "}}\n" +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2-" + fmt.Sprint(os.Getpid()) + "}}\n"
	}
	app := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n" +
		deployment("app", 1, `securityContext: {runAsUser: 7, fsGroup: 9},
      volumes: [{name: scratch, emptyDir: {}}, {name: files, configMap: {name: files}}, {name: login, secret: {secretName: login, defaultMode: 0400}}, {name: data, persistentVolumeClaim: {claimName: data}}],
      initContainers: [{name: init, image: IMAGE, command: [sh, -c, 'sleep 1; echo prepared >> /s/log'], volumeMounts: [{name: scratch, mountPath: /s}]}],
      containers: [{name: c, image: IMAGE, env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}],
        volumeMounts: [{name: scratch, mountPath: /s}, {name: files, mountPath: /f}, {name: files, mountPath: /one, subPath: note}, {name: login, mountPath: /l}, {name: data, mountPath: /d}],
        command: [sh, -c, 'echo run >> /d/runs; cat /s/log /d/runs; [ "$PASSWORD" = "$(cat /l/password)" ] && [ "$0" = "$(hostname -i)" ] && echo same; while cat /f/note /one; do echo; sleep 1; done'], args: ["$(IP)"]}]`)
	s.deploy("config.yaml", config("first"))
	s.deploy("app.yaml", app)
	s.awaitKubectl("prepared\nrun\nsame\nfirstfirst", "logs", "deploy/app")
	s.deploy("config.yaml", config("second"))
	s.awaitKubectl("secondfirst", "logs", "deploy/app")

	secret := fmt.Sprint("hunter2-", os.Getpid())
	if seen := s.run("sh", "-c", "cat /proc/[0-9]*/cmdline log 2>/dev/null; cat /tmp/* /var/tmp/* 2>/dev/null | grep -a hunter; true"); strings.Contains(seen, secret) {
		t.Error("the Secret's value is in a command line, the log or a temporary file")
	}

	s.expect(s.run(s.program, "env", "deploy/app"), "stale +/one has changed")

	// The data goes with a state folder that is moved, and a new folder in the old place can't take it.
	s.stop()
	s.run("mv", ".syncd", "moved")
	s.launch("--state", "moved")
	s.await("the Pod's log", "run\nrun\nsame\nsecondsecond", func() string {
		return s.run("sh", "-c", `podman logs "$(podman ps -q --filter "$0" --filter name=-c$)" 2>&1; true`, s.owned())
	})
	s.stop()
	s.start()
	s.awaitGet("/v1/status", `"error":"the containers and volumes of the owner \w+ belong to the state folder \S+/moved`)
	s.stop()
	s.run("sh", "-ec", "rm -r .syncd && mv moved .syncd")
	s.start()
	s.awaitKubectl("prepared\nrun\nrun\nrun\nsame", "logs", "deploy/app")
	s.kubectl("patch", "deploy", "app", "-p", `{"spec":{"template":{"spec":{"securityContext":{"runAsUser":8,"fsGroup":10}}}}}`)
	s.awaitKubectl("prepared\nrun\nrun\nrun\nrun\nsame", "logs", "deploy/app")

	// A claim that is declared again starts empty, and the old one's volume stays. The Secret's file does not.
	s.push(http.StatusConflict, "app.yaml", "# gone\n")
	s.call(200, http.MethodPost, "/v1/sync?confirm=true", "")
	s.await("the Pods' folders", "^$", func() string { return s.run("ls", s.state("pods")) })
	s.deploy("app.yaml", app)
	s.awaitKubectl("prepared\nrun\nsame", "logs", "deploy/app")
	s.expect(s.run("sh", "-c", `podman volume ls -q --filter "$0" 2>/dev/null | sort`, s.owned()), `^data_default_\w{8}\ndata_default_\w{8}_\w{8}\n$`)
}

func TestPodmanStatus(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start()
	one := func(name, container string) string {
		return pod(name, "containers: [{name: c, image: IMAGE, "+container+"}]")
	}
	s.deploy("pods.yaml", one("crash", `command: [sh, -c, 'echo boom >&2; [ "$FIXED" ] && sleep 1000; exit 3'], envFrom: [{configMapRef: {name: fix, optional: true}}]`)+
		pod("dollars", `containers: [{name: c, image: IMAGE, env: [{name: A, value: one}], command: [sh, -c, 'echo "$0"; sleep 1000', "$(A) $$(A) $$$$"]}]`)+
		one("typo", "command: [nope]")+
		one("tcp", `command: [httpd, -f, -p, "80"], readinessProbe: {tcpSocket: {port: 80}}`)+
		one("deaf", `command: [sleep, "1000"], readinessProbe: {tcpSocket: {port: 80}}`)+
		one("exec", `command: [sleep, "1000"], readinessProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 1, failureThreshold: 1}, lifecycle: {postStart: {exec: {command: [touch, /tmp/up]}}}`)+
		one("stuck", `command: [sleep, "1000"], livenessProbe: {exec: {command: ["false"]}, periodSeconds: 1, failureThreshold: 1}`)+
		one("root", `command: [sleep, "1000"], securityContext: {runAsNonRoot: true}`)+
		one("hung", `command: [sleep, "1000"], readinessProbe: {exec: {command: [sleep, "777"]}, periodSeconds: 1}`)+
		pod("polite", `restartPolicy: OnFailure, containers: [{name: c, image: IMAGE, command: [sh, -c, 'trap "cat /tmp/stop; exit 0" TERM; while sleep 0.1; do :; done'],
  livenessProbe: {exec: {command: ["false"]}, periodSeconds: 1}, lifecycle: {preStop: {exec: {command: [sh, -c, 'echo hooked > /tmp/stop']}}}}]`)+
		pod("failed", `restartPolicy: Never, containers: [{name: c, image: IMAGE, command: ["false"]}]`))
	for _, want := range []string{
		`crash +0/1 +CrashLoopBackOff +[1-9]`, `typo +0/1 +RunContainerError`, `tcp +1/1 +Running`, `deaf +0/1 +Running`, `exec +1/1 +Running`,
		`stuck +\S+ +\S+ +[1-9]`, `root +0/1 +CreateContainerConfigError`, `failed +0/1 +Failed +0`, `polite +\S+ +\S+ +[1-9]`,
	} {
		s.awaitKubectl(want, "get", "pods")
	}
	s.awaitKubectl("^boom\n$", "logs", "crash") // of one run
	s.awaitKubectl(`^one \$\(A\) \$\$\n$`, "logs", "dollars")
	s.awaitKubectl(`Exit Code: +3`, "describe", "pod", "crash")
	s.awaitGet("/v1/status", "Pod crash: container c is in CrashLoopBackOff after exit code 3")
	s.awaitGet("/workloads", "its readiness probe fails: .*connection refused")
	s.run("sh", "-c", `podman exec "$(podman ps -q --filter "$0" --filter name=^exec_.*-c$)" rm /tmp/up`, s.owned())
	s.awaitKubectl(`exec +0/1 +Running +0`, "get", "pods")
	s.deploy("fix.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: fix}, data: {FIXED: 'yes'}}")
	s.awaitGet("/v1/env/default/crash", `"stale":false.*"FIXED"`)
	s.awaitKubectl(`crash +1/1 +Running`, "get", "pods")
	s.awaitKubectl("hooked", "logs", "polite", "--previous")
	s.awaitGet("/workloads", "no answer within")
	if left := s.run("sh", "-c", `podman exec "$(podman ps -q --filter "$0" --filter name=^hung_.*-c$)" ps`, s.owned()); strings.Count(left, "sleep 777") > 1 {
		t.Errorf("probes that timed out still run:\n%s", left)
	}
}

func TestPodmanGuards(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start()
	shared := filepath.Join(s.dir, "shared")
	s.must(os.Mkdir(shared, 0o755))
	greedy := pod("greedy", `hostNetwork: true, volumes: [{name: h, hostPath: {path: `+shared+`}}],
  containers: [{name: c, image: `+s.image+`, command: [sh, -c, 'touch /h/was-here; sleep 1000'], volumeMounts: [{name: h, mountPath: /h}], securityContext: {privileged: true}}]`)
	refusal := s.push(http.StatusUnprocessableEntity, "a.yaml", greedy)
	for _, setting := range []string{"allow_privileged", "allow_host_paths", "allow_host_namespaces"} {
		s.expect(refusal, setting+" = true")
	}
	s.expect(s.kubectl("run", "x", "--image", s.image, "--privileged"), "allow_privileged")
	s.must(os.WriteFile(filepath.Join(s.dir, "policy.yaml"), []byte("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}}"), 0o600))
	s.expect(s.kubectl("create", "-f", "policy.yaml"), "can't be enforced")

	s.stop()
	s.configure(onPodman + "[podman]\nallow_privileged = true\nallow_host_paths = true\nallow_host_namespaces = true\n")
	s.start()
	s.await("the host's folder", "was-here", func() string { return s.run("ls", shared) })
	s.stop()
	s.configure(onPodman)
	s.start()
	s.awaitKubectl(`greedy +0/1 +Forbidden`, "get", "pods")
	s.expect(s.runs(), "^$")

	// A link that one container leaves at a subPath doesn't give the next the host.
	s.deploy("b.yaml", pod("link", `nodeSelector: {disk: fast}, volumes: [{name: v, emptyDir: {}}],
  initContainers: [{name: i, image: IMAGE, command: [sh, -c, 'rmdir /v/sub; ln -s `+shared+` /v/sub'], volumeMounts: [{name: v, mountPath: /v}]}],
  containers: [{name: c, image: IMAGE, command: [ls, /m], ports: [{containerPort: 80, hostPort: 80}], volumeMounts: [{name: v, mountPath: /m, subPath: sub}]}]`))
	s.awaitKubectl("path escapes", "describe", "pod", "link")
	s.awaitGet("/v1/status", `Pod link: spec.nodeSelector: is not honoured.*ports\[0\].hostPort: is ignored`)
}

func TestPodmanMissing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	program := filepath.Join(s.dir, "bin", "podman")
	s.must(os.Mkdir(filepath.Dir(program), 0o755))
	withPodman := s.env
	s.env = append(s.env[:1:1], "PATH="+filepath.Dir(program))
	s.start()
	s.env = withPodman
	s.deploy("a.yaml", pod("a", `containers: [{name: c, image: IMAGE, command: [sleep, "1000"]}]`))
	s.awaitGet("/", "Podman can't be used.*install Podman")
	s.expect(s.log(), "Podman can't be used")

	working := fmt.Sprintf("#!/bin/sh\nPATH=%q exec podman \"$@\"\n", os.Getenv("PATH"))
	s.must(os.WriteFile(program, []byte(working), 0o755))
	s.awaitGet("/v1/status", `"ready":1.*"runtime":\{"name":"podman"\}`)
	before := s.runs()

	s.must(os.WriteFile(program, []byte("#!/bin/sh\necho 'Error: database is locked' >&2; exit 125\n"), 0o755))
	s.deploy("b.yaml", pod("b", `containers: [{name: c, image: IMAGE, command: [sleep, "1000"]}]`))
	s.awaitGet("/v1/status", `"total":2,"ready":1.*"error":"database is locked"`)
	s.expect(s.run(s.program, "status"), "Pod a is Unknown: Podman can't be used: database is locked")
	s.must(os.WriteFile(program, []byte(working), 0o755))
	s.awaitGet("/v1/status", `"ready":2`)
	if after := s.runs(); !strings.HasPrefix(after, before) {
		t.Errorf("a container restarted:\n%s\n%s", before, after)
	}
}

func TestPodmanPrivateRegistry(t *testing.T) {
	t.Parallel()
	s, images := newServer(t), registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "puller:sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	defer private.Close()
	host, registries := private.Listener.Addr().String(), filepath.Join(s.dir, "registries.conf")
	s.must(os.WriteFile(registries, fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", host), 0o600))
	s.env = append(s.env, "CONTAINERS_REGISTRIES_CONF="+registries)
	s.run("podman", "push", "--creds", "puller:sesame", s.image, host+"/app:v1")
	s.start()
	s.deploy("a.yaml", pod("a", `imagePullSecrets: [{name: login}], containers: [{name: c, image: "`+host+`/app:v1", command: [sleep, "1000"]}]`))
	s.awaitKubectl("ErrImagePull", "get", "pods")
	s.kubectl("create", "secret", "docker-registry", "login", "--docker-server", host, "--docker-username", "puller", "--docker-password", "sesame")
	s.awaitKubectl("1/1 +Running", "get", "pods")
	s.run("podman", "untag", host+"/app:v1", host+"/app:v1")
}

func TestPodmanProbesThatKill(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start()
	const idle, failing = `image: IMAGE, command: [sleep, "1000"]`, `exec: {command: ["false"]}, periodSeconds: 1, failureThreshold: 1`
	// As a container's first process, sleep ignores the stop signal, so only the end of a grace period ends it.
	patient := strings.Replace(pod("patient", `containers: [{name: c, `+idle+`, livenessProbe: {`+failing+`, terminationGracePeriodSeconds: 1}}]`), "Seconds: 1,", "Seconds: 900,", 1)
	s.deploy("pods.yaml", patient+
		pod("held", `initContainers: [{name: side, restartPolicy: Always, `+idle+`, startupProbe: {`+failing+`}}], containers: [{name: c, `+idle+`}]`)+
		pod("free", `initContainers: [{name: side, restartPolicy: Always, `+idle+`, startupProbe: {exec: {command: ["true"]}}}], containers: [{name: c, `+idle+`}]`))
	s.awaitKubectl(`patient +\S+ +\S+ +[1-9]`, "get", "pods")
	s.awaitKubectl(`free +1/1 +Running`, "get", "pods")
	s.awaitKubectl(`^[2-9] PodInitializing`, "get", "pod", "held", "-o", "jsonpath={.status.initContainerStatuses[0].restartCount} {.status.containerStatuses[0].state.waiting.reason}")
}

func TestPodmanOutlivesAFolderThatCannotBeRemoved(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	busy := filepath.Join(s.state("pods"), "gone")
	s.run("sh", "-ec", `umask 077 && mkdir -p "$0" && mount -t tmpfs none "$0"`, busy)
	defer s.run("umount", busy)
	s.start()
	s.deploy("a.yaml", pod("a", `containers: [{name: c, image: IMAGE, command: [sleep, "1000"]}]`))
	s.awaitGet("/v1/status", `"ready":1.*"runtime":\{"name":"podman"\}`)
	if n := strings.Count(s.log(), "can't remove a deleted Pod's volumes"); n != 1 {
		t.Errorf("it is in the log %d times", n)
	}
}
