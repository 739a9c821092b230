package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"syncd/internal/api"
	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
)

// EnvEffect is how the env, command and arguments of one container of a workload change.
type EnvEffect struct {
	api.Reference
	App       string       `json:"app,omitempty"`
	Container string       `json:"container"`
	Changes   []env.Change `json:"changes"`
	// NeedsRestart says that nothing in the revision replaces the running Pods, which keep the old values.
	NeedsRestart bool `json:"needsRestart"`
}

// envEffects goes by templates, so it covers the workloads that have no Pod at the moment too.
func envEffects(before, after reconcile.View) []EnvEffect {
	effects := []EnvEffect{}
	declared(after.Store, func(key object.Key, now object.Typed) {
		entry, pod := before.Store.Get(key), samplePod(now)
		if entry == nil || pod == nil {
			return
		}
		was := entry.Decode()
		old := env.Resolve(samplePod(was), promising{before.Store})
		hidden := slices.Concat(report.HiddenInEnv(before.Store, key, &samplePod(was).Spec), report.HiddenInEnv(after.Store, key, &pod.Spec))
		for _, container := range env.Resolve(pod, promising{after.Store}) {
			at := slices.IndexFunc(old, func(c env.Container) bool { return c.Name == container.Name })
			if at < 0 {
				continue
			}
			effect := EnvEffect{Reference: api.Reference(key), Container: container.Name, NeedsRestart: keepsPods(was, now)}
			for _, change := range env.Changes(old[at], container) {
				change = change.Masked()
				report.HideValue(hidden, change.Old)
				report.HideValue(hidden, change.New)
				effect.Changes = append(effect.Changes, change)
			}
			if effect.Changes != nil {
				effects = append(effects, effect)
			}
		}
	})
	return effects
}

// promising is a snapshot in which the Secrets that a cluster's controllers would make count as there.
type promising struct{ *state.ReadTxn }

// PromisesSecret makes it an env.Promises.
func (p promising) PromisesSecret(namespace, name string) bool {
	return p.IsPromised(object.Secret.Key(namespace, name))
}

// samplePod returns a Pod such as a workload would make, or nil for any other object.
func samplePod(workload object.Typed) *corev1.Pod {
	if pod, ok := workload.(*corev1.Pod); ok {
		return pod
	}
	template := object.PodTemplate(workload)
	if template == nil {
		return nil
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = workload.GetName(), workload.GetNamespace()
	return pod
}

func keepsPods(was, now object.Typed) bool {
	switch kind := object.KeyOf(now).Kind; {
	case was.GetUID() != now.GetUID(), kind == "CronJob":
		return false
	case kind == object.Pod.Kind, rollsByHand(now):
		return true
	case object.RestartsOnConfigChange(now):
		return false
	case kind == object.ReplicaSet.Kind, kind == object.ReplicationController.Kind:
		return true // a new template is for new Pods only
	}
	return equality.Semantic.DeepEqual(object.PodTemplate(was), object.PodTemplate(now))
}

// rollsByHand reports whether a workload's own controller leaves its Pods be when its template changes.
func rollsByHand(workload object.Typed) bool {
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		return workload.Spec.Paused
	case *appsv1.StatefulSet:
		return workload.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	case *appsv1.DaemonSet:
		return workload.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	}
	return false
}
