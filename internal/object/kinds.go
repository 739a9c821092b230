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
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// kinds is every kind that Kubernetes 1.34 stores by default. To give one a controller,
// set Controlled in its row, and register the controller in a file of reconcile/controller.
var kinds = []*Kind{
	{
		GroupKind: ConfigMap, Plural: "configmaps", Short: []string{"cm"}, Namespaced: true,
		served:         as[corev1.ConfigMap]("v1"),
		validate:       checking(validateConfigMap),
		validateUpdate: comparing(validateConfigMapUpdate),
		Columns:        configMapColumns,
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
		Columns: eventColumns,
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "LimitRange"}, Plural: "limitranges", Short: []string{"limits"}, Namespaced: true,
		served: as[corev1.LimitRange]("v1"),
	},
	{
		GroupKind: Namespace, Plural: "namespaces", Short: []string{"ns"},
		Selectable: []string{"status.phase"},
		served:     as[corev1.Namespace]("v1"), name: dnsLabel,
		defaults:     defaulting(defaultNamespace),
		NoGeneration: true,
		Columns:      namespaceColumns,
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
		NoGeneration:   true,
	},
	{
		GroupKind: PersistentVolumeClaim, Plural: "persistentvolumeclaims", Short: []string{"pvc"}, Namespaced: true,
		served:         as[corev1.PersistentVolumeClaim]("v1"),
		defaults:       defaulting(defaultClaim),
		validate:       checking(validateClaim),
		validateUpdate: comparing(validateClaimUpdate),
		NoGeneration:   true,
		Columns:        claimColumns,
	},
	{
		GroupKind: Pod, Plural: "pods", Short: []string{"po"}, Namespaced: true, InAll: true,
		Selectable:     []string{"status.phase", "status.podIP", "spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName"},
		served:         as[corev1.Pod]("v1"),
		defaults:       defaulting(defaultPod),
		validate:       checking(validatePod),
		validateUpdate: comparing(validatePodUpdate),
		Controlled:     true,
		wanted:         func(Typed) int32 { return 1 },
		Columns:        podColumns,
	},
	{
		GroupKind: GroupKind{corev1.GroupName, "PodTemplate"}, Plural: "podtemplates", Namespaced: true,
		served:       as[corev1.PodTemplate]("v1"),
		validate:     checking(validatePodTemplate),
		templatePath: []string{"template"},
		template:     reading(func(t *corev1.PodTemplate) *corev1.PodTemplateSpec { return &t.Template }),
	},
	{
		GroupKind: ReplicationController, Plural: "replicationcontrollers", Short: []string{"rc"}, Namespaced: true, InAll: true,
		Scalable: true, Selectable: []string{"status.replicas"},
		served:       as[corev1.ReplicationController]("v1"),
		defaults:     defaulting(defaultReplicationController),
		validate:     checking(validateReplicationController),
		templatePath: []string{"spec", "template"},
		template:     reading(func(t *corev1.ReplicationController) *corev1.PodTemplateSpec { return t.Spec.Template }),
		Controlled:   true, adopts: Pod,
		selector: reading(func(t *corev1.ReplicationController) labels.Selector {
			return labels.SelectorFromValidatedSet(t.Spec.Selector)
		}),
		wanted:       reading(func(t *corev1.ReplicationController) int32 { return ptr.Deref(t.Spec.Replicas, 1) }),
		waitsOnClock: reading(func(t *corev1.ReplicationController) bool { return t.Status.AvailableReplicas < t.Status.ReadyReplicas }),
		Columns:      replicationControllerColumns,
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
		Columns:        secretColumns,
	},
	{
		GroupKind: Service, Plural: "services", Short: []string{"svc"}, Namespaced: true, InAll: true,
		Selectable: []string{"spec.type", "spec.clusterIP"},
		served:     as[corev1.Service]("v1"), name: serviceName,
		defaults:       defaulting(defaultService),
		validate:       checking(validateService),
		validateUpdate: comparing(validateServiceUpdate),
		carryOver:      carryOverService,
		NoGeneration:   true,
		Columns:        serviceColumns,
	},
	{
		GroupKind: ServiceAccount, Plural: "serviceaccounts", Short: []string{"sa"}, Namespaced: true,
		served:  as[corev1.ServiceAccount]("v1"),
		Columns: serviceAccountColumns,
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
		defaults:       defaulting(defaultCRD),
		validate:       checking(validateCRD),
		validateUpdate: comparing(validateCRDUpdate),
	},
	{
		GroupKind: GroupKind{"apiregistration.k8s.io", "APIService"}, Plural: "apiservices",
		served: []version{{name: "v1"}}, name: pathSegment,
		defaults: defaulting(defaultAPIService),
	},
	{
		GroupKind: ControllerRevision, Plural: "controllerrevisions", Namespaced: true,
		served: as[appsv1.ControllerRevision]("v1"),
	},
	{
		GroupKind: DaemonSet, Plural: "daemonsets", Short: []string{"ds"}, Namespaced: true, InAll: true,
		served:         as[appsv1.DaemonSet]("v1"),
		defaults:       defaulting(defaultDaemonSet),
		validate:       checking(validateDaemonSet),
		validateUpdate: comparing(validateDaemonSetUpdate),
		templatePath:   []string{"spec", "template"},
		template:       reading(func(t *appsv1.DaemonSet) *corev1.PodTemplateSpec { return &t.Spec.Template }),
		Controlled:     true, adopts: Pod,
		selector: reading(func(t *appsv1.DaemonSet) labels.Selector { return asSelector(t.Spec.Selector) }),
		wanted:   reading(func(t *appsv1.DaemonSet) int32 { return t.Status.DesiredNumberScheduled }),
		waitsOnClock: reading(func(t *appsv1.DaemonSet) bool {
			return t.Status.UpdatedNumberScheduled == 0 || t.Status.NumberAvailable < t.Status.NumberReady
		}),
		Columns: daemonSetColumns,
	},
	{
		GroupKind: Deployment, Plural: "deployments", Short: []string{"deploy"}, Namespaced: true, InAll: true,
		Scalable:       true,
		served:         as[appsv1.Deployment]("v1"),
		defaults:       defaulting(defaultDeployment),
		validate:       checking(validateDeployment),
		validateUpdate: comparing(validateDeploymentUpdate),
		templatePath:   []string{"spec", "template"},
		template:       reading(func(t *appsv1.Deployment) *corev1.PodTemplateSpec { return &t.Spec.Template }),
		Controlled:     true, adopts: ReplicaSet,
		selector:     reading(func(t *appsv1.Deployment) labels.Selector { return asSelector(t.Spec.Selector) }),
		wanted:       reading(func(t *appsv1.Deployment) int32 { return ptr.Deref(t.Spec.Replicas, 1) }),
		waitsOnClock: reading(isRollingOut),
		Columns:      deploymentColumns,
	},
	{
		GroupKind: ReplicaSet, Plural: "replicasets", Short: []string{"rs"}, Namespaced: true, InAll: true,
		Scalable: true, Selectable: []string{"status.replicas"},
		served:         as[appsv1.ReplicaSet]("v1"),
		defaults:       defaulting(defaultReplicaSet),
		validate:       checking(validateReplicaSet),
		validateUpdate: comparing(validateReplicaSetUpdate),
		templatePath:   []string{"spec", "template"},
		template:       reading(func(t *appsv1.ReplicaSet) *corev1.PodTemplateSpec { return &t.Spec.Template }),
		Controlled:     true, adopts: Pod,
		selector:     reading(func(t *appsv1.ReplicaSet) labels.Selector { return asSelector(t.Spec.Selector) }),
		wanted:       reading(func(t *appsv1.ReplicaSet) int32 { return ptr.Deref(t.Spec.Replicas, 1) }),
		waitsOnClock: reading(func(t *appsv1.ReplicaSet) bool { return t.Status.AvailableReplicas < t.Status.ReadyReplicas }),
		Columns:      replicaSetColumns,
	},
	{
		GroupKind: StatefulSet, Plural: "statefulsets", Short: []string{"sts"}, Namespaced: true, InAll: true,
		Scalable: true,
		served:   as[appsv1.StatefulSet]("v1"), name: dnsLabel,
		defaults:       defaulting(defaultStatefulSet),
		validate:       checking(validateStatefulSet),
		validateUpdate: comparing(validateStatefulSetUpdate),
		templatePath:   []string{"spec", "template"},
		template:       reading(func(t *appsv1.StatefulSet) *corev1.PodTemplateSpec { return &t.Spec.Template }),
		Controlled:     true, adopts: Pod,
		selector: reading(func(t *appsv1.StatefulSet) labels.Selector { return asSelector(t.Spec.Selector) }),
		wanted:   reading(func(t *appsv1.StatefulSet) int32 { return ptr.Deref(t.Spec.Replicas, 1) }),
		waitsOnClock: reading(func(t *appsv1.StatefulSet) bool {
			return t.Status.UpdateRevision == "" || t.Status.AvailableReplicas < t.Status.ReadyReplicas
		}),
		Columns: statefulSetColumns,
	},
	{
		GroupKind: GroupKind{autoscalingv1.GroupName, "HorizontalPodAutoscaler"}, Plural: "horizontalpodautoscalers", Short: []string{"hpa"}, Namespaced: true, InAll: true,
		served:   slices.Concat(as[autoscalingv2.HorizontalPodAutoscaler]("v2"), as[autoscalingv1.HorizontalPodAutoscaler]("v1")),
		defaults: defaultAutoscaler,
		validate: validateAutoscaler,
		Columns:  autoscalerColumns,
	},
	{
		GroupKind: CronJob, Plural: "cronjobs", Short: []string{"cj"}, Namespaced: true, InAll: true,
		served:       as[batchv1.CronJob]("v1"),
		defaults:     defaulting(defaultCronJob),
		validate:     checking(validateCronJob),
		templatePath: []string{"spec", "jobTemplate", "spec", "template"},
		template:     reading(func(t *batchv1.CronJob) *corev1.PodTemplateSpec { return &t.Spec.JobTemplate.Spec.Template }),
		wanted:       func(Typed) int32 { return 0 }, // its Jobs want the Pods
		Controlled:   true,
		waitsOnClock: func(Typed) bool { return true },
		Columns:      cronJobColumns,
	},
	{
		GroupKind: Job, Plural: "jobs", Namespaced: true, InAll: true,
		served:         as[batchv1.Job]("v1"),
		defaults:       defaulting(defaultJob),
		validate:       checking(validateJob),
		validateUpdate: comparing(validateJobUpdate),
		templatePath:   []string{"spec", "template"},
		template:       reading(func(t *batchv1.Job) *corev1.PodTemplateSpec { return &t.Spec.Template }),
		Controlled:     true, adopts: Pod,
		selector:     reading(func(t *batchv1.Job) labels.Selector { return asSelector(t.Spec.Selector) }),
		wanted:       reading(wantedByJob),
		waitsOnClock: reading(func(t *batchv1.Job) bool { return JobEnd(t) == nil || t.Spec.TTLSecondsAfterFinished != nil }),
		Columns:      jobColumns,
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
		GroupKind: Ingress, Plural: "ingresses", Short: []string{"ing"}, Namespaced: true,
		served:   as[networkingv1.Ingress]("v1"),
		validate: checking(validateIngress),
		Columns:  ingressColumns,
	},
	{
		GroupKind: GroupKind{networkingv1.GroupName, "IngressClass"}, Plural: "ingressclasses",
		served: as[networkingv1.IngressClass]("v1"),
	},
	{
		GroupKind: NetworkPolicy, Plural: "networkpolicies", Short: []string{"netpol"}, Namespaced: true,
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
