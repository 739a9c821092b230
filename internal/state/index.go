package state

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/env"
	"syncd/internal/object"
)

// term is something to look objects up by, hashed to keep the index small. The
// seed is random and the index is rebuilt at each start, so a collision can't
// be contrived; among a million terms its chance is one in thirty million.
type term uint64

var seed = maphash.MakeSeed()

func makeTerm(index, namespace, first, second string) term {
	return term(maphash.Comparable(seed, [4]string{index, namespace, first, second}))
}

func ownedBy(uid types.UID) term { return makeTerm("owner", "", string(uid), "") }
func uses(key object.Key) term   { return makeTerm("uses", key.Namespace, key.Kind, key.Name) }

// provided turns the term of the Pods that use a ConfigMap or a Secret into the term of that object itself.
func (t term) provided() term { return ^t }

// pullsWith finds the service accounts that have a Secret among their imagePullSecrets.
func pullsWith(key object.Key) term { return makeTerm("pulls with", key.Namespace, key.Kind, key.Name) }

// orphan finds the objects of a kind that have a label and no controller. With the empty label it finds all that have no controller.
func orphan(kind, namespace string, l label) term {
	return makeTerm("orphan "+kind, namespace, l.name, l.value)
}

// selects finds the workloads whose selector requires a label. With the empty label it finds those that require no single one.
func selects(kind, namespace string, l label) term {
	return makeTerm("selects "+kind, namespace, l.name, l.value)
}

func eventTerm(warning bool) term { return makeTerm("event", "", strconv.FormatBool(warning), "") }

// holds finds the Services that have a cluster IP or a node port.
func holds(address string) term { return makeTerm("holds", "", address, "") }

var (
	unsettled = makeTerm("unsettled", "", "", "")
	notRun    = makeTerm("not run", "", "", "")
	failedRun = makeTerm("failed run", "", "", "")
	unready   = makeTerm("unready", "", "", "")
)

type posting struct {
	term  term
	entry *Entry
}

func (p posting) less(other posting) bool {
	if p.term != other.term {
		return p.term < other.term
	}
	return p.entry.Created < other.entry.Created
}

func termsOf(e *Entry, t object.Typed) (terms []term) {
	namespace := e.Key.Namespace
	if pod, ok := t.(*corev1.Pod); ok {
		for _, ref := range env.References(&pod.Spec) {
			terms = append(terms, uses(ref.Kind.Key(namespace, ref.Name)))
		}
		e.configs = int32(len(terms))
	}
	if e.Key.Is(object.ConfigMap) || e.Key.Is(object.Secret) {
		terms = append(terms, uses(e.Key).provided())
	}
	for _, owner := range t.GetOwnerReferences() {
		terms = append(terms, ownedBy(owner.UID))
	}
	if e.Controller == nil && object.IsAdoptable(e.Key.GroupKind()) {
		terms = append(terms, orphan(e.Key.Kind, namespace, label{}))
		for _, l := range e.Labels {
			terms = append(terms, orphan(e.Key.Kind, namespace, l.Value()))
		}
	}
	if kind, selector, ok := object.Claims(t); ok {
		terms = append(terms, selects(kind.Kind, namespace, requiredLabel(selector)))
	}
	if account, ok := t.(*corev1.ServiceAccount); ok {
		for _, login := range account.ImagePullSecrets {
			terms = append(terms, pullsWith(object.Secret.Key(namespace, login.Name)))
		}
	}
	if service, ok := t.(*corev1.Service); ok {
		for _, address := range object.Addresses(service) {
			terms = append(terms, holds(address))
		}
	}
	if e.Key.Is(object.Pod) && !e.Ready && !e.Finished {
		terms = append(terms, unready)
	}
	if event, ok := t.(*corev1.Event); ok {
		terms = append(terms, eventTerm(event.Type == corev1.EventTypeWarning))
	}
	if object.WhyNotRun(t) != "" {
		terms = append(terms, notRun)
	}
	if object.HasFailedRun(t) {
		terms = append(terms, failedRun)
	}
	if object.WaitsOnClock(t) {
		terms = append(terms, unsettled)
	}
	return slices.Clip(terms)
}

