package object

import (
	"bytes"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// FuzzFromTree checks the decoder against Kubernetes' own, and that a manifest's canonical form is its own.
func FuzzFromTree(f *testing.F) {
	for _, seed := range []string{
		`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"a"},"spec":{"replicas":2,"selector":{"matchLabels":{"a":"b"}},"strategy":{"rollingUpdate":{"maxSurge":"5%"}},"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"c","image":"i","resources":{"limits":{"cpu":0.5,"memory":"1Gi"}}}]}}}}`,
		`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","creationTimestamp":"2025-01-31T12:00:00Z"},"data":{"a":"YQ=="},"stringData":{"b":"c"},"immutable":true}`,
		`{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"},"spec":{"ports":[{"port":80,"targetPort":"http"}]}}`,
		`{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":[1.5,null,{"a":9007199254740993}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var tree Tree
		if json.Unmarshal(text, &tree) != nil {
			return
		}
		ours, problems := FromTree(tree)
		if (ours == nil) == (problems == nil) {
			t.Fatalf("got %v and %v", ours, problems)
		}
		if ours != nil && HasSchema(ours) {
			dropNulls(tree, true, "")
			text, _ = json.Marshal(tree)
			if theirs := New(ours.GetObjectKind().GroupVersionKind()); json.Unmarshal(text, theirs) == nil && !Encode(ours).Same(Encode(theirs)) {
				t.Errorf("got %v, want %v", ours, theirs)
			}
		}
		if m, _, problems := Release("").NewManifest(tree); problems == nil {
			if again, _, problems := Release("").NewManifest(m.Tree()); problems != nil || !bytes.Equal(again.JSON, m.JSON) || !again.Object.Same(Encode(m.Object.Decode())) {
				t.Errorf("%s became %s, %v", m.JSON, again.JSON, problems)
			}
		}
	})
}

// FuzzSchedule checks LastAndNext against a walk through every run, over days in which the clocks change.
func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{"*/5 * * * *", "30 2 * * SUN", "@every 90m", "@daily", "0 0 30 2 *", "TZ=UTC", "0 1-3/2 ? OCT *"} {
		f.Add(seed, uint16(3000))
	}
	f.Fuzz(func(t *testing.T, text string, minutes uint16) {
		schedule, err := ScheduleOf(&batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: text, TimeZone: new("Europe/Paris")}})
		if err != nil {
			return
		}
		from := time.Date(2025, time.October, 25, 0, 0, 0, 0, time.UTC)
		now := from.Add(time.Duration(minutes%4000) * time.Minute)
		var wantLast time.Time
		wantNext := schedule.Next(from)
		for !wantNext.IsZero() && !wantNext.After(now) {
			wantLast, wantNext = wantNext, schedule.Next(wantNext)
		}
		if last, next := LastAndNext(schedule, from, now); !last.Equal(wantLast) || !next.Equal(wantNext) {
			t.Errorf("got %s and %s, want %s and %s", last, next, wantLast, wantNext)
		}
	})
}
