package controller

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"unicode"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"syncd/internal/object"
)

const (
	hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	// historyAnnotation lists the revisions that a ReplicaSet had before it was used again.
	historyAnnotation = "deployment.kubernetes.io/revision-history"
)

func init() {
	controllers[object.Deployment] = controller{sync: syncing((*Txn).syncDeployment), rollsOut: true}
}

// rollout is a Deployment with its ReplicaSets, for one run of its controller.
type rollout struct {
	*appsv1.Deployment
	current  *appsv1.ReplicaSet   // the one with the Deployment's template, if any
	old      []*appsv1.ReplicaSet // oldest first
	scalings []string             // what this run did, for Events
	instant  bool                 // its Pods are available as soon as they exist
}

func (r *rollout) all() []*appsv1.ReplicaSet {
	if r.current == nil {
		return r.old
	}
	return append(slices.Clip(r.old), r.current)
}

// syncDeployment takes one step of a rollout. The ReplicaSets that it changes wake it for the next.
func (t *Txn) syncDeployment(d *appsv1.Deployment) error {
	r := &rollout{Deployment: d, instant: !t.runtime && d.Spec.MinReadySeconds == 0}
	for _, entry := range t.adopt(d) {
		if t.waitFor(entry.Key, object.KeyOf(d)) { // its status is about to change
			return nil
		}
		if rs := t.decodeCache.take(entry).(*appsv1.ReplicaSet); r.current == nil && object.SameTemplate(rs.Spec.Template, d.Spec.Template) {
			r.current = rs
		} else {
			r.old = append(r.old, rs)
		}
	}
	if !d.Spec.Paused && r.current != nil && object.RestartsOnConfigChange(d) && t.rollsForConfig(d, t.store.Owned(r.current.UID), nil) {
		return t.Write(d)
	}

	switch {
	case d.Spec.Paused || r.resized():
		r.resize()
	case d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		if r.stopOld() {
			t.ensureCurrent(r)
			r.scale(r.current, *d.Spec.Replicas)
		}
	default:
		t.ensureCurrent(r)
		r.roll()
	}
	r.annotateCurrent()
	for _, rs := range r.all() {
		t.writeReplicaSet(rs)
	}
	for _, message := range r.scalings {
		t.recordEvent(d, pendingEvent{reason: "ScalingReplicaSet", message: message})
	}
	t.updateStatus(r)
	if r.complete() || d.Spec.Paused {
		t.trimHistory(r)
	}
	t.decodeCache.put(t.put(d), d)
	return nil
}

// writeReplicaSet wakes the ReplicaSet before its Deployment, so that the next step sees the result of this one.
func (t *Txn) writeReplicaSet(rs *appsv1.ReplicaSet) {
	old, stored := t.store.Put(rs)
	if t.decodeCache.put(stored, rs); old != stored {
		t.Wake(stored.Key)
		t.Wake(stored.ControllerKey())
	}
}

// ensureCurrent adds an empty ReplicaSet for the Deployment's template if it has none.
func (t *Txn) ensureCurrent(r *rollout) {
	for r.current == nil {
		data, _ := r.Spec.Template.Marshal() // encoding a struct can't fail
		if r.Status.CollisionCount != nil {
			data = fmt.Append(data, *r.Status.CollisionCount)
		}
		hash := shortHash(data)
		name := r.Name[:min(len(r.Name), 252-len(hash))] + "-" + hash
		if t.store.Get(object.ReplicaSet.Key(r.Namespace, name)) != nil {
			r.Status.CollisionCount = new(*cmp.Or(r.Status.CollisionCount, new(int32)) + 1)
			continue
		}
		template, selector := r.Spec.Template.DeepCopy(), r.Spec.Selector.DeepCopy()
		metav1.SetMetaDataLabel(&template.ObjectMeta, hashLabel, hash)
		r.current = &appsv1.ReplicaSet{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: object.ReplicaSet.Kind},
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: r.Namespace, Labels: template.Labels,
				OwnerReferences: []metav1.OwnerReference{controllerRef(r.Deployment)},
			},
			Spec: appsv1.ReplicaSetSpec{
				Replicas: new(int32), MinReadySeconds: r.Spec.MinReadySeconds,
				Selector: metav1.AddLabelToSelector(selector, hashLabel, hash), Template: *template,
			},
		}
		t.setCreationFields(r.current)
	}
}

// annotateCurrent gives the current ReplicaSet the newest revision and the Deployment's annotations.
func (r *rollout) annotateCurrent() {
	if r.current == nil {
		return
	}
	newest := max(1, revision(r.current))
	for _, rs := range r.old {
		newest = max(newest, revision(rs)+1)
	}
	if was := r.current.Annotations[object.RevisionAnnotation]; was != "" && was != strconv.Itoa(newest) {
		earlier := append(strings.FieldsFunc(r.current.Annotations[historyAnnotation], unicode.IsPunct), was)
		object.Annotate(r.current, historyAnnotation, strings.Join(earlier[max(0, len(earlier)-100):], ","))
	}
	object.Annotate(r.Deployment, object.RevisionAnnotation, strconv.Itoa(newest))
	for name, value := range r.Annotations {
		if name != object.LastAppliedAnnotation && name != desiredAnnotation && name != maxAnnotation && name != historyAnnotation {
			object.Annotate(r.current, name, value)
		}
	}
	if r.current.Spec.MinReadySeconds != r.Spec.MinReadySeconds {
		r.current.Spec.MinReadySeconds = r.Spec.MinReadySeconds
		r.current.Generation++
	}
}

// trimHistory deletes the empty ReplicaSets with the lowest revisions, down to the limit.
func (t *Txn) trimHistory(r *rollout) {
	old := slices.SortedStableFunc(slices.Values(r.old), func(a, b *appsv1.ReplicaSet) int { return revision(a) - revision(b) })
	for _, rs := range old[:max(0, len(old)-int(*r.Spec.RevisionHistoryLimit))] {
		if *rs.Spec.Replicas == 0 && rs.Status.Replicas == 0 {
			t.Delete(object.KeyOf(rs), false)
		}
	}
}

func revision(rs *appsv1.ReplicaSet) int { return numberAnnotation(rs, object.RevisionAnnotation) }

func numberAnnotation(rs *appsv1.ReplicaSet, name string) int {
	n, _ := strconv.Atoi(rs.Annotations[name]) // absent is zero
	return n
}

func shortHash(data []byte) string {
	hash := fnv.New32a()
	hash.Write(data)
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}
