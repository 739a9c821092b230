package object

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// kinds is every kind that Kubernetes 1.34 stores by default.
var kinds = []*Kind{
	{
		GroupKind: ConfigMap, Plural: "configmaps", Short: []string{"cm"}, Namespaced: true,
		served:         as[corev1.ConfigMap]("v1"),
		validate:       checking(validateConfigMap),
		validateUpdate: comparing(validateConfigMapUpdate),
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "Endpoints"}, Plural: "endpoints", Short: []string{"ep"}, Namespaced: true,
		served: as[corev1.Endpoints]("v1"), //nolint:staticcheck // deprecated, but still served
	},
	{
		GroupKind: Event, Plural: "events", Short: []string{"ev"}, Namespaced: true,
		Selectable: []string{
			"type", "reason", "reportingComponent", "involvedObject.apiVersion", "involvedObject.kind", "involvedObject.namespace",
			"involvedObject.name", "involvedObject.uid", "involvedObject.resourceVersion", "involvedObject.fieldPath",
		},
		served: as[corev1.Event]("v1"), name: pathSegment,
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "LimitRange"}, Plural: "limitranges", Short: []string{"limits"}, Namespaced: true,
		served: as[corev1.LimitRange]("v1"),
	},
	{
		GroupKind: Namespace, Plural: "namespaces", Short: []string{"ns"},
		Selectable: []string{"status.phase"},
		served:     as[corev1.Namespace]("v1"), name: dnsLabel,
		defaults: defaulting(defaultNamespace),
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "Node"}, Plural: "nodes", Short: []string{"no"},
		served: as[corev1.Node]("v1"),
	},
	{
		GroupKind: PersistentVolume, Plural: "persistentvolumes", Short: []string{"pv"},
		served:         as[corev1.PersistentVolume]("v1"),
		defaults:       defaulting(defaultPersistentVolume),
		validate:       checking(validatePersistentVolume),
		validateUpdate: comparing(validatePersistentVolumeUpdate),
	},
	{
		GroupKind: PersistentVolumeClaim, Plural: "persistentvolumeclaims", Short: []string{"pvc"}, Namespaced: true,
		served:         as[corev1.PersistentVolumeClaim]("v1"),
		defaults:       defaulting(defaultClaim),
		validate:       checking(validateClaim),
		validateUpdate: comparing(validateClaimUpdate),
	},
	{
		GroupKind: Pod, Plural: "pods", Short: []string{"po"}, Namespaced: true, InAll: true,
		Selectable:     []string{"status.phase", "status.podIP", "spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName"},
		served:         as[corev1.Pod]("v1"),
		defaults:       defaulting(defaultPod),
		validate:       checking(validatePod),
		validateUpdate: comparing(validatePodUpdate),
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "PodTemplate"}, Plural: "podtemplates", Namespaced: true,
		served:       as[corev1.PodTemplate]("v1"),
		validate:     checking(validatePodTemplate),
		templatePath: []string{"template"},
		template:     holding(func(t *corev1.PodTemplate) *corev1.PodTemplateSpec { return &t.Template }),
	},
	{
		GroupKind: ReplicationController, Plural: "replicationcontrollers", Short: []string{"rc"}, Namespaced: true, InAll: true,
		Scalable: true, Selectable: []string{"status.replicas"},
		served:       as[corev1.ReplicationController]("v1"),
		defaults:     defaulting(defaultReplicationController),
		validate:     checking(validateReplicationController),
		templatePath: []string{"spec", "template"},
		template:     holding(func(t *corev1.ReplicationController) *corev1.PodTemplateSpec { return t.Spec.Template }),
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "ResourceQuota"}, Plural: "resourcequotas", Short: []string{"quota"}, Namespaced: true,
		served: as[corev1.ResourceQuota]("v1"),
	},
	{
		GroupKind: Secret, Plural: "secrets", Namespaced: true,
		Selectable:     []string{"type"},
		served:         as[corev1.Secret]("v1"),
		defaults:       defaulting(defaultSecret),
		validate:       checking(validateSecret),
		validateUpdate: comparing(validateSecretUpdate),
	},
	{
		GroupKind: Service, Plural: "services", Short: []string{"svc"}, Namespaced: true, InAll: true,
		Selectable: []string{"spec.type", "spec.clusterIP"},
		served:     as[corev1.Service]("v1"), name: serviceName,
		defaults:       defaulting(defaultService),
		validate:       checking(validateService),
		validateUpdate: comparing(validateServiceUpdate),
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "ServiceAccount"}, Plural: "serviceaccounts", Short: []string{"sa"}, Namespaced: true,
		served: as[corev1.ServiceAccount]("v1"),
	},
	{
		GroupKind: GroupKind{admissionv1.GroupName, "MutatingWebhookConfiguration"}, Plural: "mutatingwebhookconfigurations",
		served:   as[admissionv1.MutatingWebhookConfiguration]("v1"),
		defaults: defaulting(defaultMutatingWebhooks),
	},
	{
		GroupKind: GroupKind{admissionv1.GroupName, "ValidatingAdmissionPolicy"}, Plural: "validatingadmissionpolicies",
		served: as[admissionv1.ValidatingAdmissionPolicy]("v1"),
	},
	{
		GroupKind: GroupKind{admissionv1.GroupName, "ValidatingAdmissionPolicyBinding"}, Plural: "validatingadmissionpolicybindings",
		served: as[admissionv1.ValidatingAdmissionPolicyBinding]("v1"),
	},
	{
		GroupKind: GroupKind{admissionv1.GroupName, "ValidatingWebhookConfiguration"}, Plural: "validatingwebhookconfigurations",
		served:   as[admissionv1.ValidatingWebhookConfiguration]("v1"),
		defaults: defaulting(defaultValidatingWebhooks),
	},
	{
		GroupKind: CRD, Plural: "customresourcedefinitions", Short: []string{"crd", "crds"},
		served:         []version{{name: "v1"}},
		validate:       checking(validateCRD),
		validateUpdate: comparing(validateCRDUpdate),
	},
	{
		GroupKind: GroupKind{"apiregistration.k8s.io", "APIService"}, Plural: "apiservices",
		served: []version{{name: "v1"}}, name: pathSegment,
	},
	{
		GroupKind: GroupKind{appsv1.GroupName, "ControllerRevision"}, Plural: "controllerrevisions", Namespaced: true,
		served: as[appsv1.ControllerRevision]("v1"),
	},
	{
		GroupKind: GroupKind{appsv1.GroupName, "DaemonSet"}, Plural: "daemonsets", Short: []string{"ds"}, Namespaced: true, InAll: true,
		served:         as[appsv1.DaemonSet]("v1"),
		defaults:       defaulting(defaultDaemonSet),
		validate:       checking(validateDaemonSet),
		validateUpdate: comparing(validateDaemonSetUpdate),
		templatePath:   []string{"spec", "template"},
		template:       holding(func(t *appsv1.DaemonSet) *corev1.PodTemplateSpec { return &t.Spec.Template }),
	},
	{
		GroupKind: Deployment, Plural: "deployments", Short: []string{"deploy"}, Namespaced: true, InAll: true,
		Scalable:       true,
		served:         as[appsv1.Deployment]("v1"),
		defaults:       defaulting(defaultDeployment),
		validate:       checking(validateDeployment),
		validateUpdate: comparing(validateDeploymentUpdate),
		templatePath:   []string{"spec", "template"},
		template:       holding(func(t *appsv1.Deployment) *corev1.PodTemplateSpec { return &t.Spec.Template }),
	},
	{
		GroupKind: ReplicaSet, Plural: "replicasets", Short: []string{"rs"}, Namespaced: true, InAll: true,
		Scalable: true, Selectable: []string{"status.replicas"},
		served:         as[appsv1.ReplicaSet]("v1"),
		defaults:       defaulting(defaultReplicaSet),
		validate:       checking(validateReplicaSet),
		validateUpdate: comparing(validateReplicaSetUpdate),
		templatePath:   []string{"spec", "template"},
		template:       holding(func(t *appsv1.ReplicaSet) *corev1.PodTemplateSpec { return &t.Spec.Template }),
	},
	{
		GroupKind: GroupKind{appsv1.GroupName, "StatefulSet"}, Plural: "statefulsets", Short: []string{"sts"}, Namespaced: true, InAll: true,
		Scalable: true,
		served:   as[appsv1.StatefulSet]("v1"), name: dnsLabel,
		defaults:       defaulting(defaultStatefulSet),
		validate:       checking(validateStatefulSet),
		validateUpdate: comparing(validateStatefulSetUpdate),
		templatePath:   []string{"spec", "template"},
		template:       holding(func(t *appsv1.StatefulSet) *corev1.PodTemplateSpec { return &t.Spec.Template }),
	},
	{
		GroupKind: GroupKind{autoscalingv1.GroupName, "HorizontalPodAutoscaler"}, Plural: "horizontalpodautoscalers", Short: []string{"hpa"}, Namespaced: true, InAll: true,
		served:   slices.Concat(as[autoscalingv2.HorizontalPodAutoscaler]("v2"), as[autoscalingv1.HorizontalPodAutoscaler]("v1")),
		defaults: defaultAutoscaler,
		validate: validateAutoscaler,
	},
	{
		GroupKind: GroupKind{batchv1.GroupName, "CronJob"}, Plural: "cronjobs", Short: []string{"cj"}, Namespaced: true, InAll: true,
		served:       as[batchv1.CronJob]("v1"),
		defaults:     defaulting(defaultCronJob),
		validate:     checking(validateCronJob),
		templatePath: []string{"spec", "jobTemplate", "spec", "template"},
		template:     holding(func(t *batchv1.CronJob) *corev1.PodTemplateSpec { return &t.Spec.JobTemplate.Spec.Template }),
	},
	{
		GroupKind: GroupKind{batchv1.GroupName, "Job"}, Plural: "jobs", Namespaced: true, InAll: true,
		served:         as[batchv1.Job]("v1"),
		defaults:       defaulting(defaultJob),
		validate:       checking(validateJob),
		validateUpdate: comparing(validateJobUpdate),
		templatePath:   []string{"spec", "template"},
		template:       holding(func(t *batchv1.Job) *corev1.PodTemplateSpec { return &t.Spec.Template }),
	},
	{
		GroupKind: GroupKind{certificatesv1.GroupName, "CertificateSigningRequest"}, Plural: "certificatesigningrequests", Short: []string{"csr"},
		served: as[certificatesv1.CertificateSigningRequest]("v1"), name: pathSegment,
	},
	{
		GroupKind: GroupKind{coordinationv1.GroupName, "Lease"}, Plural: "leases", Namespaced: true,
		served: as[coordinationv1.Lease]("v1"),
	},
	{
		GroupKind: GroupKind{discoveryv1.GroupName, "EndpointSlice"}, Plural: "endpointslices", Namespaced: true,
		served: as[discoveryv1.EndpointSlice]("v1"),
	},
	{
		GroupKind: GroupKind{eventsv1.GroupName, "Event"}, Plural: "events", Short: []string{"ev"}, Namespaced: true,
		served: as[eventsv1.Event]("v1"),
	},
	{
		GroupKind: GroupKind{flowcontrolv1.GroupName, "FlowSchema"}, Plural: "flowschemas",
		served: as[flowcontrolv1.FlowSchema]("v1"),
	},
	{
		GroupKind: GroupKind{flowcontrolv1.GroupName, "PriorityLevelConfiguration"}, Plural: "prioritylevelconfigurations",
		served: as[flowcontrolv1.PriorityLevelConfiguration]("v1"),
	},
	{
		GroupKind: GroupKind{networkingv1.GroupName, "IPAddress"}, Plural: "ipaddresses", Short: []string{"ip"},
		served: as[networkingv1.IPAddress]("v1"), name: pathSegment,
	},
	{
		GroupKind: GroupKind{networkingv1.GroupName, "Ingress"}, Plural: "ingresses", Short: []string{"ing"}, Namespaced: true,
		served:   as[networkingv1.Ingress]("v1"),
		validate: checking(validateIngress),
	},
	{
		GroupKind: GroupKind{networkingv1.GroupName, "IngressClass"}, Plural: "ingressclasses",
		served: as[networkingv1.IngressClass]("v1"),
	},
	{
		GroupKind: GroupKind{networkingv1.GroupName, "NetworkPolicy"}, Plural: "networkpolicies", Short: []string{"netpol"}, Namespaced: true,
		served:   as[networkingv1.NetworkPolicy]("v1"),
		defaults: defaulting(defaultNetworkPolicy),
		validate: checking(validateNetworkPolicy),
	},
	{
		GroupKind: GroupKind{networkingv1.GroupName, "ServiceCIDR"}, Plural: "servicecidrs",
		served: as[networkingv1.ServiceCIDR]("v1"),
	},
	{
		GroupKind: GroupKind{nodev1.GroupName, "RuntimeClass"}, Plural: "runtimeclasses",
		served: as[nodev1.RuntimeClass]("v1"),
	},
	{
		GroupKind: GroupKind{policyv1.GroupName, "PodDisruptionBudget"}, Plural: "poddisruptionbudgets", Short: []string{"pdb"}, Namespaced: true,
		served: as[policyv1.PodDisruptionBudget]("v1"), name: pathSegment,
		validate: checking(validateDisruptionBudget),
	},
	{
		GroupKind: GroupKind{rbacv1.GroupName, "ClusterRole"}, Plural: "clusterroles",
		served: as[rbacv1.ClusterRole]("v1"), name: pathSegment,
		validate: checking(validateClusterRole),
	},
	{
		GroupKind: GroupKind{rbacv1.GroupName, "ClusterRoleBinding"}, Plural: "clusterrolebindings",
		served: as[rbacv1.ClusterRoleBinding]("v1"), name: pathSegment,
		defaults:       defaulting(defaultClusterRoleBinding),
		validate:       checking(validateClusterRoleBinding),
		validateUpdate: comparing(validateClusterRoleBindingUpdate),
	},
	{
		GroupKind: GroupKind{rbacv1.GroupName, "Role"}, Plural: "roles", Namespaced: true,
		served: as[rbacv1.Role]("v1"), name: pathSegment,
		validate: checking(validateRole),
	},
	{
		GroupKind: GroupKind{rbacv1.GroupName, "RoleBinding"}, Plural: "rolebindings", Namespaced: true,
		served: as[rbacv1.RoleBinding]("v1"), name: pathSegment,
		defaults:       defaulting(defaultRoleBinding),
		validate:       checking(validateRoleBinding),
		validateUpdate: comparing(validateRoleBindingUpdate),
	},
	{
		GroupKind: GroupKind{resourcev1.GroupName, "DeviceClass"}, Plural: "deviceclasses",
		served: as[resourcev1.DeviceClass]("v1"),
	},
	{
		GroupKind: GroupKind{resourcev1.GroupName, "ResourceClaim"}, Plural: "resourceclaims", Namespaced: true,
		served: as[resourcev1.ResourceClaim]("v1"),
	},
	{
		GroupKind: GroupKind{resourcev1.GroupName, "ResourceClaimTemplate"}, Plural: "resourceclaimtemplates", Namespaced: true,
		served: as[resourcev1.ResourceClaimTemplate]("v1"),
	},
	{
		GroupKind: GroupKind{resourcev1.GroupName, "ResourceSlice"}, Plural: "resourceslices",
		served: as[resourcev1.ResourceSlice]("v1"),
	},
	{
		GroupKind: GroupKind{schedulingv1.GroupName, "PriorityClass"}, Plural: "priorityclasses", Short: []string{"pc"},
		served:         as[schedulingv1.PriorityClass]("v1"),
		validateUpdate: comparing(validatePriorityClassUpdate),
	},
	{
		GroupKind: GroupKind{storagev1.GroupName, "CSIDriver"}, Plural: "csidrivers",
		served: as[storagev1.CSIDriver]("v1"), name: driverName,
	},
	{
		GroupKind: GroupKind{storagev1.GroupName, "CSINode"}, Plural: "csinodes",
		served: as[storagev1.CSINode]("v1"),
	},
	{
		GroupKind: GroupKind{storagev1.GroupName, "CSIStorageCapacity"}, Plural: "csistoragecapacities", Namespaced: true,
		served: as[storagev1.CSIStorageCapacity]("v1"),
	},
	{
		GroupKind: GroupKind{storagev1.GroupName, "StorageClass"}, Plural: "storageclasses", Short: []string{"sc"},
		served:         as[storagev1.StorageClass]("v1"),
		defaults:       defaulting(defaultStorageClass),
		validate:       checking(validateStorageClass),
		validateUpdate: comparing(validateStorageClassUpdate),
	},
	{
		GroupKind: GroupKind{storagev1.GroupName, "VolumeAttachment"}, Plural: "volumeattachments",
		served: as[storagev1.VolumeAttachment]("v1"),
	},
	{
		GroupKind: GroupKind{storagev1.GroupName, "VolumeAttributesClass"}, Plural: "volumeattributesclasses", Short: []string{"vac"},
		served: as[storagev1.VolumeAttributesClass]("v1"),
	},
}
