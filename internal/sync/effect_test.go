package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
)

func TestATemplateThatReachesNoPodIsNamed(t *testing.T) {
	const workload = `{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: a}]}}}}`
	cases := []struct{ kind, spec, why string }{
		{"Deployment", "paused: true,", "it is paused"},
		{"StatefulSet", "updateStrategy: {type: OnDelete},", "OnDelete"},
		{"StatefulSet", "updateStrategy: {rollingUpdate: {partition: 1}},", "partition is 1"},
		{"DaemonSet", "updateStrategy: {type: OnDelete},", "OnDelete"},
		{"ReplicaSet", "", "until you restart it"},
	}
	w := newWorld(t)
	documents := []string{deployment("", "image: a")}
	for i, c := range cases {
		documents = append(documents, fmt.Sprintf(workload, c.kind, fmt.Sprint("w", i), c.spec))
	}
	w.push(documents...)
	for i, c := range cases {
		name := fmt.Sprint("w", i)
		w.mentions(w.override(api.Edit{Action: api.SetImage, Kind: c.kind, Name: name, Image: "b"}).Warnings, c.why)
		_, err := w.try(api.Edit{Action: api.Restart, Kind: c.kind, Name: name})
		if c.kind == "ReplicaSet" {
			w.must(err)
		} else {
			w.mentions(fmt.Sprint(err), "can't be restarted", c.why)
		}
	}
	warnings := w.override(api.Edit{Action: api.SetImage, Image: "b"}).Warnings
	if len(warnings) > 0 {
		t.Errorf("a Deployment that rolls has the warnings %v", warnings)
	}
}

func TestAPreviewCountsThePodsThatTheChangeNames(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 1", "image: a"))
	edit, preview := scale(3, ""), w.preview(scale(3, ""))
	if len(preview.Consequences) != 1 || preview.Consequences[0].Object != "2 Pods of Deployment web" {
		t.Errorf("the preview has %v", preview.Consequences)
	}
	edit.Digest = preview.Digest
	for _, made := range w.override(edit).Consequences {
		w.mentions(w.get("Pod", names), strings.TrimPrefix(made.Object, "Pod "))
	}
	kept := w.preview(api.Edit{Action: api.Delete, Orphan: true}).Consequences
	for pod := range strings.FieldsSeq(w.get("Pod", names)) {
		w.mentions(kept, `{"object":"Pod `+pod+`","action":"kept"}`)
	}
}

func TestAHandAddedFieldKeepsItsActorThroughOverrides(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	w.kubectl(`{"spec":{"minReadySeconds":1}}`)
	before, err := w.Drift(api.Selection{}, "")
	w.must(err)
	for _, edits := range [][]api.Edit{
		{{Patch: []byte(`{"spec":{"minReadySeconds":null}}`)}},
		{{Patch: []byte(`{"spec":{"minReadySeconds":2}}`)}, {Patch: []byte(`{"spec":{"minReadySeconds":3}}`)}},
		{{Patch: []byte(`{"spec":{"minReadySeconds":2}}`)}, {Action: api.Delete}},
	} {
		for _, edit := range edits {
			w.override(edit)
		}
		w.restart()
		w.pass(2 * time.Hour)
		after, err := w.Drift(api.Selection{}, "")
		w.must(err)
		if len(after) != 1 || after[0].Actor != before[0].Actor || !after[0].Since.Equal(before[0].Since) {
			t.Fatalf("the drift was %+v, and is %+v", before, after)
		}
	}
}

func TestARevisionThatEndsARollbackIsNotTheSyncersDoing(t *testing.T) {
	w := newWorld(t)
	good := w.push(deployment("", "image: a")).Revision
	w.push(deployment("", "image: bad"))
	_, err := w.Rollback(w.Context(), "ana", api.Rollback{Revision: good})
	w.must(err)
	w.commit("app.yaml", deployment("", "image: b"))
	w.sync(api.SyncRequest{Actor: "admin"}, api.Synced)
	history, err := w.History(api.Selection{}, 0, 2)
	w.must(err)
	w.mentions(history.Items[1], "ended the rollback", `"actor":"syncd"`)
}
