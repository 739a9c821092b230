package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
)

// Source is a git repository or a directory to keep in sync with.
type Source struct {
	Name     string // safe as a file name and in a URL
	URL      string // a git URL, which may hold credentials, or an absolute path
	Ref      string
	Path     string // clean, slash-separated and within the source; empty for its root
	Interval time.Duration
	Exclude  []string // doublestar patterns
	Timeout  time.Duration
	// Apps lists globs from Path, clean and slash-separated, each segment in the syntax of path.Match.
	// Every folder that matches is an app. Without any, the source is one app.
	Apps []string
	// After names the sources that must be synced and healthy first. They exist, and form no cycle.
	After []string
	// WaitTimeout is how long one wave may take to become healthy.
	WaitTimeout time.Duration
	Remote      Remote
	// SignedBy lists files of SSH or PGP public keys. If there are any, a commit needs a signature by one of them.
	SignedBy []string
	// Webhook is the secret that a push webhook proves itself with.
	Webhook Secret
	Helm    Helm
}

// Remote is how syncd and a private git server know each other. Every part is optional.
type Remote struct {
	Username       string
	Token          Secret
	CAFile         string
	SSHKeyFile     string
	KnownHostsFile string
}

// Helm says how a chart at the source's path is rendered.
type Helm struct {
	Release     string   // empty is the chart's name
	Namespace   string   // empty is the default namespace
	Values      []string // files, from the source's path; a later one wins
	KubeVersion string
	APIVersions []string
	// Optional lets the chart and the values files be absent, as in the base of the change that adds them.
	Optional bool
}

// DefaultWaitTimeout is a source's WaitTimeout unless the settings say otherwise.
const DefaultWaitTimeout = 10 * time.Minute

func defaultSource() Source {
	return Source{Name: "default", Interval: 5 * time.Second, Timeout: 2 * time.Minute, WaitTimeout: DefaultWaitTimeout}
}

var sourceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

func (c *Config) readSource(t *table, dir string) {
	s := defaultSource()
	t.text("name", &s.Name)
	if !sourceName.MatchString(s.Name) {
		t.refuse("name", "%q can't name a source; use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit", s.Name)
	}
	// Names become folders, and some file systems ignore case.
	if slices.ContainsFunc(c.Sources, func(other Source) bool { return strings.EqualFold(other.Name, s.Name) }) {
		t.refuse("name", "two sources are named %q; give each a name of its own", s.Name)
	}
	if t.text("url", &s.URL); s.URL == "" {
		t.refuse("url", "is required: a directory, or a git URL")
	}
	s.URL = location(dir, s.URL)
	t.text("ref", &s.Ref)
	t.checked("path", &s.Path, subPath)
	t.duration("interval", &s.Interval, 10*time.Millisecond)
	t.duration("timeout", &s.Timeout, 10*time.Millisecond)
	t.texts("exclude", &s.Exclude)
	for _, pattern := range s.Exclude {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			t.refuse("exclude", "%q is not a glob; write one such as \"docs/**\", and close every [ and {", pattern)
		}
	}
	t.texts("apps", &s.Apps)
	var err error
	if s.Apps, err = appGlobs(s.Apps); err != nil {
		t.refuse("apps", "%v", err)
	}
	t.texts("after", &s.After)
	t.duration("wait_timeout", &s.WaitTimeout, 10*time.Millisecond)
	s.Remote.read(t, dir)
	t.texts("signed_by", &s.SignedBy)
	for i, name := range s.SignedBy {
		s.SignedBy[i] = t.existing("signed_by", dir, name)
	}
	s.Webhook = t.secret("webhook_secret", dir)
	s.Helm.read(t.table("helm"))
	c.Sources = append(c.Sources, s)
}

func (r *Remote) read(t *table, dir string) {
	t.text("username", &r.Username)
	r.Token = t.secret("token", dir)
	t.file("ca_file", dir, &r.CAFile)
	t.file("ssh_key_file", dir, &r.SSHKeyFile)
	t.file("known_hosts_file", dir, &r.KnownHostsFile)
}

func (h *Helm) read(t *table) {
	t.text("release", &h.Release)
	if t.text("namespace", &h.Namespace); h.Namespace != "" && validation.IsDNS1123Label(h.Namespace) != nil {
		t.refuse("namespace", "%q can't name a namespace; use up to 63 lower-case letters, digits and dashes", h.Namespace)
	}
	t.texts("values", &h.Values)
	if t.text("kube_version", &h.KubeVersion); h.KubeVersion != "" {
		if _, err := version.ParseGeneric(h.KubeVersion); err != nil {
			t.refuse("kube_version", "%q is not a version; write one such as \"1.34.0\"", h.KubeVersion)
		}
	}
	t.texts("api_versions", &h.APIVersions)
}
