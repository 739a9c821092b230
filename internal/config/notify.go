package config

import (
	"net/url"
	"slices"

	"k8s.io/utils/ptr"
)

// Event is a reason to send a notification.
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

type notifySection struct {
	URLFile string   `toml:"url_file"`
	URLEnv  string   `toml:"url_env"`
	Events  *[]Event `toml:"events"`
}

func (c *Config) addNotify(t section, given notifySection) {
	all := []Event{Refusal, Holding, Drifting, Expiration}
	n := Notify{URL: t.secret("url", given.URLFile, given.URLEnv), Events: ptr.Deref(given.Events, all)}
	if !n.URL.IsSet() {
		t.refuse("", "needs url_file or url_env; the URL is a secret, so it is kept out of this file")
	} else if text, err := n.URL.Read(); err == nil {
		if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			t.refuse("", "its URL is not of the form https://HOST/PATH")
		}
	}
	for _, event := range n.Events {
		if !slices.Contains(all, event) {
			t.refuse("events", "%q is not an event; the events are %q", event, all)
		}
	}
	c.Notify = append(c.Notify, n)
}
