//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// shop is a server with Ingresses, and a client that reaches every host at its Caddy.
type shop struct {
	*server
	http, https, direct int
	trusted             *x509.CertPool
}

// The Pod answers with its name at 8080, echoes lines at 7000, and at 7001 does so after agreeing to a WebSocket.
const shopPod = `containers: [{name: c, image: IMAGE, ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 30},
  env: [{name: SOCKET, value: 'while read -r line && [ ${#line} -gt 1 ]; do :; done; printf "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"; exec cat'}],
  command: [sh, -c, 'cd /tmp; mkdir api apis; for f in index.html api/index.html api/x apis/index.html exact; do echo $HOSTNAME > $f; done;
    nc -ll -p 7000 -e cat & nc -ll -p 7001 -e sh -c "$SOCKET" & exec httpd -f -p 8080']}]`

func service(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func ingress(metadata, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {%s}}\n", metadata, spec)
}

func path(kind, path, service, port string) string {
	return fmt.Sprintf("{pathType: %s, path: '%s', backend: {service: {name: %s, port: {%s}}}}", kind, path, service, port)
}

func rule(host string, paths ...string) string {
	return fmt.Sprintf("{host: '%s', http: {paths: [%s]}}", host, strings.Join(paths, ", "))
}

// newCertificate returns a TLS Secret, and has the client trust it alone.
func (s *shop) newCertificate() string {
	s.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=shop",
		"-addext", "subjectAltName=DNS:secure.test", "-keyout", "key.pem", "-out", "cert.pem")
	certificate := s.run("cat", "cert.pem")
	s.trusted = x509.NewCertPool()
	s.trusted.AppendCertsFromPEM([]byte(certificate))
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: cert}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q}}\n", certificate, s.run("cat", "key.pem"))
}

// visit returns the status of an answer with its body or its redirect, or else the error.
func (s *shop) visit(url string) string {
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: s.trusted}}
	transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		at := map[string]int{"80": s.http, "443": s.https, "1": s.direct}[port]
		return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", at))
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err.Error()
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Location"), strings.TrimSpace(string(body)))
}

// echo returns a check that a connection still returns what it is sent.
func (s *shop) echo(what string, to io.Writer, from *bufio.Reader) func() {
	check := func() {
		s.Helper()
		_, err := io.WriteString(to, "still there\n")
		s.must(err)
		line, err := from.ReadString('\n')
		if line != "still there\n" {
			s.Fatalf("%s: got %q, %v", what, line, err)
		}
	}
	check()
	return check
}

