// Package ingress turns the Ingresses of a snapshot into one table of routes, and that into
// Caddy's configuration. It does no I/O, so a plan refuses exactly what the runtime can't serve.
package ingress

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Table is what all Ingresses together ask for.
type Table struct {
	Ingresses []*networkingv1.Ingress // the oldest first
	// Faults are what an Ingress must not be stored with.
	Faults []Fault
	// Missing has the back ends that don't exist. They may yet come, and answer 503 until then.
	Missing []object.Refusal

	routes       []route // in the order in which they are tried
	certificates []certificate
}

// Fault is a refusal of an Ingress because of another object.
type Fault struct {
	object.Refusal
	Other object.Key
	// Unreadable says that the other is a Secret whose values are no certificate and key.
	Unreadable bool
	// Repeats says that the other is an Ingress with the very same route, as during a rename. The route is served.
	Repeats bool
}

// match is the requests that a route takes.
type match struct {
	host string // empty for any
	path string // empty for a default back end
	// exact is false for a prefix of whole path elements.
	exact bool
}

// action is what is done with them.
type action struct {
	service object.Key // zero if the request can't be served
	port    int32
	closed  bool // the Ingress asks for a limit that can't be enforced
}

type route struct {
	match
	action
	options options
	ingress object.Key
	field   string
}

// Read builds the table. With acme, a certificate whose Secret is absent is obtained instead.
func Read(live *state.ReadTxn, acme bool) *Table {
	entries := slices.Collect(live.List(object.Ingress, ""))
	slices.SortStableFunc(entries, func(a, b *state.Entry) int { return cmp.Compare(a.Created, b.Created) })
	t := &Table{}
	var fallbacks []route
	for _, entry := range entries {
		ingress := entry.Decode().(*networkingv1.Ingress)
		t.Ingresses = append(t.Ingresses, ingress)
		t.addCertificates(live, ingress, acme)
		fallbacks = append(fallbacks, t.addRoutes(live, ingress)...)
	}
	// What nothing else matches goes to the oldest default back end, unless an Ingress without hosts has one.
	if len(fallbacks) > 0 && t.find(match{}) == nil {
		t.routes = append(t.routes, fallbacks[0])
	}
	slices.SortStableFunc(t.routes, func(a, b route) int {
		return cmp.Or(a.rank()-b.rank(), strings.Compare(a.host, b.host), len(b.path)-len(a.path), oneIf(b.exact)-oneIf(a.exact))
	})
	return t
}

// rank puts a name before a wildcard, and that before any host.
func (m match) rank() int { return oneIf(strings.HasPrefix(m.host, "*")) + 2*oneIf(m.host == "") }

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// addRoutes adds an Ingress's routes to the table. It returns the route of its default back end for any host, if it has one.
func (t *Table) addRoutes(live *state.ReadTxn, ingress *networkingv1.Ingress) (fallback []route) {
	key := object.KeyOf(ingress)
	options, refused, _ := readOptions(ingress)
	to := func(backend *networkingv1.IngressBackend, field string) route {
		service, port, err := resolve(live, key.Namespace, backend)
		if err != nil {
			t.Missing = append(t.Missing, object.Refusal{Key: key, Field: field, Message: err.Error()})
		}
		return route{action: action{service: service, port: port, closed: refused != nil}, options: options, ingress: key, field: field}
	}
	for i, rule := range ingress.Spec.Rules {
		if rule.HTTP == nil {
			continue
		}
		for j, path := range rule.HTTP.Paths {
			r := to(&path.Backend, fmt.Sprintf("spec.rules[%d].http.paths[%d]", i, j))
			r.match = match{host: rule.Host, path: path.Path, exact: path.PathType != nil && *path.PathType == networkingv1.PathTypeExact}
			if !r.exact {
				r.path = cmp.Or(strings.TrimRight(r.path, "/"), "/")
			}
			t.add(r)
		}
	}
	if ingress.Spec.DefaultBackend == nil {
		return nil
	}
	fallback = []route{to(ingress.Spec.DefaultBackend, "spec.defaultBackend")}
	for _, host := range hostsOf(ingress) {
		r := fallback[0]
		r.host = host
		t.add(r)
	}
	return fallback
}

