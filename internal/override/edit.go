package override

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

// edit is a request, with what it needs to know of the target.
type edit struct {
	api.Edit
	hidden  object.HiddenValues
	release object.Release
}

// plan returns the edit's object, what it does to it, and how to say so. The words hold no values but numbers and images.
func (e edit) plan(live *state.ReadTxn, now time.Time) (key object.Key, mutate Mutation, words string, err error) {
	e.release = live.Release()
	if e.Action == api.Create {
		return e.planCreate(live)
	}
	if key, err = report.Find(live, e.Kind, e.Namespace, e.Name); err != nil {
		return key, nil, "", err
	}
	e.hidden = live.Hidden(key)
	label := live.Label(key)
	switch cmp.Or(e.Action, api.Patch) {
	case api.Patch:
		mutate, words = e.patch, "patched "+label
	case api.Scale:
		if e.Replicas == nil {
			return key, nil, "", api.InvalidField("replicas", "is required")
		}
		e.Patch = fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, *e.Replicas)
		mutate, words = e.patch, fmt.Sprintf("scaled %s to %d", label, *e.Replicas)
	case api.SetImage:
		mutate = e.inContainer(func(c *corev1.Container) error { c.Image = e.Image; return nil })
		words = fmt.Sprintf("set the image of %s to %s", label, e.Image)
	case api.SetEnv:
		mutate = e.inContainer(e.setEnv)
		words = fmt.Sprintf("changed %s in the env of %s", strings.Join(append(slices.Sorted(maps.Keys(e.Set)), e.Unset...), ", "), label)
	case api.Replace:
		mutate, words = e.replace, "edited "+label
	case api.Restart:
		mutate, words = restart(now), "restarted "+label
	case api.Run:
		return planRun(live, key)
	case api.Delete:
		mutate, words = func(*state.Entry) (object.Typed, error) { return nil, nil }, "deleted "+label
		if e.Orphan {
			words += ", leaving what it owns"
		}
	default:
		return key, nil, "", api.InvalidField("action", fmt.Sprintf("%q is none of patch, scale, image, env, edit, restart, run, create and delete", e.Action))
	}
	change := mutate
	return key, existing(key, func(live *state.Entry) (object.Typed, error) {
		if err := checkCopy(live, e.ResourceVersion, ""); err != nil {
			return nil, err
		}
		return change(live)
	}), words, nil
}

func (e edit) patch(live *state.Entry) (object.Typed, error) {
	patch := []byte(e.Patch)
	if text := ""; json.Unmarshal(patch, &text) == nil { // as a string, the way kubectl takes it
		patch = []byte(text)
	}
	if len(patch) == 0 {
		return nil, api.InvalidField("patch", "is required")
	}
	target, patchType := live.Decode(), types.StrategicMergePatchType
	if !object.HasSchema(target) {
		patchType = types.MergePatchType
	}
	tree, err := object.Patched(target, patchType, patch)
	if err != nil {
		return nil, api.InvalidField("patch", err.Error())
	}
	return e.decode(tree, live)
}

// decode turns an edited copy of a live object into an object, with the values that the copy had hidden.
func (e edit) decode(tree object.Tree, live *state.Entry) (object.Typed, error) {
	e.hidden.Unmask(live.Key, tree, live.Tree())
	// Checked before decoding, which would call the placeholder bad base64 and ask to have it encoded.
	if problems := object.NewPlaceholders(tree, live.Tree()); problems != nil {
		return nil, &api.Invalid{Problems: problems}
	}
	typed, problems := e.release.FromTree(tree)
	if problems != nil {
		return nil, &api.Invalid{Problems: problems}
	}
	return typed, nil
}

func (e edit) inContainer(change func(*corev1.Container) error) Mutation {
	return func(live *state.Entry) (object.Typed, error) {
		typed := live.Decode()
		spec := object.PodSpec(typed)
		if spec == nil {
			return nil, api.InvalidField("kind", fmt.Sprintf("a %s has no containers", live.Key.Kind))
		}
		var names []string
		for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
			for i, c := range containers {
				names = append(names, c.Name)
				if c.Name == e.Container || e.Container == "" && len(spec.Containers) == 1 {
					return typed, change(&containers[i])
				}
			}
		}
		return nil, api.InvalidField("container", "name one of "+strings.Join(names, ", "))
	}
}

