package plan

import (
	"slices"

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
	eachDeclared(after.Store, func(key object.Key, now object.Typed) {
		entry, pod := before.Store.Get(key), samplePod(now)
		if entry == nil || pod == nil {
			return
		}
		was := entry.Decode()
		old := env.Resolve(samplePod(was), withPromisedSecrets{before.Store})
		hidden := slices.Concat(report.HiddenInEnv(before.Store, key, &samplePod(was).Spec), report.HiddenInEnv(after.Store, key, &pod.Spec))
		for _, container := range env.Resolve(pod, withPromisedSecrets{after.Store}) {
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

// withPromisedSecrets is a snapshot in which the Secrets that a cluster's controllers would make count as there.
type withPromisedSecrets struct{ *state.ReadTxn }

// PromisesSecret makes it an env.Promises.
func (p withPromisedSecrets) PromisesSecret(namespace, name string) bool {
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

// keepsPods reports whether a workload's running Pods stay, with their old env, when it changes from was to now.
func keepsPods(was, now object.Typed) bool {
	switch key := object.KeyOf(now); {
	case was.GetUID() != now.GetUID(), key.Is(object.CronJob):
		return false
	case key.Is(object.ReplicaSet), key.Is(object.ReplicationController):
		return !object.RestartsOnConfigChange(now) // a new template is for new Pods only
	case key.Is(object.Pod), object.WhyNoRollout(now) != "":
		return true
	case object.RestartsOnConfigChange(now):
		return false
	}
	return equality.Semantic.DeepEqual(object.PodTemplate(was), object.PodTemplate(now))
}
