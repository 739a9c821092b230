package kubeapi

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/access"
	"syncd/internal/config"
	"syncd/internal/object"
)

// What a read-only token may do. Its subresources are listed, since a GET of exec or portforward is no read.
var (
	readVerbs        = []string{"get", "list", "watch"}
	readSubresources = []string{"scale", "status"}
)

// reviewKinds are the questions that a token may ask about itself. They are answered, and never stored.
var reviewKinds = []*object.Kind{
	reviewKind(authenticationv1.GroupName, "SelfSubjectReview"),
	reviewKind(authorizationv1.GroupName, "SelfSubjectAccessReview"),
	reviewKind(authorizationv1.GroupName, "SelfSubjectRulesReview"),
}

func reviewKind(group, kind string) *object.Kind {
	return &object.Kind{GroupKind: object.GroupKind{Group: group, Kind: kind}, Plural: strings.ToLower(kind) + "s", Versions: []string{"v1"}}
}

// allows decides both a request and a review of one.
func allows(token config.Token, a authorizationv1.ResourceAttributes) bool {
	if !token.ReadOnly {
		return true
	}
	if slices.ContainsFunc(reviewKinds, func(kind *object.Kind) bool { return kind.Group == a.Group && kind.Plural == a.Resource }) {
		return a.Verb == "create"
	}
	includesSecrets := (a.Group == "" || a.Group == "*") && (a.Resource == "secrets" || a.Resource == "*")
	return slices.Contains(readVerbs, a.Verb) && !includesSecrets && (a.Subresource == "" || slices.Contains(readSubresources, a.Subresource))
}

// authorize keeps a read-only token from writes, dry ones too, from Secrets in any form, and from the inside of Pods.
func (r *request) authorize() error {
	verb := "get"
	if r.Method != http.MethodGet {
		verb = "create" // the writing verbs are allowed or refused together
	}
	if !allows(r.token, authorizationv1.ResourceAttributes{Verb: verb, Group: r.kind.Group, Resource: r.kind.Plural, Subresource: r.subresource}) {
		return apierrors.NewForbidden(r.resource(), r.name, errors.New(access.ReadOnlyRefusal(r.token.Name)))
	}
	return nil
}

// review answers one of reviewKinds.
func (s *server) review(w http.ResponseWriter, r *request) error {
	if r.Method != http.MethodPost || r.name != "" {
		return apierrors.NewMethodNotSupported(r.resource(), r.Method)
	}
	if r.Header.Get(authenticationv1.ImpersonateUserHeader) != "" {
		return notServed("impersonation; ask with that user's own token in place of --as")
	}
	var review interface{ GetObjectKind() schema.ObjectKind }
	var err error
	switch r.kind.Kind {
	case "SelfSubjectAccessReview":
		asked := &authorizationv1.SelfSubjectAccessReview{}
		err = r.readInto(asked)
		if err == nil {
			asked.Status, err = accessOf(r.token, asked.Spec)
		}
		review = asked
	case "SelfSubjectRulesReview":
		asked := &authorizationv1.SelfSubjectRulesReview{}
		err = r.readInto(asked)
		review, asked.Status = asked, s.rulesOf(r.token)
	default:
		user := authenticationv1.UserInfo{Username: r.token.Name, Groups: []string{"system:authenticated"}}
		review = &authenticationv1.SelfSubjectReview{Status: authenticationv1.SelfSubjectReviewStatus{UserInfo: user}}
	}
	if err != nil {
		return err
	}
	review.GetObjectKind().SetGroupVersionKind(r.gvk())
	return reply(w, http.StatusCreated, review)
}

func accessOf(token config.Token, spec authorizationv1.SelfSubjectAccessReviewSpec) (status authorizationv1.SubjectAccessReviewStatus, err error) {
	switch {
	case (spec.ResourceAttributes == nil) == (spec.NonResourceAttributes == nil):
		return status, failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "spec needs exactly one of resourceAttributes and nonResourceAttributes")
	case spec.ResourceAttributes != nil:
		status.Allowed = allows(token, *spec.ResourceAttributes)
	default:
		status.Allowed = !token.ReadOnly || spec.NonResourceAttributes.Verb == "get"
	}
	if !status.Allowed {
		status.Reason = access.ReadOnlyRefusal(token.Name)
	}
	return status, nil
}

// rulesOf lists what a token may do. A rule can't say "all but Secrets", so the rules of a read-only token name each resource.
func (s *server) rulesOf(token config.Token) authorizationv1.SubjectRulesReviewStatus {
	all := []string{"*"}
	if !token.ReadOnly {
		return authorizationv1.SubjectRulesReviewStatus{
			ResourceRules:    []authorizationv1.ResourceRule{{Verbs: all, APIGroups: all, Resources: all}},
			NonResourceRules: []authorizationv1.NonResourceRule{{Verbs: all, NonResourceURLs: all}},
		}
	}
	status := authorizationv1.SubjectRulesReviewStatus{NonResourceRules: []authorizationv1.NonResourceRule{{Verbs: []string{"get"}, NonResourceURLs: all}}}
	for _, kind := range kindsIn(s.store.Read(), func(string) bool { return true }) {
		for _, resource := range resourcesOf([]*object.Kind{kind}) {
			name, subresource, _ := strings.Cut(resource.Name, "/")
			verbs := slices.DeleteFunc(resource.Verbs, func(verb string) bool {
				return !allows(token, authorizationv1.ResourceAttributes{Verb: verb, Group: kind.Group, Resource: name, Subresource: subresource})
			})
			if len(verbs) > 0 {
				status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{Verbs: verbs, APIGroups: []string{kind.Group}, Resources: []string{resource.Name}})
			}
		}
	}
	return status
}