// hostsOf returns the hosts of an Ingress's rules. The empty one stands for any, as does having no rules.
func hostsOf(ingress *networkingv1.Ingress) (hosts []string) {
	for _, rule := range ingress.Spec.Rules {
		if !slices.Contains(hosts, rule.Host) {
			hosts = append(hosts, rule.Host)
		}
	}
	if hosts == nil {
		return []string{""}
	}
	return hosts
}

func (t *Table) find(m match) *route {
	at := slices.IndexFunc(t.routes, func(r route) bool { return r.match == m })
	if at < 0 {
		return nil
	}
	return &t.routes[at]
}

// add leaves a host and path to the Ingress that had it first.
func (t *Table) add(r route) {
	first := t.find(r.match)
	if first == nil {
		t.routes = append(t.routes, r)
		return
	}
	repeats := first.action == r.action && reflect.DeepEqual(first.options, r.options)
	if repeats && first.ingress == r.ingress {
		return
	}
	what := fmt.Sprintf("the path %q of %s", r.path, cmp.Or(r.host, "any host"))
	if r.path == "" {
		what = "the default back end of " + cmp.Or(r.host, "any host")
	}
	message := fmt.Sprintf("%s already serves %s; remove one of the two, or give it another host or path", first.ingress, what)
	t.Faults = append(t.Faults, Fault{Refusal: object.Refusal{Key: r.ingress, Field: r.field, Message: message}, Other: first.ingress, Repeats: repeats})
}

// resolve finds the Service and the number of the port that a back end names.
func resolve(live *state.ReadTxn, namespace string, backend *networkingv1.IngressBackend) (object.Key, int32, error) {
	if backend.Service == nil {
		return object.Key{}, 0, errors.New("only a Service can be a back end here; name one")
	}
	key, wanted := object.Service.Key(namespace, backend.Service.Name), backend.Service.Port
	entry := live.Get(key)
	if entry == nil {
		return object.Key{}, 0, fmt.Errorf("%s doesn't exist; declare it, or name another", key)
	}
	service := entry.Decode().(*corev1.Service)
	if !object.SelectsPods(service) {
		return object.Key{}, 0, fmt.Errorf("%s selects no Pods; give it a selector", key)
	}
	for _, port := range service.Spec.Ports {
		if port.Protocol == corev1.ProtocolTCP && (port.Port == wanted.Number || wanted.Name != "" && port.Name == wanted.Name) {
			return key, port.Port, nil
		}
	}
	return object.Key{}, 0, fmt.Errorf("%s has no TCP port %s; name one of its ports", key, cmp.Or(wanted.Name, fmt.Sprint(wanted.Number)))
}

// Refusals returns the faults that a write brings about, if it changes these objects.
// Older faults are left out, so that they don't stop what has nothing to do with them.
// A plan can't read encrypted values, so it doesn't judge what a Secret holds.
func Refusals(live *state.ReadTxn, changed map[object.Key]bool, acme, plan bool) (refusals []*object.Refusal) {
	for _, fault := range Read(live, acme).Faults {
		switch {
		case fault.Unreadable && plan:
		case !changed[fault.Key] && changed[fault.Other] && fault.Other.Is(object.Ingress):
			message := strings.Replace(fault.Message, fault.Other.String(), fault.Key.String(), 1)
			refusals = append(refusals, &object.Refusal{Key: fault.Other, Field: "spec", Message: message})
		case changed[fault.Key] || changed[fault.Other]:
			refusals = append(refusals, &fault.Refusal)
		}
	}
	return refusals
}
