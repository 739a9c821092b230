package kubeapi

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

var eventsGroupKind = eventsv1.SchemeGroupVersion.WithKind("Event")

// redirectToCoreEvents has a read of events.k8s.io, where k9s looks, answered with the
// controllers' Events, which are stored in the core group. Once a client has written Events there, it gets those.
func (r *request) redirectToCoreEvents(live *state.ReadTxn) {
	if r.Method == http.MethodGet && r.gvk() == eventsGroupKind && live.Count(r.kind.GroupKind) == 0 {
		r.kind, _ = object.Lookup(object.Event)
		r.inEventsGroup = true
	}
}

func asEventsGroup(e *corev1.Event) *eventsv1.Event {
	converted := &eventsv1.Event{
		ObjectMeta: e.ObjectMeta, EventTime: e.EventTime, ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		Action: e.Action, Reason: e.Reason, Regarding: e.InvolvedObject, Related: e.Related, Note: e.Message, Type: e.Type,
		DeprecatedSource: e.Source, DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp, DeprecatedCount: e.Count,
	}
	if e.Series != nil {
		converted.Series = (*eventsv1.EventSeries)(e.Series)
	}
	converted.SetGroupVersionKind(eventsGroupKind)
	return converted
}
