package kubeapi_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"syncd/internal/access"
	"syncd/internal/config"
	"syncd/internal/kubeapi"
	"syncd/internal/override"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/target/embedded"
)

// api is a server, reached through the kubeconfig that it wrote.
type api struct {
	*testing.T
	config *rest.Config
	core   *typedv1.CoreV1Client
	maps   typedv1.ConfigMapInterface
	ended  chan struct{} // gets a value when a watch's handler returns
}

func newAPI(t *testing.T) *api {
	t.Parallel()
	a, store, folder := &api{T: t, ended: make(chan struct{}, 100)}, state.InMemory(), t.TempDir()
	target, err := embedded.New(store)
	a.must(err)
	engine := sync.New(&config.Config{History: config.History{Limit: 10}}, target, zap.NewNop(), sync.Options{})
	reporter := report.New(engine)
	handler := kubeapi.New(override.New(engine, reporter), reporter, store, access.Tokens{{Name: "ops", Token: "right"}, {Name: "watcher", Token: "reader", ReadOnly: true}})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler.ServeHTTP(w, r); r.URL.Query().Has("watch") {
			a.ended <- struct{}{}
		}
	}))
	var secure *tls.Config
	for range 2 { // the second start reads the certificate that the first made
		secure, err = kubeapi.Credentials(folder, server.Listener.Addr().String(), "right")
		a.must(err)
	}
	server.TLS, server.EnableHTTP2 = secure, true
	server.StartTLS()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	a.config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(folder, kubeapi.KubeconfigFile))
	a.must(err)
	a.config.QPS, a.config.ContentType = -1, runtime.ContentTypeProtobuf
	a.core = typedv1.NewForConfigOrDie(a.config)
	a.maps = a.core.ConfigMaps("default")
	return a
}

func (a *api) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *api) create(name, value string) *corev1.ConfigMap {
	a.Helper()
	created, err := a.maps.Create(a.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"in": "yes"}}, Data: map[string]string{"k": value},
	}, metav1.CreateOptions{})
	a.must(err)
	return created
}

// raw sends a request and leaves the reply's body unread.
func (a *api) raw(token, method, path string, body io.Reader) int {
	settings := rest.CopyConfig(a.config)
	settings.BearerToken = token
	client, err := rest.HTTPClientFor(settings)
	a.must(err)
	r, err := http.NewRequest(method, settings.Host+path, body)
	a.must(err)
	response, err := client.Do(r)
	a.must(err)
	a.Cleanup(func() { response.Body.Close() })
	return response.StatusCode
}

func TestEveryRouteNeedsAToken(t *testing.T) {
	a := newAPI(t)
	for _, path := range []string{"/", "/healthz", "/version", "/api", "/openapi/v2", "/api/v1/secrets", "/api/v1/pods?watch=true"} {
		for _, token := range []string{"", "wrong"} {
			if code := a.raw(token, "GET", path, nil); code != 401 {
				t.Errorf("%s with %q: %d", path, token, code)
			}
		}
	}
}

func TestALargeBodyIsRefused(t *testing.T) {
	a := newAPI(t)
	body := strings.Repeat(" ", kubeapi.MaxBody+1)
	for _, reader := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} { // with and without a length
		if code := a.raw("right", "POST", "/api/v1/namespaces/default/configmaps", reader); code != 413 {
			t.Errorf("got %d", code)
		}
	}
}

func TestAnInformerFollowsChanges(t *testing.T) {
	a := newAPI(t)
	first := a.create("first", "1")
	seen := make(chan string, 10)
	report := func(what string, o any) { seen <- what + " " + o.(*corev1.ConfigMap).Name }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(a.core.RESTClient(), "configmaps", "", func(o *metav1.ListOptions) { o.LabelSelector = "in=yes" }),
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(o any) { report("add", o) }, UpdateFunc: func(_, o any) { report("update", o) }, DeleteFunc: func(o any) { report("delete", o) },
		},
	})
	go informer.RunWithContext(t.Context())
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-seen:
			if got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		case <-time.After(30 * time.Second):
			t.Fatalf("no %s", want)
		}
	}
	expect("add first")
	second := a.create("second", "1")
	expect("add second")
	first.Data["k"] = "2"
	_, err := a.maps.Update(t.Context(), first, metav1.UpdateOptions{})
	a.must(err)
	expect("update first")
	if _, err = a.maps.Update(t.Context(), first, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale update gave %v", err)
	}
	second.Labels = nil
	_, err = a.maps.Update(t.Context(), second, metav1.UpdateOptions{})
	a.must(err)
	expect("delete second") // it left the selection
	a.must(a.maps.Delete(t.Context(), "first", metav1.DeleteOptions{}))
	expect("delete first")
}

