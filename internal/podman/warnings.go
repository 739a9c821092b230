package podman

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"syncd/internal/env"
	"syncd/internal/ingress"
	"syncd/internal/object"
	"syncd/internal/state"
)

// The fields that are honoured, or that mean nothing on one machine, as paths without indexes. Listing
// these, rather than the others, makes a field that Kubernetes adds a warning. NAME=VALUE allows one value.
var (
	podFields = strings.Fields(`containers initContainers restartPolicy terminationGracePeriodSeconds hostname subdomain hostAliases hostNetwork hostPID=false hostIPC=false
		shareProcessNamespace imagePullSecrets serviceAccount serviceAccountName automountServiceAccountToken=false enableServiceLinks dnsPolicy=ClusterFirst
		schedulerName priority priorityClassName preemptionPolicy tolerations os
		securityContext.runAsUser securityContext.runAsGroup securityContext.runAsNonRoot securityContext.fsGroup securityContext.fsGroupChangePolicy
		securityContext.supplementalGroups securityContext.seccompProfile.type=RuntimeDefault
		volumes.name volumes.configMap volumes.secret volumes.hostPath volumes.persistentVolumeClaim
		volumes.projected.defaultMode volumes.projected.sources.configMap volumes.projected.sources.secret`)
	containerFields = strings.Fields(`name image imagePullPolicy command args workingDir envFrom stdin tty restartPolicy
		env.name env.value env.valueFrom.configMapKeyRef env.valueFrom.secretKeyRef env.valueFrom.fieldRef env.valueFrom.resourceFieldRef
		ports.name ports.containerPort ports.protocol resources.requests resources.limits.cpu resources.limits.memory
		volumeMounts.name volumeMounts.mountPath volumeMounts.subPath volumeMounts.readOnly volumeMounts.mountPropagation=None
		livenessProbe readinessProbe startupProbe lifecycle.postStart lifecycle.preStop terminationMessagePath terminationMessagePolicy
		securityContext.runAsUser securityContext.runAsGroup securityContext.runAsNonRoot securityContext.privileged securityContext.capabilities
		securityContext.readOnlyRootFilesystem securityContext.allowPrivilegeEscalation securityContext.seccompProfile.type=RuntimeDefault`)
	serviceFields = strings.Fields(`selector type=ClusterIP type=NodePort type=LoadBalancer clusterIP clusterIPs ipFamilies ipFamilyPolicy sessionAffinity=None
		ports.name ports.port ports.targetPort ports.nodePort ports.appProtocol ports.protocol=TCP
		internalTrafficPolicy externalTrafficPolicy=Cluster allocateLoadBalancerNodePorts loadBalancerSourceRanges publishNotReadyAddresses trafficDistribution`)

	remedies = map[string]string{
		"hostPort": "is ignored; use a LoadBalancer or NodePort Service",
		"hostPID":  "is passed on, but Podman 4.3 ignores it", "hostIPC": "is passed on, but Podman 4.3 ignores it",
		"protocol": "is not served: only TCP is",
	}
)

// Warnings returns what this runtime does not do for an object, by key. The result is shared.
func (r *Runtime) Warnings() map[object.Key]object.Problems {
	if warnings := r.warnings.Load(); warnings != nil {
		return *warnings
	}
	return nil
}

func (r *Runtime) warn(snapshot *state.ReadTxn, failures map[object.Key]object.Problems) {
	warnings, was, checked := maps.Clone(failures), r.Warnings(), map[*state.Entry]object.Problems{}
	for entry := range snapshot.From(object.Key{}) {
		if entry.Controller != nil || entry.Key.Is(object.Event) {
			continue
		}
		problems, known := r.checked[entry]
		if !known {
			problems = Unhonoured(entry.Decode())
		}
		if checked[entry] = problems; problems != nil {
			warnings[entry.Key] = slices.Concat(warnings[entry.Key], problems)
		}
	}
	for key, problems := range warnings {
		for i := range problems {
			if problems[i].Object = key.String(); !slices.Contains(was[key], problems[i]) {
				r.log.Warn(problems[i].Error())
			}
		}
	}
	r.checked = checked
	r.warnings.Store(&warnings)
}

// Unhonoured lists what an object asks for that this runtime doesn't do.
func Unhonoured(t object.Typed) (problems object.Problems) {
	key := object.KeyOf(t)
	if spec, prefix := runnable(t); spec != nil {
		problems = unsupportedFields(podFields, prefix, spec)
		for i, c := range object.Containers(spec) {
			problems = append(problems, unsupportedFields(containerFields, prefix+containerField(spec, i), &c)...)
			for _, v := range c.Env {
				if from := v.ValueFrom; from != nil && from.ResourceFieldRef != nil && env.NeedsNode(spec, c.Name, from.ResourceFieldRef) {
					problems = append(problems, object.Problem{
						Field:   prefix + containerField(spec, i) + "env[name=" + v.Name + "]",
						Message: "is empty, where Kubernetes gives all that the node has; set resources." + from.ResourceFieldRef.Resource,
					})
				}
			}
		}
		return problems
	}
	served, isIngress := t.(*networkingv1.Ingress)
	if isIngress {
		_, ignored := ingress.Problems(served)
		return ignored
	}
	switch service, _ := t.(*corev1.Service); {
	case service != nil && len(service.Spec.Selector) == 0:
		return object.Problems{{Message: "is not served, since it has no selector"}}
	case service != nil:
		return unsupportedFields(serviceFields, "spec.", &service.Spec)
	case key.Kind == "HorizontalPodAutoscaler" && object.BuiltinGroup(key.Group):
		return object.Problems{{Message: "scales nothing here"}}
	}
	return nil
}

// unsupportedFields lists the outermost fields of a struct that no path allows.
func unsupportedFields(allowed []string, prefix string, spec any) (problems object.Problems) {
	var walk func(path, field string, value any)
	walk = func(path, field string, value any) {
		if slices.Contains(allowed, path) || slices.Contains(allowed, fmt.Sprint(path, "=", value)) {
			return
		}
		within := path == "" || path == "volumes.emptyDir" || slices.ContainsFunc(allowed, func(a string) bool { return strings.HasPrefix(a, path+".") })
		if list, ok := value.([]any); ok && within {
			for i, item := range list {
				walk(path, fmt.Sprintf("%s[%d]", field, i), item)
			}
		} else if members, ok := value.(map[string]any); ok && within {
			for _, name := range slices.Sorted(maps.Keys(members)) {
				walk(strings.TrimPrefix(path+"."+name, "."), strings.TrimPrefix(field+"."+name, "."), members[name])
			}
		} else if value != nil {
			message := cmp.Or(remedies[path[strings.LastIndex(path, ".")+1:]], "is not honoured by the Podman runtime")
			problems = append(problems, object.Problem{Field: prefix + field, Message: message})
		}
	}
	tree, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(spec) // converting a part of a decoded object can't fail
	walk("", "", tree)
	return problems
}