func (s *shop) connect(port int) net.Conn {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	s.must(err)
	s.must(conn.SetDeadline(time.Now().Add(5 * time.Minute)))
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

// container names the container of a Pod for Podman.
func (s *shop) container(pod string) string { return pod + "_default_" + s.owner() + "-c" }

func (s *shop) in(pod, script string) string {
	return s.run("podman", "exec", s.container(pod), "sh", "-c", script+"; true")
}

func (s *shop) healthy() {
	s.Helper()
	s.expect(s.run(s.program, "sync", "--wait", "--timeout", "120s"), "Every object is healthy")
}

func TestPodmanTraffic(t *testing.T) {
	t.Parallel()
	s := &shop{server: newServer(t), http: freePort(t), https: freePort(t), direct: freePort(t)}
	lines, closed := freePort(t), freePort(t)
	s.configure(onPodman + fmt.Sprintf("[podman]\nhttp_port = %d\nhttps_port = %d\n", s.http, s.https))
	s.start()
	member := func(name string) string {
		return strings.Replace(pod(name, "hostname: "+name+", subdomain: db, "+shopPod), "app: "+name, "app: db", 1)
	}
	const named, numbered = "name: http", "number: 80"
	routes := ingress("shop", "tls: [{hosts: [secure.test], secretName: cert}], defaultBackend: {service: {name: db, port: {number: 80}}}, rules: ["+strings.Join([]string{
		rule("shop.test", path("Prefix", "/", "web", named), path("Prefix", "/api/", "db", numbered), path("Exact", "/api/x", "web", named), path("Exact", "/socket", "web", "name: socket")),
		rule("*.shop.test", path("ImplementationSpecific", "/api", "web", named), path("Exact", "/{env.HOME}", "web", named)),
		rule("secure.test", path("Prefix", "/", "web", named)),
	}, ", ")+"]") +
		ingress("office, annotations: {nginx.ingress.kubernetes.io/whitelist-source-range: 192.0.2.0/24}", "rules: ["+rule("shop.test", path("Prefix", "/exact", "web", named))+"]") +
		ingress("local, annotations: {nginx.ingress.kubernetes.io/whitelist-source-range: 127.0.0.1}", "rules: ["+rule("local.test", path("Prefix", "/", "web", named))+"]")
	s.repo.Write("cert.yaml", s.newCertificate())
	s.repo.Write("routes.yaml", routes)
	s.deploy("pods.yaml", pod("web", shopPod)+member("db-0")+member("db-1")+
		service("db", "clusterIP: None, selector: {app: db}, ports: [{port: 80, targetPort: http}]")+
		service("web", fmt.Sprintf("type: LoadBalancer, allocateLoadBalancerNodePorts: false, selector: {app: web}, ports: [{name: http, port: %d, targetPort: http}, {name: lines, port: %d, targetPort: 7000}, {name: socket, port: %d, targetPort: 7001}]", s.direct, lines, freePort(t)))+
		service("node", "type: NodePort, selector: {app: web}, ports: [{port: 8080}]")+
		service("closed", fmt.Sprintf("type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: web}, ports: [{port: %d, targetPort: http}]", closed)))
	s.healthy()

	s.checkRoutes()
	s.checkNames()
	s.checkPorts(closed)
	s.checkRestarts(lines)

	// Bad input is refused, and what ran keeps running.
	s.expect(s.push(http.StatusUnprocessableEntity, "routes.yaml", routes+ingress("twin", "rules: ["+rule("shop.test", path("Prefix", "/api", "web", named))+"]")),
		`"file":"routes.yaml","line":8,.*Ingress twin: .*Ingress shop already serves the path`)
	s.expect(s.kubectl("delete", "secret", "cert"), "Secret cert doesn't exist")
	s.expect(s.visit("https://secure.test/"), "^200 web$")

	s.repo.Write("routes.yaml", routes)
	s.push(http.StatusOK, "cert.yaml", s.newCertificate())
	s.await("the renewed certificate", "^200 web$", func() string { return s.visit("https://secure.test/") })

	// A renamed Ingress takes over its own routes.
	s.deploy("routes.yaml", strings.Replace(routes, "name: shop", "name: store", 1))
	s.healthy()
	s.expect(s.visit("https://secure.test/"), "^200 web$")

	// Caddy is started again if it ends, and stopped with the last Ingress.
	s.run("sh", "-c", `kill -9 "$(cat "$0/caddy.pid")" && flock -w 30 "$0" true`, "/run/syncd-"+s.owner())
	s.await("Caddy", "^200 web$", func() string { return s.visit("https://secure.test/") })
	s.repo.Remove("routes.yaml")
	s.repo.Commit("no Ingresses")
	s.call(http.StatusOK, http.MethodPost, "/v1/sync", "")
	s.await("Caddy", "connection refused", func() string { return s.visit("http://shop.test/") })
}

func (s *shop) checkRoutes() {
	s.await("the first answer", "^200 web$", func() string { return s.visit("http://shop.test/") })
	s.await("the first answer", "^200 db-", func() string { return s.visit("http://other.test/") })
	for url, want := range map[string]string{
		"http://SHOP.test/":             "200 web",
		"http://shop.test/api/":         "200 db-.",
		"http://shop.test/api/x":        "200 web",
		"http://shop.test/apis/":        "200 web", // a prefix is of whole elements
		"http://a.shop.test/api/":       "200 web",
		"http://a.shop.test/":           "200 db-.",
		"http://a.b.shop.test/api/":     "200 db-.", // a wildcard is for one label
		"http://local.test/":            "200 web",
		"http://shop.test/exact":        "403 Forbidden",
		"http://shop.test//%65xact":     "403 Forbidden",
		"http://shop.test/api/../exact": "403 Forbidden",
		"https://secure.test/":          "200 web",
		"http://secure.test/a?b":        fmt.Sprintf(`308 https://secure.test:%d/a\?b`, s.https),
	} {
		s.expect(url+" "+s.visit(url), " "+want+"$")
	}
	s.expect(s.kubectl("get", "ingress", "shop"), `127.0.0.1 +80, 443`)
	s.expect(s.run("stat", "-c", "%a %U", "/run/syncd-"+s.owner(), s.state("caddy")), "^(700 root\n){2}$")
	s.expect(s.run("sh", "-c", `grep -rl "PRIVATE KEY" "$0" "$1"; true`, "/run/syncd-"+s.owner(), s.state("caddy")), "^$")
}

func (s *shop) checkNames() {
	address := func(pod string) string { return s.kubectl("get", "pod", pod, "-o", "jsonpath={.status.podIP}") + "\n" }
	first, second := address("db-0"), address("db-1")
	addresses := func() string {
		return s.in("web", `nslookup -type=a db.default.svc.cluster.local. | sed -n 's/^Address: \([0-9.]*\)$/\1/p'`)
	}
	s.await("the headless Service", "^("+first+second+"|"+second+first+")$", addresses)
	s.expect(s.in("web", "for name in db-0.db db-1.db.default db-0.db.default.svc.cluster.local; do wget -qO- $name:8080; done"), "^db-0\ndb-1\ndb-0\n$")
	s.in("db-1", "rm /tmp/index.html")
	s.await("the headless Service", "^"+first+"$", addresses)
}

// checkPorts takes the port of a Service that admits only others.
func (s *shop) checkPorts(closed int) {
	for _, address := range []string{fmt.Sprint("127.0.0.1:", closed), fmt.Sprint("127.0.0.2:", s.direct), fmt.Sprint("127.0.0.2:", s.http)} {
		_, _, err := fetch(http.MethodGet, "http://"+address, "", "")
		s.expect(fmt.Sprint(address, err), "connection refused")
	}
	_, answer, err := fetch(http.MethodGet, "http://127.0.0.1:"+s.kubectl("get", "service", "node", "-o", "jsonpath={.spec.ports[0].nodePort}"), "", "")
	s.must(err)
	s.expect(answer, "^web\n$")
	// A Pod reaches the closed one all the same, even the one behind it.
	s.expect(s.in("web", fmt.Sprint("wget -qO- closed:", closed)), "^web\n$")
}

// checkRestarts takes the port at which the Service echoes lines.
func (s *shop) checkRestarts(lines int) {
	outside, socket := s.connect(lines), s.connect(s.http)
	_, err := io.WriteString(socket, "GET /socket HTTP/1.1\r\nHost: shop.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n\r\n")
	s.must(err)
	frames := bufio.NewReader(socket)
	upgraded, err := http.ReadResponse(frames, nil)
	s.must(err)
	defer upgraded.Body.Close()
	s.expect(upgraded.Status, "^101")
	between := s.command("podman", "exec", "-i", s.container("db-0"), "nc", "-w", "120", "web", fmt.Sprint(lines))
	to, err := between.StdinPipe()
	s.must(err)
	from, err := between.StdoutPipe()
	s.must(err)
	s.must(between.Start())
	defer func() { _, _ = between.Process.Kill(), between.Wait() }()
	connections := []func(){s.echo("from outside", outside, bufio.NewReader(outside)), s.echo("the WebSocket", socket, frames), s.echo("between Pods", to, bufio.NewReader(from))}

	ctx, stop := context.WithCancel(s.Context())
	var users sync.WaitGroup
	defer users.Wait()
	defer stop()
	urls := []string{"http://service:1/", "http://shop.test/", "https://secure.test/"}
	for _, url := range urls {
		users.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				answer := s.visit(url)
				if answer != "200 web" {
					s.Errorf("%s: %s", url, answer)
				}
			}
		})
	}
	// The name is looked up once, since Podman's DNS server pauses when a container of another test starts.
	s.run("podman", "exec", "-d", s.container("db-0"), "sh", "-c", fmt.Sprintf(`until web=$(nslookup -type=a web.default.svc.cluster.local. | sed -n 's/^Address: //p' | grep .); do :; done
		until [ -e /tmp/enough ]; do wget -qO- $web:%d >> /tmp/answers 2>&1; sleep 0.02; done`, s.direct))
	goesOn := func() {
		s.Helper()
		s.in("db-0", "echo web >> /tmp/answers; more=$(($(wc -l < /tmp/answers) + 10)); for i in $(seq 600); do [ $(wc -l < /tmp/answers) -ge $more ] && exit; sleep 0.1; done; echo stalled >> /tmp/answers")
		for _, url := range urls {
			s.expect(s.visit(url), "^200 web$")
		}
		for _, check := range connections {
			check()
		}
	}
	before := s.runs()
	s.in("db-1", "echo db-1 > /tmp/index.html")
	for _, end := range []func(){s.kill, s.stop} {
		end()
		// The Service keeps a port that something else has bound meanwhile.
		other, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", s.direct))
		if err == nil {
			s.Cleanup(func() { _ = other.Close() })
		}
		goesOn()
		s.start()
		s.healthy()
		goesOn()
	}
	s.expect(s.in("db-0", "touch /tmp/enough; sort -u /tmp/answers"), "^web\n$")
	after := s.runs()
	if after != before {
		s.Errorf("containers restarted:\n%s\n%s", before, after)
	}
}

