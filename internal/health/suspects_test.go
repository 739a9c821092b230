package health

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"syncd/internal/object"
	"syncd/internal/state"
)

func TestSuspectsFollowChangesAsAFreshScanWould(t *testing.T) {
	s, random, following := healthStore{t, state.InMemory()}, rand.New(rand.NewPCG(1, 1)), new(Suspects)
	for i := range 10 { // so that a few changes are cheaper than a scan
		s.put(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: other%d}}", i))
	}
	var services, pods int
	for step := range 300 {
		name, other := random.IntN(3), random.IntN(3)
		typed := s.put([]string{
			fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: n%d}, spec: {selector: {app: a%d}}}", name, other),
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: n%d}}", name),
			fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: n%d, labels: {app: a%d}}, spec: {containers: [{name: c, envFrom: [{configMapRef: {name: n%d}}]}]}}", name, other, other),
		}[random.IntN(3)])
		if random.IntN(3) == 0 {
			s.write(func(txn *state.WriteTxn) { txn.Delete(object.KeyOf(typed)) })
		}
		var fresh Suspects
		following.in(s.Read())
		fresh.in(s.Read())
		if !maps.Equal(following.withoutPods, fresh.withoutPods) || !maps.Equal(following.withoutConfig, fresh.withoutConfig) {
			t.Fatalf("at step %d: %v and %v, want %v and %v", step, following.withoutPods, following.withoutConfig, fresh.withoutPods, fresh.withoutConfig)
		}
		services, pods = services+len(fresh.withoutPods), pods+len(fresh.withoutConfig)
	}
	if services == 0 || pods == 0 {
		t.Errorf("the steps gave %d Services and %d Pods to suspect", services, pods)
	}
}
