//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// helmWorld is a control plane, a registry that has the chart "store", and Helm with a copy of the chart "shop".
type helmWorld struct {
	*daemon    // it is never started, and lends its folder and its ways to run programs
	kubeconfig string
	registry   string // its host and port
}

func newHelmWorld(t *testing.T) *helmWorld {
	h := &helmWorld{daemon: newDaemon(t, "")}
	h.kubeconfig = h.startCluster()
	h.env = []string{"KUBECONFIG=" + h.kubeconfig, "KUBECACHEDIR=" + h.dir, "XDG_CONFIG_HOME=" + h.dir, "XDG_CACHE_HOME=" + h.dir, "XDG_DATA_HOME=" + h.dir}
	settings, err := clientcmd.BuildConfigFromFlags("", h.kubeconfig)
	h.must(err)
	settings.QPS = -1
	go reportJobsComplete(t.Context(), batchv1.NewForConfigOrDie(settings).Jobs("shop"))
	h.kubectl("create", "namespace", "shop")

	h.startRegistry()
	h.copyChart("store", filepath.Join(h.dir, "store"))
	h.run("helm", "package", "store")
	h.run("helm", "push", "--plain-http", "store-1.2.0.tgz", "oci://"+h.registry+"/charts")
	h.copyChart("shop", filepath.Join(h.dir, "shop"))
	h.run("helm", "dependency", "update", "--plain-http", "shop")
	return h
}

func (h *helmWorld) startRegistry() {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	h.must(err)
	h.registry = free.Addr().String()
	h.must(free.Close())
	settings := filepath.Join(h.dir, "registry.yaml")
	h.must(os.WriteFile(settings, fmt.Appendf(nil, "{version: 0.1, http: {addr: %q}, storage: {inmemory: {}}}", h.registry), 0o600))
	registry := exec.CommandContext(h.Context(), "docker-registry", "serve", settings)
	h.must(registry.Start())
	h.Cleanup(func() { _ = registry.Wait() }) // the end of the context has killed it
	h.await("the registry's answer", "^200 ", func() string {
		code, _, err := fetch(http.MethodGet, "http://"+h.registry+"/v2/", "", "")
		return fmt.Sprint(code, " ", err)
	})
}

// copyChart copies a chart of testdata. In its Chart.yaml, REGISTRY stands for the registry's address.
func (h *helmWorld) copyChart(name, to string) {
	h.must(os.CopyFS(to, os.DirFS(filepath.Join("testdata", "helm", name))))
	metadata, err := os.ReadFile(filepath.Join(to, "Chart.yaml"))
	h.must(err)
	h.must(os.WriteFile(filepath.Join(to, "Chart.yaml"), []byte(strings.ReplaceAll(string(metadata), "REGISTRY", h.registry)), 0o600))
}

func (h *helmWorld) kubectl(args ...string) string {
	h.Helper()
	return h.run("kubectl", append([]string{"--namespace", "shop"}, args...)...)
}

func (h *helmWorld) helm(values, command string) {
	h.Helper()
	h.must(os.WriteFile(filepath.Join(h.dir, "given.yaml"), []byte(values), 0o600))
	h.run("helm", command, "shop", "./shop", "--namespace", "shop", "--values", "given.yaml", "--timeout", "1m")
}

// follow starts a new daemon on a repository with the chart "shop", and waits until it has dealt with it.
func (h *helmWorld) follow(values, mode string) *daemon {
	h.Helper()
	d := newDaemon(h.T, "")
	h.configure(d, mode)
	h.copyChart("shop", d.repo.Dir)
	d.repo.Write("given.yaml", values)
	revision := d.repo.Commit("chart")
	d.start()
	d.awaitSynced(revision)
	return d
}

func (h *helmWorld) configure(d *daemon, mode string) {
	d.configure(followRepo + fmt.Sprintf(`helm = {namespace = "shop", values = ["given.yaml"]}
[[credential]]
url = "oci://%s/"
[target]
kind = "kubernetes"
kubeconfig = %q
mode = %q
`, h.registry, h.kubeconfig, mode))
}

// reportJobsComplete stands in for the Job controller and a kubelet.
func reportJobsComplete(ctx context.Context, jobs batchv1.JobInterface) {
	const complete = `{"status": {"succeeded": 1, "startTime": %[1]q, "completionTime": %[1]q,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		running, err := jobs.List(ctx, metav1.ListOptions{FieldSelector: "status.successful=0"})
		for i := 0; err == nil && i < len(running.Items); i++ {
			status := fmt.Appendf(nil, complete, time.Now().Format(time.RFC3339))
			_, _ = jobs.Patch(ctx, running.Items[i].Name, types.MergePatchType, status, metav1.PatchOptions{}, "status") // the Job may have gone
		}
	}
}
