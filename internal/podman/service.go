package podman

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// A Service is an empty sandbox, which gives it an address and its names in Podman's
// DNS. Its rules are inside it, so a Service's ports can't clash with another Service's or the host's.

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

// placeServices makes the Services' sandboxes equal to the store.
func (r *Runtime) placeServices(ctx context.Context, services []*corev1.Service, failed failures) error {
	for name, s := range r.inventory {
		key, ok := s.objectOfKind(object.Service)
		wanted := slices.ContainsFunc(services, func(service *corev1.Service) bool { return object.KeyOf(service) == key })
		if ok && (!wanted || !s.up()) {
			if err := s.remove(ctx); err != nil {
				return err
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
				failed.add(key, "it is not served: %v", err)
			}
		}
		if s := r.inventory[r.nameOf(key)]; s.ID != "" && s.pid == 0 {
			infras = append(infras, s.InfraID)
		}
	}
	return r.findProcesses(ctx, infras)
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
		"--network", fmt.Sprintf("%s:ip=%s,mac=%s,alias=%s", r.networkName(), address, hardwareAddress(address), serviceName(key.Name, key.Namespace)),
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
func (r *Runtime) serviceStatus(services []*corev1.Service, failed failures) (observed []object.Typed) {
	for _, service := range services {
		var status corev1.ServiceStatus
		if problems := failed[object.KeyOf(service)]; problems != nil {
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
