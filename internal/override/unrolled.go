package override

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file finds the changes to a Pod template that don't reach the running Pods.

// changesTemplate reports whether a change gives a workload that stays another Pod template.
func changesTemplate(change reconcile.Change) bool {
	if change.Action != state.Configured || change.Before == nil || change.After == nil {
		return false
	}
	after := object.PodTemplate(change.After.Decode())
	return after != nil && !equality.Semantic.DeepEqual(object.PodTemplate(change.Before.Decode()), after)
}

// unrolledWorkloads names each workload whose Pods keep the template that the changes replace.
func unrolledWorkloads(changes []reconcile.Change) []api.Notice {
	var problems object.Problems
	for _, change := range changes {
		if !changesTemplate(change) {
			continue
		}
		why := object.WhyNoRollout(change.After.Decode())
		if why != "" {
			problems = append(problems, object.Problem{Object: change.Key.String(), Message: why})
		}
	}
	return api.Notices(problems)
}

// refuseControlledTemplate refuses a new template for a Deployment's ReplicaSet, since no Pod would keep it.
func refuseControlledTemplate(change reconcile.Change) error {
	if !change.Key.Is(object.ReplicaSet) || !changesTemplate(change) || change.Before.Controller == nil {
		return nil
	}
	return api.InvalidField("", fmt.Sprintf("no Pod would get this, since %s takes its template from %s; change that", change.Key, change.Before.ControllerKey()))
}
