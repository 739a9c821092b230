package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/object"
)

// address is something that a cluster may let only one object have: a Service's
// cluster IP or node port, or an Ingress's host with one of its paths.
type address struct {
	kind       object.GroupKind
	name, path string
}

func addressesOf(o *object.Object) (found []address) {
	if o == nil {
		return nil
	}
	switch t := o.Decode().(type) {
	case *corev1.Service:
		for _, name := range slices.Concat(object.Addresses(t), t.Spec.ClusterIPs, []string{strconv.Itoa(int(t.Spec.HealthCheckNodePort))}) {
			if name != corev1.ClusterIPNone && name != "0" {
				found = append(found, address{kind: object.Service, name: name})
			}
		}
	case *networkingv1.Ingress:
		for _, rule := range t.Spec.Rules {
			found = append(found, address{kind: object.Ingress, name: rule.Host})
			if rule.HTTP != nil {
				for _, path := range rule.HTTP.Paths {
					found = append(found, address{object.Ingress, rule.Host, path.Path})
				}
			}
		}
	}
	return found
}

func addressesGivenUp(r *result) []address {
	if r.Before == nil || !r.Key.Is(object.Service) && !r.Key.Is(object.Ingress) {
		return nil
	}
	kept := addressesOf(r.After)
	return slices.DeleteFunc(addressesOf(&r.Before.Object), func(a address) bool { return slices.Contains(kept, a) })
}

// inherited returns the addresses that a change takes from other objects, and the changes that give them up.
func (x changeIndex) inherited(r *result) (addresses []address, needs []*result) {
	if len(x.givenUp) == 0 {
		return nil, nil
	}
	var had []address
	if r.Before != nil {
		had = addressesOf(&r.Before.Object)
	}
	for _, wanted := range addressesOf(r.After) {
		for _, holder := range x.givenUp[wanted] {
			if !holder.landed && !slices.Contains(had, wanted) {
				addresses, needs = append(addresses, wanted), append(needs, holder)
			}
		}
	}
	return addresses, needs
}

func hasName(addresses []address, name string) bool {
	return slices.ContainsFunc(addresses, func(a address) bool { return a.name == name })
}

// isAllocated reports whether a refusal says that one of a Service's addresses is taken. Its cause has no type of its own.
func isAllocated(refusal error, addresses []address) bool {
	message := refusal.Error()
	return strings.Contains(message, "already allocated") && slices.ContainsFunc(addresses, func(a address) bool { return strings.Contains(message, a.name) })
}

// serviceDependence holds even if the dry run passes, since a dry run doesn't always notice that an address is taken.
func (x changeIndex) serviceDependence(r *result) dependence {
	addresses, needs := x.inherited(r)
	isInherited := func(value any) bool { return hasName(addresses, fmt.Sprint(value)) }
	taken := func(err error) bool { return isAllocated(err, addresses) }
	return dependence{needs: needs, lifts: taken, stands: func(err error) bool { return !taken(err) }, without: func(service object.Tree) {
		spec, _ := service["spec"].(object.Tree)
		if ips, _ := spec["clusterIPs"].([]any); isInherited(spec["clusterIP"]) || slices.ContainsFunc(ips, isInherited) {
			delete(spec, "clusterIP")
			delete(spec, "clusterIPs")
		}
		if isInherited(spec["healthCheckNodePort"]) {
			delete(spec, "healthCheckNodePort")
		}
		for _, port := range object.TreesAt(spec, "ports") {
			if isInherited(port["nodePort"]) {
				delete(port, "nodePort")
			}
		}
	}}
}

// ingressDependence can't go by the refusal's words, which are each webhook's own.
// The hosts are to blame if the same Ingress passes under subdomains of them.
func (x changeIndex) ingressDependence(r *result) dependence {
	hosts, needs := x.inherited(r)
	moved := func(host string) string {
		if domain, wildcard := strings.CutPrefix(host, "*."); !hasName(hosts, host) {
			return host
		} else if wildcard {
			return "*.dry-run." + domain
		}
		return strings.TrimSuffix("dry-run."+host, ".")
	}
	always := func(error) bool { return true }
	return dependence{needs: needs, lifts: always, stands: always, without: func(tree object.Tree) {
		for _, rule := range object.TreesAt(tree, "spec", "rules") {
			host, _ := rule["host"].(string)
			rule["host"] = moved(host)
		}
		for _, tls := range object.TreesAt(tree, "spec", "tls") {
			names, _, _ := unstructured.NestedStringSlice(tls, "hosts")
			for i, host := range names {
				tls["hosts"].([]any)[i] = moved(host)
			}
		}
	}}
}
