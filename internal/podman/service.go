package podman

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// A Service is an empty sandbox, which gives it an address and its names in Podman's
// DNS. The proxy listens inside it, so a Service's ports can't clash with another Service's or the host's.

func servicesOf(snapshot *state.ReadTxn) (services []*corev1.Service) {
	for entry := range snapshot.List(object.Service, "") {
		if service := entry.Decode().(*corev1.Service); object.SelectsPods(service) {
			services = append(services, service)
		}
	}
	// Of two that want one port of the host, the older keeps it.
	slices.SortStableFunc(services, func(a, b *corev1.Service) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return services
}

func tcpPorts(service *corev1.Service) []corev1.ServicePort {
	return slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(p corev1.ServicePort) bool { return p.Protocol != corev1.ProtocolTCP })
}

func (r *Runtime) hostPorts(services []*corev1.Service) (servicePorts []servicePort) {
	for _, service := range services {
		for _, port := range tcpPorts(service) {
			numbers := []int32{port.NodePort}
			if service.Spec.Type == corev1.ServiceTypeLoadBalancer && port.Port != port.NodePort {
				numbers = append(numbers, port.Port)
			}
			for _, number := range numbers {
				if number != 0 {
					servicePorts = append(servicePorts, servicePort{service: object.KeyOf(service), port: port.Port, address: net.JoinHostPort(r.settings.Address, strconv.Itoa(int(number)))})
				}
			}
		}
	}
	return servicePorts
}

// placeServices makes the Services' sandboxes equal to the store, and returns where the proxy is to listen in them.
func (r *Runtime) placeServices(ctx context.Context, services []*corev1.Service, failures map[object.Key]object.Problems) (servicePorts []servicePort, err error) {
	for name, s := range r.inventory {
		key, ok := s.objectOfKind(object.Service)
		wanted := slices.ContainsFunc(services, func(service *corev1.Service) bool { return object.KeyOf(service) == key })
		if ok && (!wanted || !s.up()) {
			if err := s.remove(ctx); err != nil {
				return nil, err
			}
			delete(r.inventory, name)
			if wanted && r.network.has(s.Labels[addressLabel]) {
				r.inventory[name] = sandbox{Labels: map[string]string{addressLabel: s.Labels[addressLabel]}} // the address is kept, since clients may have cached it
			}
		}
	}
	var infras []string
	for _, service := range services {
		key := object.KeyOf(service)
		if r.inventory[r.nameOf(key)].ID == "" {
			if err := r.createService(ctx, key); err != nil {
				failures[key] = append(failures[key], object.Problem{Message: "Pods can't reach it: " + err.Error()})
			}
		}
		if s := r.inventory[r.nameOf(key)]; s.ID != "" && s.pid == 0 {
			infras = append(infras, s.InfraID)
		}
	}
	if err := r.findProcesses(ctx, infras); err != nil {
		return nil, err
	}
	for _, service := range services {
		for _, port := range tcpPorts(service) {
			if pid := r.inventory[r.nameOf(object.KeyOf(service))].pid; pid != 0 {
				servicePorts = append(servicePorts, servicePort{service: object.KeyOf(service), port: port.Port, address: fmt.Sprint(":", port.Port), networkPID: pid})
			}
		}
	}
	return servicePorts, nil
}

func (r *Runtime) createService(ctx context.Context, key object.Key) (err error) {
	name := r.nameOf(key)
	address := r.inventory[name].Labels[addressLabel]
	if address == "" {
		if address, err = r.network.take(r.usedAddresses()); err != nil {
			return err
		}
	}
	r.creating.Lock()
	defer r.creating.Unlock()
	err = runCommand(ctx, "pod", "create", "--name", name, "--hostname", key.Name,
		"--network", fmt.Sprintf("%s:ip=%s,alias=%s.%s.%s", r.networkName(), address, key.Name, key.Namespace, serviceDomain),
		"--label", ownerLabel+"="+r.owner, "--label", objectLabel+"="+key.ID(), "--label", addressLabel+"="+address)
	if err == nil {
		err = runCommand(ctx, "pod", "start", name)
	}
	if err != nil {
		return err
	}
	listed, err := r.sandboxes(ctx, "--filter", "name="+name)
	r.inventory[name] = listed[name]
	return err
}

func (r *Runtime) findProcesses(ctx context.Context, infras []string) error {
	if len(infras) == 0 {
		return nil
	}
	found, err := query[container](ctx, append([]string{"container", "inspect"}, infras...)...)
	for _, infra := range found {
		for name, s := range r.inventory {
			if s.InfraID == infra.ID {
				s.pid = infra.State.Pid
				r.inventory[name] = s
			}
		}
	}
	return err
}

// serviceStatus returns the Services whose status doesn't yet say what this runtime gives them.
func (r *Runtime) serviceStatus(services []*corev1.Service, failures map[object.Key]object.Problems) (observed []object.Typed) {
	for _, service := range services {
		var status corev1.ServiceStatus
		if problems := failures[object.KeyOf(service)]; problems != nil {
			status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: "NotServed", Message: problems[0].Message}}
		} else if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
			status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: r.settings.Address}}
		}
		if !equality.Semantic.DeepEqual(status, service.Status) {
			service.Status = status
			observed = append(observed, service)
		}
	}
	return observed
}