// requiredLabel returns one label that every match of the selector has, or the empty label.
func requiredLabel(selector labels.Selector) label {
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == selection.Equals {
			return label{r.Key(), r.ValuesUnsorted()[0]}
		}
	}
	return label{}
}

// oldest comes before every stored entry.
var oldest = &Entry{}

// find returns the objects with a term, oldest first.
func (r *ReadTxn) find(t term) (found []*Entry) {
	r.postings.AscendGreaterOrEqual(posting{t, oldest}, func(p posting) bool {
		if p.term == t {
			found = append(found, p.entry)
		}
		return p.term == t
	})
	return found
}

// Owned returns the objects that name a UID among their owners, oldest first.
func (r *ReadTxn) Owned(uid types.UID) []*Entry { return r.find(ownedBy(uid)) }

// Users returns the Pods that need a ConfigMap or a Secret: for their env, their
// volumes, or to pull their images, by themselves or through their service account.
func (r *ReadTxn) Users(config object.Key) []*Entry {
	users := r.find(uses(config))
	for _, account := range r.find(pullsWith(config)) {
		for entry := range r.List(object.Pod, config.Namespace) {
			spec := &entry.Decode().(*corev1.Pod).Spec
			if spec.ImagePullSecrets == nil && cmp.Or(spec.ServiceAccountName, "default") == account.Key.Name && !slices.Contains(entry.terms, uses(config)) {
				users = append(users, entry)
			}
		}
	}
	return users
}

// Unsettled returns the workloads whose status may change as time passes.
func (r *ReadTxn) Unsettled() []*Entry { return r.find(unsettled) }

// NotRun returns the workloads that the embedded store's controllers leave alone: see object.WhyNotRun.
func (r *ReadTxn) NotRun() []*Entry { return r.find(notRun) }

// FailedRuns returns the Jobs and CronJobs for which object.HasFailedRun holds.
func (r *ReadTxn) FailedRuns() []*Entry { return r.find(failedRun) }

// EventObjects returns the Events that are warnings, or the others, oldest first.
func (r *ReadTxn) EventObjects(warnings bool) []*Entry { return r.find(eventTerm(warnings)) }

// UnreadyPods returns the oldest Pods that should be ready and aren't, up to limit.
func (r *ReadTxn) UnreadyPods(limit int) []*Entry {
	found := r.find(unready)
	return found[:min(len(found), limit)]
}

// Orphans returns the Pods or ReplicaSets that match a selector and have no controller, oldest first.
func (r *ReadTxn) Orphans(kind object.GroupKind, namespace string, selector labels.Selector) []*Entry {
	candidates := r.find(orphan(kind.Kind, namespace, requiredLabel(selector)))
	return slices.DeleteFunc(candidates, func(e *Entry) bool { return !selector.Matches(e.Labels) })
}

// Claimants returns the workloads whose selector matches a Pod or a ReplicaSet with these labels, oldest first.
func (r *ReadTxn) Claimants(key object.Key, set Labels) []*Entry {
	found := r.find(selects(key.Kind, key.Namespace, label{}))
	for _, l := range set {
		found = append(found, r.find(selects(key.Kind, key.Namespace, l.Value()))...)
	}
	slices.SortFunc(found, func(a, b *Entry) int { return cmp.Compare(a.Created, b.Created) })
	return slices.DeleteFunc(found, func(workload *Entry) bool {
		_, selector, _ := object.Claims(workload.Decode())
		return !selector.Matches(set)
	})
}

// Holders returns the Services that have a cluster IP or a node port.
func (r *ReadTxn) Holders(address string) []*Entry { return r.find(holds(address)) }
