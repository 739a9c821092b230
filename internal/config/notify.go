package config

import (
	"net/url"
	"slices"
)

// Event is something that a notification tells of.
type Event string

// The events.
const (
	Refusal    Event = "refusal"
	Holding    Event = "hold"
	Drifting   Event = "drift"
	Expiration Event = "expiry"
)

// Notify is an outgoing webhook. Its URL is a secret, since it is all that a sender needs.
type Notify struct {
	URL    Secret
	Events []Event
}

func (c *Config) readNotify(t *table, dir string) {
	all := []Event{Refusal, Holding, Drifting, Expiration}
	n := Notify{URL: t.secret("url", dir)}
	if !n.URL.IsSet() {
		t.refuse("", "needs url_file or url_env; the URL is a secret, so it is kept out of this file")
	} else if text, err := n.URL.Read(); err == nil {
		if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			t.refuse("", "its URL is not of the form https://HOST/PATH")
		}
	}
	var names []string
	t.texts("events", &names)
	for _, name := range names {
		if n.Events = append(n.Events, Event(name)); !slices.Contains(all, Event(name)) {
			t.refuse("events", "%q is not an event; the events are %q", name, all)
		}
	}
	if _, given := t.values["events"]; !given {
		n.Events = all
	}
	c.Notify = append(c.Notify, n)
}
