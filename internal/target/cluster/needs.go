package cluster

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/object"
	"syncd/internal/state"
)

var (
	apiService    = object.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	priorityClass = object.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClass  = object.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
)

// changeIndex finds the changes of a batch on which another depends. It returns none that has landed.
type changeIndex struct {
	byKey       map[object.Key]*result
	byKind      map[object.GroupKind][]*result
	createdAs   map[string][]*result // by name
	definitions map[object.GroupKind]*definition
	// givenUp has the changes by which a Service gives up an address, or an Ingress a path of a host.
	givenUp map[address][]*result
}

func indexChanges(results []*result) changeIndex {
	x := changeIndex{
		byKey: make(map[object.Key]*result, len(results)), byKind: map[object.GroupKind][]*result{}, createdAs: map[string][]*result{},
		definitions: map[object.GroupKind]*definition{}, givenUp: map[address][]*result{},
	}
	for _, r := range results {
		kind := r.Key.GroupKind()
		x.byKey[r.Key], x.byKind[kind] = r, append(x.byKind[kind], r)
		if r.Action == state.Created {
			x.createdAs[r.Key.Name] = append(x.createdAs[r.Key.Name], r)
		}
		if kind == object.CRD && r.After != nil {
			d := definitionBy(r)
			x.definitions[object.Defines(d.after).GroupKind] = d
		}
		for _, freed := range addressesGivenUp(r) {
			x.givenUp[freed] = append(x.givenUp[freed], r)
		}
	}
	return x
}

// written returns the change that creates or updates an object, or nil.
func (x changeIndex) written(key object.Key) *result {
	if r := x.byKey[key]; r != nil && !r.landed && r.After != nil {
		return r
	}
	return nil
}

// definition returns the change to the CRD of a change's object, or nil.
func (x changeIndex) definition(r *result) *definition {
	if d := x.definitions[r.Key.GroupKind()]; d != nil && !d.landed && r.After != nil && d.changes(r.After.Version) {
		return d
	}
	return nil
}

// prerequisites returns the changes without which an object can't even be sent: its new Namespace, and the CRD that first serves its version.
func (x changeIndex) prerequisites(r *result) (needs []*result) {
	if d := x.definition(r); d != nil && d.introduces(r.After.Version) {
		needs = append(needs, d.result)
	}
	if namespace := x.written(object.Namespace.Key("", r.Key.Namespace)); namespace != nil && namespace.Action == state.Created {
		needs = append(needs, namespace)
	}
	return needs
}

func (x changeIndex) dependence(r *result) dependence {
	switch d := x.definition(r); {
	case d != nil:
		return dependence{needs: []*result{d.result}, lifts: func(err error) bool { return d.mayLift(r.After.Version, err) }}
	case r.Key.Is(object.Pod) && r.Action != state.Configured:
		return x.podDependence(r)
	case r.Key.Is(object.Service):
		return x.serviceDependence(r)
	case r.Key.Is(object.Ingress) && r.err != nil: // only an admission webhook or a policy keeps two from sharing a host
		return x.ingressDependence(r)
	}
	return dependence{}
}

// podDependence covers the objects that admission looks up for a new Pod, before the Pod is validated.
func (x changeIndex) podDependence(r *result) dependence {
	spec, found := r.After.Decode().(*corev1.Pod).Spec, dependence{lifts: apierrors.IsForbidden, stands: namesFields}
	references := map[object.Key][]string{
		priorityClass.Key("", spec.PriorityClassName):                       {"priorityClassName", "priority", "preemptionPolicy"},
		object.ServiceAccount.Key(r.Key.Namespace, spec.ServiceAccountName): {"serviceAccountName", "serviceAccount"},
	}
	if spec.RuntimeClassName != nil {
		references[runtimeClass.Key("", *spec.RuntimeClassName)] = []string{"runtimeClassName", "overhead"}
	}
	var members []string
	for key, names := range references {
		if needed := x.written(key); needed != nil && needed.Action != state.Configured {
			found.needs, members = append(found.needs, needed), append(members, names...)
		}
	}
	found.without = func(pod object.Tree) {
		for _, name := range members {
			unstructured.RemoveNestedField(pod, "spec", name)
		}
	}
	return found
}

func causesOf(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}

// namesFields reports whether a refusal comes from the validation of an object's fields.
func namesFields(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// Admission gives no typed causes, so its refusals are told apart by their words.
var (
	notFound     = regexp.MustCompile(`"([^"]+)" not found`)
	byLimitRange = regexp.MustCompile(`(usage|ratio) per |must specify`)
	byLabels     = regexp.MustCompile(`violates PodSecurity|ValidatingAdmissionPolicy '|admission webhook "`)
)

func exceedsQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota: ")
}

