package health

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Suspects keeps what may deserve a caution, so that a status costs what has changed since the last
// one and not what is stored. It follows one target. The zero value is ready, and is safe for concurrent use.
type Suspects struct {
	mu      sync.Mutex
	version uint64 // of the snapshot that the rest describes
	// selectedBy has, for some Pods, the Services of which that Pod shows that they select one.
	selectedBy map[object.Key][]object.Key
	// withoutPods has the Services that select no Pod, and withoutConfig the Pods that name a missing ConfigMap or Secret.
	withoutPods, withoutConfig map[object.Key]bool
}

// in returns the Services without Pods, and the Pods without their config, as of a snapshot or a newer one.
func (s *Suspects) in(live *state.ReadTxn) (services, pods []object.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.selectedBy == nil || live.ResourceVersion() > s.version {
		if events, known := live.EventsSince(s.version); known && s.selectedBy != nil && len(events) < live.Count(object.Pod) {
			s.update(live, events)
		} else {
			s.rebuild(live)
		}
		s.version = live.ResourceVersion()
	}
	return slices.Collect(maps.Keys(s.withoutPods)), slices.Collect(maps.Keys(s.withoutConfig))
}

func (s *Suspects) rebuild(live *state.ReadTxn) {
	s.selectedBy, s.withoutPods, s.withoutConfig = map[object.Key][]object.Key{}, map[object.Key]bool{}, map[object.Key]bool{}
	var index state.PodIndex
	for service := range live.List(object.Service, "") {
		s.checkService(live, &index, service.Key)
	}
	for pod := range live.List(object.Pod, "") {
		s.checkPod(live, pod.Key)
	}
}

func (s *Suspects) update(live *state.ReadTxn, events []state.Event) {
	services, gainedPods := map[object.Key]bool{}, map[string]bool{}
	for _, event := range events {
		switch key, stays := event.Key(), event.Old != nil && event.New != nil; {
		case key.Is(object.Service):
			services[key] = true
		case key.Is(object.ConfigMap), key.Is(object.Secret):
			for _, pod := range live.Users(key) {
				s.checkPod(live, pod.Key)
			}
		case key.Is(object.Pod):
			s.checkPod(live, key)
			if !stays || !slices.Equal(event.Old.Labels, event.New.Labels) {
				for _, service := range s.selectedBy[key] {
					services[service] = true
				}
				delete(s.selectedBy, key)
				gainedPods[key.Namespace] = true
			}
		}
	}
	for service := range s.withoutPods {
		if gainedPods[service.Namespace] {
			services[service] = true
		}
	}
	var index state.PodIndex
	for _, service := range slices.SortedFunc(maps.Keys(services), object.Key.Compare) {
		s.checkService(live, &index, service)
	}
}

func (s *Suspects) checkService(live *state.ReadTxn, index *state.PodIndex, key object.Key) {
	delete(s.withoutPods, key)
	entry := live.Get(key)
	if entry == nil {
		return
	}
	if service := entry.Decode().(*corev1.Service); object.SelectsPods(service) {
		if pod := index.Selected(live, key.Namespace, service.Spec.Selector); pod == nil {
			s.withoutPods[key] = true
		} else if !slices.Contains(s.selectedBy[pod.Key], key) {
			s.selectedBy[pod.Key] = append(s.selectedBy[pod.Key], key)
		}
	}
}

func (s *Suspects) checkPod(live *state.ReadTxn, key object.Key) {
	if pod := live.Get(key); pod != nil && live.LacksConfig(pod) {
		s.withoutConfig[key] = true
	} else {
		delete(s.withoutConfig, key)
	}
}
