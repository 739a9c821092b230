// Package config turns config.toml and the command line into validated settings.
package config

import "time"

// Config is every setting, with defaults filled in and local paths made absolute.
type Config struct {
	File       string // the file that was read; empty if there was none
	Listen     string
	KubeListen string
	State      string
	Sources    []Source
	Target     Target
	Podman     Podman
	Drift      Drift
	Override   Override
	Images     Images
	Prune      Prune
	History    History
	Tokens     []Token
	TLS        TLS
	Notify     []Notify
}

// Drift says what becomes of changes that were made around syncd.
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

// Ignore gives a field away for good. An empty Group, Kind, Namespace or Name matches any.
type Ignore struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
	Field     string
}

// Override holds the defaults of changes that are made through syncd.
type Override struct {
	TTL time.Duration
}

// Images says where an image's ENV comes from.
type Images struct {
	Lookup bool                         // ask the image's registry
	Env    map[string]map[string]string // by image, then by variable
}

// Prune holds a revision that would delete more than both of these.
type Prune struct {
	MaxObjects  int
	MaxFraction float64 // of the source's objects
}

// History bounds the journal.
type History struct {
	Limit int
}

// Token gives the bearer of a secret a name.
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
		Podman:     Podman{Address: "127.0.0.1"},
		Drift:      Drift{Hold: Hold{Duration: time.Hour}},
		Override:   Override{TTL: time.Hour},
		Images:     Images{Lookup: true},
		Prune:      Prune{MaxObjects: 10, MaxFraction: 0.5},
		History:    History{Limit: 500},
	}
}

// DefaultKubeListen is where the Kubernetes API is served unless the settings say otherwise.
const DefaultKubeListen = "127.0.0.1:7443"
