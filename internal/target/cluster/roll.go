package cluster

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	extensionsv1beta1 "k8s.io/api/extensions/v1beta1"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// restartRetry is how long a workload whose restart was refused is left alone.
const restartRetry = 30 * time.Second

// restartAttempt is a restart that Tick has asked for. If it landed, the workload has a newer generation.
type restartAttempt struct {
	generation int64
	retryAt    time.Time
}

// workloadToRoll returns the managed workload that asks for a stale Pod to be replaced, or nil.
// A Pod of an earlier template is on its way out already, and must cause no second rollout.
func workloadToRoll(live *state.ReadTxn, pod *state.Entry) *state.Entry {
	root := live.Root(pod)
	if !state.Records.Has(live, root.Key.ID()) {
		return nil
	}
	workload, current := root.Decode(), false
	switch w := workload.(type) {
	case *appsv1.Deployment:
		rs, ok := live.Get(pod.ControllerKey()).Decode().(*appsv1.ReplicaSet)
		current = ok && object.SameTemplate(rs.Spec.Template, w.Spec.Template)
	case *appsv1.StatefulSet:
		current = w.Status.ObservedGeneration == w.Generation && pod.Labels.Get(appsv1.StatefulSetRevisionLabel) == w.Status.UpdateRevision
	case *appsv1.DaemonSet:
		current = pod.Labels.Get(extensionsv1beta1.DaemonSetTemplateGenerationKey) == w.Annotations[appsv1.DeprecatedTemplateGeneration]
	}
	if !current || !object.RestartsOnConfigChange(workload) {
		return nil
	}
	return root
}

// restart gives a workload's template a stamp that it has never had. A hash of the values
// would not do: they may return to those of the last stamp, after a rollout that needed none.
func restart(entry *state.Entry) reconcile.Change {
	workload := entry.Decode()
	object.Annotate(object.PodTemplate(workload), object.ConfigHashAnnotation, reconcile.Fingerprint(fmt.Append(nil, entry.UID, entry.ResourceVersion)))
	return reconcile.Change{Key: entry.Key, Action: state.Configured, Before: entry, After: object.Encode(workload)}
}
