package kubeapi_test

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestAReadOnlyTokenGetsNoWritesSecretsOrLogs(t *testing.T) {
	a := newAPI(t)
	_, err := a.core.Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}}, metav1.CreateOptions{})
	a.must(err)
	_, err = a.maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "c"}}, metav1.CreateOptions{})
	a.must(err)
	reader := rest.CopyConfig(a.config)
	reader.BearerToken = "reader"
	client, err := rest.HTTPClientFor(reader)
	a.must(err)
	const here = "/api/v1/namespaces/default"
	for want, calls := range map[int][]string{
		http.StatusOK: {
			"GET /api/v1", "GET /apis", "GET /version", "GET /openapi/v3", "GET /api/v1/configmaps", "GET " + here + "/configmaps/c", "GET /api/v1/pods?watch=true",
		},
		http.StatusForbidden: {
			"GET /api/v1/secrets", "GET " + here + "/secrets/s", "GET " + here + "/secrets/s/status", "GET /api/v1/secrets?watch=true", "GET " + here + "/pods/p/log",
			"POST " + here + "/configmaps", "PUT " + here + "/configmaps/c", "PATCH " + here + "/configmaps/c?dryRun=All", "DELETE " + here + "/configmaps",
			"PUT /apis/apps/v1/namespaces/default/deployments/web/scale",
		},
	} {
		for _, call := range calls {
			for _, accept := range []string{"application/json", "application/json;as=Table;v=v1;g=meta.k8s.io"} {
				method, path, _ := strings.Cut(call, " ")
				r, err := http.NewRequestWithContext(t.Context(), method, reader.Host+path, nil)
				a.must(err)
				r.Header.Set("Accept", accept)
				reply, err := client.Do(r)
				a.must(err)
				if a.must(reply.Body.Close()); reply.StatusCode != want {
					t.Errorf("%s as %s: got %d, want %d", call, accept, reply.StatusCode, want)
				}
			}
		}
	}
}

func TestThePlaceholderIsRefused(t *testing.T) {
	a := newAPI(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Data: map[string][]byte{"A": []byte("(hidden)")}}
	if _, err := a.core.Secrets("default").Create(t.Context(), secret, metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
		t.Errorf("got %v", err)
	}
}