func (e edit) setEnv(c *corev1.Container) error {
	for _, name := range e.Unset {
		before := len(c.Env)
		c.Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == name })
		if len(c.Env) == before {
			return api.InvalidField("unset", fmt.Sprintf("the env list of container %s has no %s; what envFrom or the image sets can only be given another value", c.Name, name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set)) {
		variable, found := corev1.EnvVar{Name: name, Value: e.Set[name]}, false
		for i := range c.Env {
			if c.Env[i].Name == name {
				c.Env[i], found = variable, true
			}
		}
		if !found {
			c.Env = append(c.Env, variable)
		}
	}
	return nil
}

func restart(now time.Time) Mutation {
	return func(live *state.Entry) (object.Typed, error) {
		typed := live.Decode()
		if live.Key.Group != "apps" || live.Key.Is(object.ReplicaSet) || object.PodTemplate(typed) == nil {
			return nil, api.InvalidField("kind", fmt.Sprintf("a %s can't be restarted", live.Key.Kind))
		}
		why := object.WhyNoRollout(typed)
		if why != "" {
			return nil, api.InvalidField("", fmt.Sprintf("%s can't be restarted: %s", live.Key, why))
		}
		object.Annotate(object.PodTemplate(typed), object.RestartedAtAnnotation, restartTime(now))
		return typed, nil
	}
}

func (e edit) replace(live *state.Entry) (object.Typed, error) {
	tree, problems := manifest.Document([]byte(e.Manifest))
	if problems != nil {
		return nil, &api.Invalid{Problems: problems}
	}
	typed, err := e.decode(tree, live)
	if err != nil {
		return nil, err
	}
	typed.SetNamespace(cmp.Or(typed.GetNamespace(), live.Key.Namespace))
	if lastApplied, ok := live.Decode().GetAnnotations()[object.LastAppliedAnnotation]; ok {
		object.Annotate(typed, object.LastAppliedAnnotation, lastApplied) // editors aren't shown it
	}
	return typed, nil
}

func (e edit) planCreate(live *state.ReadTxn) (object.Key, Mutation, string, error) {
	file := manifest.ParseFor(live.Release(), "manifest", []byte(e.Manifest))
	if len(file.Problems) > 0 {
		return object.Key{}, nil, "", &api.Invalid{Problems: file.Problems}
	}
	if len(file.Manifests) != 1 {
		return object.Key{}, nil, "", api.InvalidField("manifest", fmt.Sprintf("holds %d objects; give exactly one", len(file.Manifests)))
	}
	reconcile.Scope(live, file.Manifests)
	m := file.Manifests[0]
	return m.Key, func(live *state.Entry) (object.Typed, error) {
		if live != nil {
			return nil, fmt.Errorf("%s %w", m.Key, api.ErrExists)
		}
		return m.Object.Decode(), nil
	}, "created " + live.Label(m.Key), nil
}

// planEdit returns at least one change.
func planEdit(view reconcile.View, request api.Edit, now time.Time) (object.Key, []reconcile.Change, string, error) {
	key, mutate, words, err := edit{Edit: request}.plan(view.Store, now)
	if err != nil {
		return key, nil, "", err
	}
	if live := view.Store.Get(key); live != nil && request.Action == api.Restart {
		if changes := restartPods(view, live); changes != nil {
			return key, changes, words, nil
		}
	}
	change, err := planByHand(view, key, mutate, request.Orphan)
	if err == nil {
		err = refuseControlledTemplate(change)
	}
	return key, []reconcile.Change{change}, words, err
}

// restartPods plans the restart of what has no rollout: its Pods are replaced at once.
func restartPods(view reconcile.View, live *state.Entry) (changes []reconcile.Change) {
	if !live.Key.Is(object.Pod) && !live.Key.Is(object.ReplicaSet) && !live.Key.Is(object.ReplicationController) {
		return nil
	}
	if live.Finished && live.Controller != nil { // nothing would replace it
		return nil
	}
	for _, pod := range view.Store.Pods(live) {
		change := reconcile.Change{Key: pod.Key, Action: state.Deleted, Before: pod}
		if pod.Controller == nil || view.Record(pod.Key) != nil {
			again, _ := object.AnyRelease.FromTree(reconcile.Editable(pod)) // it has been decoded before
			change.Action, change.After = state.Replaced, object.Encode(again)
			change.Record = view.Record(pod.Key)
			change.Previous = change.Record
		}
		changes = append(changes, change)
	}
	return changes
}
