package object

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var roleRefPath = field.NewPath("roleRef")

func validateRole(r *report, role *rbacv1.Role) { r.rules(role.Rules, true) }

func validateClusterRole(r *report, role *rbacv1.ClusterRole) { r.rules(role.Rules, false) }

func (r *report) rules(rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		at := field.NewPath("rules").Index(i)
		r.required(at.Child("verbs"), len(rule.Verbs) > 0)
		switch {
		case len(rule.NonResourceURLs) == 0:
			r.required(at.Child("apiGroups"), len(rule.APIGroups) > 0)
			r.required(at.Child("resources"), len(rule.Resources) > 0)
		case namespaced:
			r.add(at.Child("nonResourceURLs"), "is allowed only in a ClusterRole")
		case len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0:
			r.add(at, "names both resources and nonResourceURLs; split it in two")
		}
	}
}

func validateRoleBinding(r *report, binding *rbacv1.RoleBinding) {
	oneOf(r, roleRefPath.Child("kind"), binding.RoleRef.Kind, "Role", "ClusterRole")
	r.binding(binding.RoleRef, binding.Subjects, true)
}

func validateClusterRoleBinding(r *report, binding *rbacv1.ClusterRoleBinding) {
	oneOf(r, roleRefPath.Child("kind"), binding.RoleRef.Kind, "ClusterRole")
	r.binding(binding.RoleRef, binding.Subjects, false)
}

func (r *report) binding(role rbacv1.RoleRef, subjects []rbacv1.Subject, namespaced bool) {
	oneOf(r, roleRefPath.Child("apiGroup"), role.APIGroup, rbacv1.GroupName)
	r.name(roleRefPath.Child("name"), role.Name, pathSegment)
	for i, subject := range subjects {
		at := field.NewPath("subjects").Index(i)
		r.required(at.Child("name"), subject.Name != "")
		oneOf(r, at.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		if subject.Kind == rbacv1.ServiceAccountKind {
			r.required(at.Child("namespace"), namespaced || subject.Namespace != "")
			if subject.APIGroup != "" {
				r.add(at.Child("apiGroup"), "must be left out for a ServiceAccount")
			}
		}
	}
}
