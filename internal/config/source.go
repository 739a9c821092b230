package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
)

// Source is a git repository, a directory, a chart or an OCI artifact to keep in sync with.
type Source struct {
	Name     string        `toml:"-"`   // safe as a file name and in a URL
	URL      string        `toml:"url"` // a git URL, which may hold credentials, or an absolute path
	Ref      string        `toml:"ref"`
	Chart    string        `toml:"chart"` // the name of one in the Helm repository or registry at URL
	Path     string        `toml:"path"`  // clean, slash-separated and within the source; empty for its root
	Interval time.Duration `toml:"-"`
	Exclude  []string      `toml:"exclude"` // doublestar patterns
	Timeout  time.Duration `toml:"-"`
	// Apps lists globs from Path, clean and slash-separated, each segment in the syntax of path.Match.
	// Every folder that matches is an app. Without any, the source is one app.
	Apps []string `toml:"apps"`
	// After names the sources that must be synced and healthy first. They exist, and form no cycle.
	After []string `toml:"after"`
	// Follow says whether Flux's and Argo CD's pointers become apps. Nil leaves that to the target.
	Follow *bool `toml:"follow"`
	// Destinations has Argo CD's names or URLs for the cluster that syncd drives. Without any it is Argo CD's own.
	Destinations []string `toml:"destinations"`
	// Aliases has more URLs by which a pointer means this source.
	Aliases []string `toml:"aliases"`
	// ComparedWith is the other side of a plan. Its names mean this source too.
	ComparedWith struct{ URL, Ref string } `toml:"-"`
	// WaitTimeout is how long one wave may take to become healthy.
	WaitTimeout time.Duration `toml:"-"`
	Remote      Remote        `toml:"-"`
	// SignedBy lists files of SSH or PGP public keys. If there are any, a commit needs a signature by one of them.
	SignedBy []string `toml:"signed_by"`
	// Webhook is the secret that authenticates a push webhook.
	Webhook Secret  `toml:"-"`
	Helm    Helm    `toml:"helm"`
	Jsonnet Jsonnet `toml:"jsonnet"`
}

// Remote holds the credentials for a private git server, and what verifies that server. Every part is optional.
type Remote struct {
	Username       string     `toml:"username"`
	Token          Secret     `toml:"-"`
	CAFile         string     `toml:"ca_file"`
	SSHKeyFile     string     `toml:"ssh_key_file"`
	KnownHostsFile string     `toml:"known_hosts_file"`
	Given          GivenLogin `toml:"-"`
}

// GivenLogin is what a pointer's Secret gives in place of a Remote's files.
type GivenLogin struct {
	IsBearer               bool // the token is sent as a bearer token
	CA, SSHKey, KnownHosts string
}

// Helm says how a chart at the source's path is rendered.
type Helm struct {
	Release     string   `toml:"release"`       // empty is the chart's name
	Namespace   string   `toml:"namespace"`     // empty is the default namespace
	Values      []string `toml:"values"`        // files, from the source's path; a later one wins. With Chart they are absolute
	Inline      string   `toml:"inline_values"` // YAML, which wins over the files
	KubeVersion string   `toml:"kube_version"`
	APIVersions []string `toml:"api_versions"`
	// Optional lets the chart and the values files be absent. It is set for the base of a plan, since the change may add them.
	Optional bool `toml:"-"`
}

// DefaultWaitTimeout is a source's WaitTimeout unless the settings say otherwise.
const DefaultWaitTimeout = 10 * time.Minute

func defaultSource() Source {
	return Source{Name: "default", Interval: 5 * time.Second, Timeout: 2 * time.Minute, WaitTimeout: DefaultWaitTimeout}
}

var sourceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

type sourceSection struct {
	Source
	Remote
	GivenName        *string `toml:"name"`
	GivenInterval    any     `toml:"interval"`
	GivenTimeout     any     `toml:"timeout"`
	GivenWaitTimeout any     `toml:"wait_timeout"`
	TokenFile        string  `toml:"token_file"`
	TokenEnv         string  `toml:"token_env"`
	WebhookFile      string  `toml:"webhook_secret_file"`
	WebhookEnv       string  `toml:"webhook_secret_env"`
}

func (c *Config) addSource(t section, given sourceSection) {
	s, defaults := given.Source, defaultSource()
	s.Name, s.Remote = ptr.Deref(given.GivenName, defaults.Name), given.Remote
	s.Interval, s.Timeout, s.WaitTimeout = defaults.Interval, defaults.Timeout, defaults.WaitTimeout
	if !sourceName.MatchString(s.Name) {
		t.refuse("name", "%q can't name a source; use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit", s.Name)
	}
	// Names become folders, and some file systems ignore case.
	if slices.ContainsFunc(c.Sources, func(other Source) bool { return strings.EqualFold(other.Name, s.Name) }) {
		t.refuse("name", "two sources are named %q; give each a name of its own", s.Name)
	}
	if s.URL == "" {
		t.refuse("url", "is required: a directory, or the URL of a git repository, a Helm repository or an OCI artifact")
	}
	s.URL = location(t.dir, s.URL)
	t.check("path", &s.Path, subPath)
	t.duration("interval", given.GivenInterval, &s.Interval, 10*time.Millisecond)
	t.duration("timeout", given.GivenTimeout, &s.Timeout, 10*time.Millisecond)
	for _, pattern := range s.Exclude {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			t.refuse("exclude", "%q is not a glob; write one such as \"docs/**\", and close every [ and {", pattern)
		}
	}
	var err error
	if s.Apps, err = appGlobs(s.Apps); err != nil {
		t.refuse("apps", "%v", err)
	}
	t.duration("wait_timeout", given.GivenWaitTimeout, &s.WaitTimeout, 10*time.Millisecond)
	s.Remote.check(t, given.TokenFile, given.TokenEnv)
	for i, name := range s.SignedBy {
		s.SignedBy[i] = t.existing("signed_by", name)
	}
	s.Webhook = t.secret("webhook_secret", given.WebhookFile, given.WebhookEnv)
	s.Helm.check(t)
	s.Helm.Values = nil
	s.addValues(t.dir, given.Helm.Values)
	key, err := s.checkFetched()
	if err != nil {
		t.refuse(key, "%v", err)
	}
	s.Jsonnet.check(t)
	// An empty list and an absent one are the same setting, and must compare and hash as such.
	for _, list := range []*[]string{&s.Exclude, &s.After, &s.Destinations, &s.Aliases, &s.SignedBy, &s.Helm.Values, &s.Helm.APIVersions, &s.Jsonnet.Libs} {
		if len(*list) == 0 {
			*list = nil
		}
	}
	c.Sources = append(c.Sources, s)
}

// check notes where the token is kept, and makes the paths of the files absolute.
func (r *Remote) check(t section, tokenFile, tokenEnv string) {
	r.Token = t.secret("token", tokenFile, tokenEnv)
	t.file("ca_file", &r.CAFile)
	t.file("ssh_key_file", &r.SSHKeyFile)
	t.file("known_hosts_file", &r.KnownHostsFile)
}

func (h *Helm) check(t section) {
	if h.Namespace != "" && validation.IsDNS1123Label(h.Namespace) != nil {
		t.refuse("helm.namespace", "%q can't name a namespace; use up to 63 lower-case letters, digits and dashes", h.Namespace)
	}
	if h.KubeVersion != "" {
		if _, err := version.ParseGeneric(h.KubeVersion); err != nil {
			t.refuse("helm.kube_version", "%q is not a version; write one such as \"1.34.0\"", h.KubeVersion)
		}
	}
}
