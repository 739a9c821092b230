// Package config turns config.toml and the command line into validated settings.
package config

import "time"

// Config is every setting, with defaults filled in and local paths made absolute.
type Config struct {
	File       string   `toml:"-"` // the file that was read; empty if there was none
	Listen     string   `toml:"listen"`
	KubeListen string   `toml:"kube_listen"`
	State      string   `toml:"state"`
	Sources    []Source `toml:"-"`
	Target     Target   `toml:"-"`
	Podman     Podman   `toml:"podman"`
	Drift      Drift    `toml:"-"`
	Override   Override `toml:"-"`
	Images     Images   `toml:"images"`
	Prune      Prune    `toml:"prune"`
	History    History  `toml:"history"`
	Tokens     []Token  `toml:"-"`
	TLS        TLS      `toml:"tls"`
	Notify     []Notify `toml:"-"`

	Mirrors     []Mirror     `toml:"-"`
	Credentials []Credential `toml:"-"`
}

// Drift says how to treat changes that were not made through syncd.
type Drift struct {
	Hold   Hold
	Ignore []Ignore
}

// Hold is how long a drifted field is left before it is restored.
type Hold struct {
	Duration time.Duration
	Never    bool // drift is only reported
}

// Deadline returns when drift that began at since is restored, or false for never.
func (h Hold) Deadline(since time.Time) (time.Time, bool) {
	if h.Never {
		return time.Time{}, false
	}
	return since.Add(h.Duration), true
}

// Ignore names a field that is never reported as drift, nor restored. An empty Group, Kind, Namespace or Name matches any.
type Ignore struct {
	Group     string `toml:"group"`
	Kind      string `toml:"kind"`
	Namespace string `toml:"namespace"`
	Name      string `toml:"name"`
	Field     string `toml:"field"`
}

// Override holds the defaults of changes that are made through syncd.
type Override struct {
	TTL time.Duration
}

// Images says where an image's ENV comes from.
type Images struct {
	Lookup bool                         `toml:"lookup"` // ask the image's registry
	Env    map[string]map[string]string `toml:"env"`    // by image, then by variable
}

// Prune sets the limits on deletions. A revision that exceeds both waits for confirmation.
type Prune struct {
	MaxObjects  int     `toml:"max_objects"`
	MaxFraction float64 `toml:"max_fraction"` // of the source's objects
}

// History limits how many entries of the journal are kept.
type History struct {
	Limit int `toml:"limit"`
}

// Token is an API token, with the name under which its changes are recorded.
type Token struct {
	Name  string
	Token string
	// ReadOnly allows no writes, no Secrets and no logs.
	ReadOnly bool
}

func defaults() *Config {
	return &Config{
		Listen:     "127.0.0.1:7070",
		KubeListen: DefaultKubeListen,
		State:      ".syncd",
		Target:     Target{Kind: Embedded, Runtime: NoRuntime},
		Podman:     Podman{Address: "127.0.0.1", HTTPPort: 80, HTTPSPort: 443},
		Drift:      Drift{Hold: Hold{Duration: time.Hour}},
		Override:   Override{TTL: time.Hour},
		Images:     Images{Lookup: true},
		Prune:      Prune{MaxObjects: 10, MaxFraction: 0.5},
		History:    History{Limit: 500},
	}
}

// DefaultKubeListen is where the Kubernetes API is served unless the settings say otherwise.
const DefaultKubeListen = "127.0.0.1:7443"
