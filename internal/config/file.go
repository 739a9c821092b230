package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
)

// settings is a file as it is written. Where Config has another shape, a field here
// takes the key. A pointer or an any is nil if its key is absent.
type settings struct {
	Config
	SourceSections []sourceSection `toml:"source"`
	TokenSections  []tokenSection  `toml:"token"`
	NotifySections []notifySection `toml:"notify"`
	TargetSection  targetSection   `toml:"target"`
	DriftSection   struct {
		Hold   any      `toml:"hold"`
		Ignore []Ignore `toml:"ignore"`
	} `toml:"drift"`
	OverrideSection struct {
		TTL any `toml:"ttl"`
	} `toml:"override"`
	MirrorSections     []Mirror            `toml:"mirror"`
	CredentialSections []credentialSection `toml:"credential"`
}

// read lays a configuration file over c. Sources that are replaced need no credentials.
func (c *Config) read(root section, replacesSources bool) error {
	file := settings{Config: *c, TargetSection: targetSection{c.Target, "apply"}}
	meta, err := decodeInto(root.document, &file)
	if err != nil {
		return err
	}
	root.refuseUnknown(meta)
	*c = file.Config
	root.check("listen", &c.Listen, address)
	root.check("kube_listen", &c.KubeListen, address)
	c.State = root.stateFolder(c.State)
	sources := root
	sources.offline = root.offline || replacesSources
	for i, source := range file.SourceSections {
		c.addSource(sources.in("source", i), source)
	}
	for i := range c.Sources {
		if err := checkAfter(c.Sources, i); err != nil {
			root.in("source", i).refuse("after", "%v", err)
		}
	}
	for i, token := range file.TokenSections {
		c.addToken(root.in("token", i), token)
	}
	for i, notify := range file.NotifySections {
		c.addNotify(root.in("notify", i), notify)
	}
	for i, mirror := range file.MirrorSections {
		c.addMirror(root.in("mirror", i), mirror)
	}
	for i, credential := range file.CredentialSections {
		c.addCredential(root.in("credential", i), credential)
	}
	c.TLS.check(root.in("tls", 0))
	c.Target = file.TargetSection.check(root.in("target", 0))
	c.Podman.check(root.in("podman", 0), meta.IsDefined("podman", "owner"))
	c.Images.check(root, meta)

	if file.DriftSection.Hold == "never" {
		c.Drift.Hold = Hold{Never: true}
	} else {
		root.duration("drift.hold", file.DriftSection.Hold, &c.Drift.Hold.Duration, 0)
	}
	c.Drift.Ignore = file.DriftSection.Ignore
	for i, rule := range c.Drift.Ignore {
		if rule.Field == "" {
			root.in("drift.ignore", i).refuse("field", "is required: a path such as \"spec.replicas\"")
		}
	}
	root.duration("override.ttl", file.OverrideSection.TTL, &c.Override.TTL, time.Second)
	if c.History.Limit < 1 {
		root.refuse("history.limit", "must be at least 1")
	}
	if c.Prune.MaxObjects < 0 {
		root.refuse("prune.max_objects", "must be at least 0")
	}
	if inRange := c.Prune.MaxFraction >= 0 && c.Prune.MaxFraction <= 1; !inRange { // nan is neither
		root.refuse("prune.max_fraction", "must be a number from 0 to 1, such as 0.5")
	}
	return root.err()
}

func (images *Images) check(root section, meta toml.MetaData) {
	// The library passes over a plain value where a map belongs.
	for _, key := range meta.Keys() {
		if t := typeAt(key); t != nil && t.Kind() == reflect.Map && meta.Type(key...) != "Hash" {
			root.refuseKey(key, "must be %s", describe(t, key.String()))
		}
	}
	for image, variables := range images.Env {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if name == "" || strings.Contains(name, "=") {
				root.refuseKey(toml.Key{"images", "env", image, name}, "a variable's name can't be empty or hold \"=\"")
			}
		}
	}
}

// check replaces a value by its normal form, or refuses it.
func (t section) check(key string, value *string, normalize func(string) (string, error)) {
	var err error
	if *value, err = normalize(*value); err != nil {
		t.refuse(key, "%v", err)
	}
}

// choice refuses a value that is neither of two words.
func choice[T ~string](t section, key, noun string, value, first, second T) {
	if value != first && value != second {
		t.refuse(key, "%q is not a %s; write %q or %q", value, noun, first, second)
	}
}

// duration parses a value, unless it is absent. The library would take a bare number for nanoseconds.
func (t section) duration(key string, given any, into *time.Duration, least time.Duration) {
	const want = `a duration with a unit, in quotes, such as "30s", "5m" or "24h"`
	text, isText := given.(string)
	switch value, err := time.ParseDuration(text); {
	case given == nil:
	case !isText:
		t.refuse(key, "must be %s", want)
	case err != nil:
		t.refuse(key, "%q is not %s", text, want)
	case value < least:
		t.refuse(key, "must be at least %q", least)
	default:
		*into = value
	}
}
