package object

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func defaultNamespace(namespace *corev1.Namespace) {
	fill(&namespace.Status.Phase, corev1.NamespaceActive)
	if namespace.Name != "" {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	}
}

func defaultSecret(secret *corev1.Secret) {
	fill(&secret.Type, corev1.SecretTypeOpaque)
	for name, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[name] = []byte(value)
	}
	secret.StringData = nil
}

func defaultRoleBinding(binding *rbacv1.RoleBinding) {
	defaultBinding(&binding.RoleRef, binding.Subjects)
}

func defaultClusterRoleBinding(binding *rbacv1.ClusterRoleBinding) {
	defaultBinding(&binding.RoleRef, binding.Subjects)
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	fill(&role.APIGroup, rbacv1.GroupName)
	for i, subject := range subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			fill(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func defaultMutatingWebhooks(configuration *admissionv1.MutatingWebhookConfiguration) {
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		fillPointer(&hook.FailurePolicy, admissionv1.Fail)
		fillPointer(&hook.MatchPolicy, admissionv1.Equivalent)
		fillPointer(&hook.NamespaceSelector, metav1.LabelSelector{})
		fillPointer(&hook.ObjectSelector, metav1.LabelSelector{})
		fillPointer(&hook.TimeoutSeconds, 10)
		fillPointer(&hook.ReinvocationPolicy, admissionv1.NeverReinvocationPolicy)
		defaultWebhookRoute(hook.ClientConfig.Service, hook.Rules)
	}
}

func defaultValidatingWebhooks(configuration *admissionv1.ValidatingWebhookConfiguration) {
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		fillPointer(&hook.FailurePolicy, admissionv1.Fail)
		fillPointer(&hook.MatchPolicy, admissionv1.Equivalent)
		fillPointer(&hook.NamespaceSelector, metav1.LabelSelector{})
		fillPointer(&hook.ObjectSelector, metav1.LabelSelector{})
		fillPointer(&hook.TimeoutSeconds, 10)
		defaultWebhookRoute(hook.ClientConfig.Service, hook.Rules)
	}
}

func defaultWebhookRoute(service *admissionv1.ServiceReference, rules []admissionv1.RuleWithOperations) {
	if service != nil {
		fillPointer(&service.Port, 443)
	}
	for i := range rules {
		fillPointer(&rules[i].Scope, admissionv1.AllScopes)
	}
}