func TestPodmanIngressWithoutCaddy(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer taken.Close()
	s.configure(onPodman + fmt.Sprintf("[podman]\nhttp_port = %d\n", taken.Addr().(*net.TCPAddr).Port))
	offer := func(program string) {
		script := fmt.Sprintf("#!/bin/sh\nPATH=%q exec %s \"$@\"\n", os.Getenv("PATH"), program)
		s.must(os.WriteFile(filepath.Join(s.dir, program), []byte(script), 0o755))
	}
	offer("podman")
	usual := s.env
	s.env = append(s.env[:len(usual):len(usual)], "PATH="+s.dir)
	s.start()
	s.env = usual
	s.deploy("a.yaml", service("web", "selector: {app: web}, ports: [{port: 80}]")+ingress("a", "defaultBackend: {service: {name: web, port: {number: 80}}}"))
	s.awaitGet("/v1/status", `"unhealthy":\[\{"group":"networking.k8s.io","kind":"Ingress"[^}]*apt-get install caddy[^}]*\},\{"kind":"Service"[^}]*apt-get install nftables`)
	offer("nft")
	offer("caddy")
	s.awaitGet("/v1/status", `"unhealthy":\[\{[^}]*address already in use[^}]*http_port`)
	s.must(taken.Close())
	s.awaitGet("/v1/status", `"unhealthy":\[\]`)
}
