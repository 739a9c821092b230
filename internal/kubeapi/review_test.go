package kubeapi_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

func TestReviewsSayWhatRequestsGet(t *testing.T) {
	a := newAPI(t)
	for token, name := range map[string]string{"right": "ops", "reader": "watcher"} {
		settings := rest.CopyConfig(a.config)
		settings.BearerToken = token
		who, err := authentication.NewForConfigOrDie(settings).SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		a.must(err)
		if who.Status.UserInfo.Username != name {
			t.Errorf("%s is %+v", name, who.Status.UserInfo)
		}
		client := authorization.NewForConfigOrDie(settings)
		rules, err := client.SelfSubjectRulesReviews().Create(t.Context(), &authorizationv1.SelfSubjectRulesReview{}, metav1.CreateOptions{})
		a.must(err)
		for _, c := range []struct {
			verb, method, resource string
			reads                  bool
		}{
			{"get", "GET", "pods", true}, {"get", "GET", "replicationcontrollers/scale", true}, {"delete", "DELETE", "pods", false}, {"get", "GET", "secrets", false},
			{"get", "GET", "pods/log", false}, {"get", "GET", "pods/exec", false}, {"create", "POST", "pods/exec", false}, {"get", "GET", "pods/portforward", false},
		} {
			resource, subresource, _ := strings.Cut(c.resource, "/")
			review, err := client.SelfSubjectAccessReviews().Create(t.Context(), &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: c.verb, Resource: resource, Subresource: subresource},
			}}, metav1.CreateOptions{})
			a.must(err)
			listed := slices.ContainsFunc(rules.Status.ResourceRules, func(rule authorizationv1.ResourceRule) bool {
				return rule.Verbs[0] == "*" || slices.Contains(rule.Verbs, c.verb) && slices.Contains(rule.Resources, c.resource)
			})
			code := a.raw(token, c.method, "/api/v1/namespaces/default/"+resource+"/absent/"+subresource, nil)
			want := c.reads || token == "right"
			if review.Status.Allowed != want || listed != want || (code != http.StatusForbidden) != want {
				t.Errorf("%s, %s %s: allowed %v, listed %v, status %d", name, c.verb, c.resource, review.Status.Allowed, listed, code)
			}
		}
	}
}
