//go:build e2e

package sync_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"syncd/internal/config"
)

const refcluster = "../../e2e/bin/refcluster"

// controlPlane is a real etcd, API server and controller manager.
type controlPlane struct {
	folder, kubeconfig, kubectlPath string
	client                          *dynamic.DynamicClient
}

func output(t tester, stdin, program string, args ...string) string {
	t.Helper()
	command, problems := exec.Command(program, args...), &strings.Builder{}
	command.Stdin, command.Stderr = strings.NewReader(stdin), problems
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v: %s", program, args, err, problems)
	}
	return strings.TrimSpace(string(out))
}

func startControlPlane(t *testing.T) *controlPlane {
	p := &controlPlane{folder: t.TempDir(), kubectlPath: filepath.Join(output(t, "", refcluster, "install"), "kubectl")}
	t.Cleanup(func() { output(t, "", refcluster, "down", p.folder) })
	t.Setenv("REFCLUSTER_CONTROLLERS", "ttl-after-finished,clusterrole-aggregation")
	p.kubeconfig = output(t, "", refcluster, "up", p.folder)
	settings, err := clientcmd.BuildConfigFromFlags("", p.kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	settings.QPS = -1
	p.client = dynamic.NewForConfigOrDie(settings)
	go p.standInForKubelet(t.Context())
	return p
}

// standInForKubelet reports each Pod as ready, so that rollouts go on.
func (p *controlPlane) standInForKubelet(ctx context.Context) {
	pods := p.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"}).Namespace("default")
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		pending, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
		for i := 0; err == nil && i < len(pending.Items); i++ {
			_, _ = pods.Patch(ctx, pending.Items[i].GetName(), types.MergePatchType, // the Pod may have gone
				[]byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`), metav1.PatchOptions{}, "status")
		}
	}
}

func (p *controlPlane) kubectl(t tester, stdin string, args ...string) string {
	t.Helper()
	return output(t, stdin, p.kubectlPath, append([]string{"--kubeconfig", p.kubeconfig, "--cache-dir", p.folder + "/cache"}, args...)...)
}

func (p *controlPlane) configure(w *world) {
	w.settings.Target = config.Target{Kind: "kubernetes", Kubeconfig: p.kubeconfig}
	w.Cleanup(func() {
		p.kubectl(w, "", "delete", "deploy,sts,rs,po,cm,secret,svc,hpa,job,quota", "--field-selector", "metadata.name!=kubernetes")
		p.deleteClaims(w)
	})
}

// deleteClaims also does the work of the controller that lets go of unused claims, which doesn't run here.
func (p *controlPlane) deleteClaims(w *world) {
	ctx, claims := context.Background(), p.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"}).Namespace("default")
	list, err := claims.List(ctx, metav1.ListOptions{})
	w.must(err)
	for _, claim := range list.Items {
		_, err := claims.Patch(ctx, claim.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		w.must(err)
	}
	w.must(claims.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
}

// patch returns once syncd has seen the change, as a write to the embedded store does.
func (p *controlPlane) patch(w *world, patch string) {
	generation := p.kubectl(w, "", "patch", "deploy/web", "--field-manager", "kubectl", "-p", patch, "-o", "jsonpath={.metadata.generation}")
	w.expect("Deployment", ".metadata.generation", generation)
}
