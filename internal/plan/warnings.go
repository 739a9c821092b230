package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
)

// workload is something declared that makes Pods, or is one.
type workload struct {
	key      object.Key
	labels   labels.Set
	selector labels.Selector // nil if it claims no Pods by their labels
}

// warnings finds what is valid, and still unlikely to work.
func warnings(view reconcile.View) []api.Notice {
	var found object.Problems
	apps := map[string]string{} // by object. The file of a fetched chart doesn't tell which app is meant
	warn := func(key object.Key, format string, args ...any) {
		record := view.Record(key)
		pointer := view.Store.App(record.App).Pointer
		if pointer != nil {
			if view.Store.App(pointer.Parent).Rejected != nil { // what it lacks is likely in there
				return
			}
			apps[key.String()] = record.App.Name()
		}
		found = append(found, object.Problem{File: record.File, Line: record.Line, Object: key.String(), Message: fmt.Sprintf(format, args...)})
	}
	workloads := map[string][]workload{} // by namespace
	var services []*corev1.Service
	hasOperator := map[app.ID]bool{} // it has a custom resource, of which a controller may make Pods
	eachDeclared(view.Store, func(key object.Key, live object.Typed) {
		if !object.BuiltinGroup(key.Group) && mayMakePods(key) {
			hasOperator[view.Record(key).App] = true
		}
		if service, ok := live.(*corev1.Service); ok && len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName {
			services = append(services, service)
		} else if pod := samplePod(live); pod != nil {
			workloads[key.Namespace] = append(workloads[key.Namespace], workload{key, pod.Labels, selectorOf(live)})
			for _, lack := range lacks(pod, view) {
				warn(key, "%s, so its Pods can't start unless something else provides it", lack)
			}
		}
	})
	for _, service := range services {
		owner := view.Record(object.KeyOf(service)).App
		if view.Store.App(owner).Pointer != nil && (hasOperator[owner] || service.Namespace == metav1.NamespaceSystem) {
			continue // a cluster has Pods that no source declares
		}
		selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
		if !slices.ContainsFunc(workloads[service.Namespace], func(m workload) bool { return selector.Matches(m.labels) }) {
			warn(object.KeyOf(service), "its selector %s matches no Pod of this source", labels.Set(service.Spec.Selector))
		}
	}
	for _, all := range workloads {
		for i, a := range all {
			for _, b := range all[i+1:] {
				switch {
				case a.selector == nil || b.selector == nil:
				case a.selector.Matches(b.labels):
					warn(a.key, "its selector also matches the Pods of %s; give each a label of its own", b.key)
				case b.selector.Matches(a.labels):
					warn(b.key, "its selector also matches the Pods of %s; give each a label of its own", a.key)
				}
			}
		}
	}
	found.Sort()
	notices := api.Notices(found)
	for i, problem := range found {
		notices[i].App = apps[problem.Object]
	}
	return notices
}

// mayMakePods rules out the custom kinds that many apps have, and that are known to make none.
func mayMakePods(key object.Key) bool {
	return !app.IsDelivery(key.GroupKind()) && !slices.Contains([]string{
		"Certificate", "ExternalSecret", "SealedSecret", "HTTPRoute", "IngressRoute", "ServiceMonitor", "PodMonitor", "PrometheusRule",
	}, key.Kind)
}

func selectorOf(workload object.Typed) labels.Selector {
	_, selector, _ := object.Claims(workload)
	return selector
}

// lacks lists the ConfigMaps and Secrets, or else their keys, that a Pod needs and the source doesn't declare.
func lacks(pod *corev1.Pod, view reconcile.View) (missing []string) {
	for _, reference := range env.References(&pod.Spec) {
		key := reference.Kind.Key(pod.Namespace, reference.Name)
		// A cluster puts its own certificate in every namespace.
		exists := view.Store.Get(key) != nil || reference.Name == "kube-root-ca.crt" || key.Is(object.Secret) && view.Store.IsPromised(key)
		if !reference.Optional && !exists {
			missing = append(missing, "it needs "+key.String()+", which this source doesn't declare")
		}
	}
	if missing == nil {
		for _, container := range env.Resolve(pod, withPromisedSecrets{view.Store}) {
			if container.Blocked() {
				missing = append(missing, container.Error)
			}
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}