// admissionRules has the kinds whose objects rule what the cluster admits.
// Each reports whether a change to one of them may lift the refusal of another change.
var admissionRules = map[object.GroupKind]func(rule, r *result, refusal string) bool{
	{Kind: "ResourceQuota"}: func(quota, r *result, refusal string) bool {
		return quota.Key.Namespace == r.Key.Namespace &&
			(strings.Contains(refusal, "quota: "+quota.Key.Name+",") || strings.Contains(refusal, "quota: "+quota.Key.Name+":"))
	},
	{Kind: "LimitRange"}: func(limits, r *result, refusal string) bool {
		return limits.Key.Namespace == r.Key.Namespace && apierrors.IsForbidden(r.err) && byLimitRange.MatchString(refusal)
	},
	object.Namespace: func(namespace, r *result, refusal string) bool {
		return namespace.Key.Name == r.Key.Namespace && namespace.Action == state.Configured && byLabels.MatchString(refusal) &&
			!maps.Equal(namespace.Before.Decode().GetLabels(), namespace.After.Decode().GetLabels())
	},
	priorityClass: func(class, _ *result, refusal string) bool {
		return strings.Contains(refusal, "PriorityClass "+class.Key.Name+" is already marked as default")
	},
	{Group: "storage.k8s.io", Kind: "StorageClass"}: func(class, r *result, refusal string) bool {
		claim, ok := r.After.Decode().(*corev1.PersistentVolumeClaim)
		return ok && class.After != nil && claim.Spec.StorageClassName != nil && *claim.Spec.StorageClassName == class.Key.Name &&
			strings.Contains(refusal, "must support resize")
	},
	apiService: func(service, r *result, _ string) bool {
		return service.After != nil && service.Key.Name == r.After.Version+"."+r.Key.Group && meta.IsNoMatchError(r.err)
	},
	{Group: admissionGroup, Kind: "ValidatingAdmissionPolicy"}:        namesPolicy("ValidatingAdmissionPolicy"),
	{Group: admissionGroup, Kind: "ValidatingAdmissionPolicyBinding"}: namesPolicy("binding"),
	{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}:   namesWebhook,
	{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}:     namesWebhook,
}

const admissionGroup = "admissionregistration.k8s.io"

func namesPolicy(noun string) func(rule, r *result, refusal string) bool {
	return func(policy, _ *result, refusal string) bool {
		return strings.Contains(refusal, noun+" '"+policy.Key.Name+"'")
	}
}

func namesWebhook(configuration, _ *result, refusal string) bool {
	return configuration.Before != nil && slices.ContainsFunc(object.TreesAt(configuration.Before.Tree(), "webhooks"), func(webhook object.Tree) bool {
		name, _ := webhook["name"].(string)
		return strings.Contains(refusal, `webhook "`+name+`"`)
	})
}

// causes returns the changes to what a refusal names: a rule of admission, or an object that wasn't found.
func (x changeIndex) causes(r *result) (needs []*result) {
	refusal := r.err.Error()
	for kind, mayLift := range admissionRules {
		for _, rule := range x.byKind[kind] {
			if rule != r && !rule.landed && mayLift(rule, r, refusal) {
				needs = append(needs, rule)
			}
		}
	}
	for _, match := range notFound.FindAllStringSubmatch(refusal, -1) {
		for _, other := range x.createdAs[match[1]] {
			inReach := other.Key.Namespace == "" || other.Key.Namespace == r.Key.Namespace
			if other != r && !other.landed && inReach && strings.Contains(strings.ToLower(refusal), strings.ToLower(other.Key.Kind)) {
				needs = append(needs, other)
			}
		}
	}
	return needs
}

// makeRoomInQuotas lets each new object that exceeds a quota wait for the deletion of one of
// its kind in its namespace, while there are any. A claim is never deleted early: it may hold data.
func (x changeIndex) makeRoomInQuotas(results []*result) {
	used := map[*result]bool{}
	for _, r := range results {
		if r.Action != state.Created || r.Key.Is(object.PersistentVolumeClaim) || !exceedsQuota(r.err) {
			continue
		}
		for _, other := range x.byKind[r.Key.GroupKind()] {
			if other.Action == state.Deleted && other.Key.Namespace == r.Key.Namespace && !other.landed && !used[other] {
				r.needs, r.err, used[other] = append(r.needs, other), nil, true
				break
			}
		}
	}
}
