package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/object"
	"syncd/internal/state"
)

// runtimeHealth returns what the runtime has against an object, if that replaces the health that its own status gives.
func runtimeHealth(live *state.ReadTxn, entry *state.Entry, own state.Health) (health state.Health, found bool) {
	switch kind := entry.Key.GroupKind(); {
	case slices.Contains(object.PolicyKinds(), kind): // stored before the runtime was chosen, or by a release that took it
		return newHealth(status.FailedStatus, object.NetworkPolicyNotEnforced), object.Restricts(entry.Decode())
	case kind == object.Ingress:
		return ingressHealth(live, entry)
	case kind == object.Service:
		return serviceHealth(live, entry.Decode().(*corev1.Service))
	case !object.IsWorkload(kind), kind == object.CronJob: // whose health doesn't depend on a Pod that runs
		return health, false
	}
	for _, pod := range live.Pods(entry) {
		if pod.Finished {
			continue // nothing can change how it ended
		}
		if fault := live.RuntimeFault(); fault != "" {
			return faultHealth(fault), true
		}
		// A Pod without an env has never been started, and its status says why.
		started := state.PodEnv.Has(live, pod.Key.ID())
		if own.Status != status.InProgressStatus.String() && started && !live.IsConfirmed(pod.Decode()) {
			return newHealth(status.UnknownStatus, "Podman has yet to confirm that "+pod.Key.String()+" runs"), true
		}
	}
	return health, false
}

func serviceHealth(live *state.ReadTxn, service *corev1.Service) (health state.Health, found bool) {
	switch {
	case !object.SelectsPods(service):
		return health, false
	case live.RuntimeFault() != "":
		return faultHealth(live.RuntimeFault()), true
	case !live.IsConfirmed(service):
		return newHealth(status.UnknownStatus, "it is not served yet"), true
	case len(service.Status.Conditions) > 0: // a runtime gives one only to a Service that it can't serve
		return newHealth(status.InProgressStatus, service.Status.Conditions[0].Message), true
	}
	return health, false
}

func ingressHealth(live *state.ReadTxn, entry *state.Entry) (health state.Health, found bool) {
	switch {
	case live.RuntimeFault() != "":
		return faultHealth(live.RuntimeFault()), true
	case !live.IsConfirmed(entry.Decode()):
		return newHealth(status.UnknownStatus, "it is not served yet"), true
	}
	why, found := state.NotServed.Get(live, entry.Key.ID())
	return newHealth(status.InProgressStatus, why), found
}

func faultHealth(fault string) state.Health {
	return newHealth(status.UnknownStatus, "Podman can't be used: "+fault)
}