func TestAWatchResumesOrExpires(t *testing.T) {
	a := newAPI(t)
	from := a.create("first", "").ResourceVersion
	a.create("second", "")
	w, err := a.maps.Watch(t.Context(), metav1.ListOptions{ResourceVersion: from, FieldSelector: fields.OneTermNotEqualSelector("metadata.name", "other").String()})
	a.must(err)
	if event := <-w.ResultChan(); event.Object.(*corev1.ConfigMap).Name != "second" {
		t.Errorf("resumed with %v", event)
	}
	w.Stop()
	for i := range 3 { // more Pods than the feed holds
		_, err := a.core.ReplicationControllers("default").Create(t.Context(), &corev1.ReplicationController{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("rc", i)},
			Spec: corev1.ReplicationControllerSpec{Replicas: new(int32(5000)), Template: &corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"n": fmt.Sprint(i)}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "a"}}},
			}},
		}, metav1.CreateOptions{})
		a.must(err)
	}
	if _, err := a.maps.Watch(t.Context(), metav1.ListOptions{ResourceVersion: from}); !apierrors.IsResourceExpired(err) {
		t.Errorf("got %v", err)
	}
	if events, err := a.core.Events("").List(t.Context(), metav1.ListOptions{}); err != nil || len(events.Items) != 3*25 {
		t.Errorf("%d Events are kept: %v", len(events.Items), err)
	}
}

func TestPagesComeFromOneSnapshot(t *testing.T) {
	a := newAPI(t)
	a.create("a", "")
	a.create("b", "")
	page, err := a.maps.List(t.Context(), metav1.ListOptions{Limit: 1})
	a.must(err)
	a.must(a.maps.Delete(t.Context(), "b", metav1.DeleteOptions{}))
	next, err := a.maps.List(t.Context(), metav1.ListOptions{Limit: 1, Continue: page.Continue})
	if a.must(err); *page.RemainingItemCount != 1 || len(next.Items) != 1 || next.Items[0].Name != "b" || next.Continue != "" {
		t.Errorf("the second page is %v", next)
	}
}

func TestAWatcherThatStopsReadingIsDropped(t *testing.T) {
	a := newAPI(t)
	a.raw("right", "GET", "/api/v1/configmaps?watch=true", nil)
	for i := range 20 { // more than the connection buffers; no write waits for it
		a.create(fmt.Sprint("c", i), strings.Repeat("x", 900_000))
	}
	select {
	case <-a.ended:
	case <-time.After(time.Minute):
		t.Error("the watcher is still being served")
	}
}

func TestOrphanDependentsLeavesThem(t *testing.T) {
	a := newAPI(t)
	for i, test := range []struct {
		query, body string
		code        int
		kept        bool
	}{
		{"", `{"orphanDependents":true}`, 200, true},
		{"?orphanDependents=True", "", 200, true},
		{"", `{"propagationPolicy":"Orphan"}`, 200, true},
		{"", `{"orphanDependents":false}`, 200, false},
		{"", `{"orphanDependents":true,"propagationPolicy":"Background"}`, 422, true},
		{"?propagationPolicy=Later", "", 400, true},
	} {
		owner := a.create(fmt.Sprint("owner", i), "")
		owned, err := a.maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("owned", i), OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}},
		}}, metav1.CreateOptions{})
		a.must(err)
		code := a.raw("right", "DELETE", "/api/v1/namespaces/default/configmaps/"+owner.Name+test.query, strings.NewReader(test.body))
		if _, err := a.maps.Get(t.Context(), owned.Name, metav1.GetOptions{}); code != test.code || (err == nil) != test.kept {
			t.Errorf("%+v: %d, and the dependent gives %v", test, code, err)
		}
	}
}

func TestACustomKindMayBeCalledAReview(t *testing.T) {
	a := newAPI(t)
	const crd = `{"metadata":{"name":"bookreviews.authors.example.com"},"spec":{"group":"authors.example.com","scope":"Namespaced",
		"names":{"kind":"BookReview","plural":"bookreviews"},"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`
	if code := a.raw("right", "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", strings.NewReader(crd)); code != 201 {
		t.Fatalf("the CRD gives %d", code)
	}
	for path, want := range map[string]int{
		"authors.example.com/v1/namespaces/default/bookreviews": 201,
		"authorization.k8s.io/v1/subjectaccessreviews":          404,
	} {
		if code := a.raw("right", "POST", "/apis/"+path, strings.NewReader(`{"metadata":{"name":"a"}}`)); code != want {
			t.Errorf("%s gives %d", path, code)
		}
	}
}
