package config

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// read lays a configuration file over c. Its paths are relative to dir.
func (c *Config) read(name string, content []byte, dir string) error {
	root, err := parse(name, content)
	if err != nil {
		return err
	}
	root.checked("listen", &c.Listen, address)
	root.checked("kube_listen", &c.KubeListen, address)
	if root.text("state", &c.State); c.State == "" {
		root.refuse("state", "is empty; name a folder, such as \".syncd\"")
	}
	c.State = absolute(dir, c.State)
	for _, t := range root.tables("source") {
		c.readSource(t, dir)
	}
	for _, t := range root.tables("token") {
		c.readToken(t, dir)
	}
	c.Target.read(root.table("target"), dir)
	c.Drift.read(root.table("drift"))
	c.Images.read(root.table("images"))
	root.table("override").duration("ttl", &c.Override.TTL, time.Second)
	root.table("history").count("limit", &c.History.Limit, 1)
	prune := root.table("prune")
	prune.count("max_objects", &c.Prune.MaxObjects, 0)
	prune.fraction("max_fraction", &c.Prune.MaxFraction)
	return root.finish()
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
	c.Sources = append(c.Sources, s)
}

func (c *Config) readToken(t *table, dir string) {
	var token Token
	var file, variable string
	if t.text("name", &token.Name); token.Name == "" {
		t.refuse("name", "is required: it is who the token's changes are recorded under")
	}
	given := slices.DeleteFunc([]string{t.text("file", &file), t.text("env", &variable), t.text("value", &token.Token)},
		func(key string) bool { return key == "" })
	if len(given) != 1 {
		t.refuse("", "needs exactly one of file, env and value")
		return
	}
	switch given[0] {
	case "file":
		content, err := os.ReadFile(absolute(dir, file))
		if err != nil {
			t.refuse("file", "%v", err)
		}
		token.Token = string(content)
	case "env":
		// The name is not repeated, in case it is the token itself.
		if token.Token = os.Getenv(variable); token.Token == "" {
			t.refuse("env", "the variable is not set in syncd's environment")
		}
	}
	token.Token = strings.TrimSpace(token.Token)
	if token.Token == "" || strings.ContainsFunc(token.Token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		t.refuse(given[0], "a token is one word of ASCII; make one with `openssl rand -hex 32`")
	}
	for _, other := range c.Tokens {
		if other.Name == token.Name {
			t.refuse("name", "two tokens are named %q; give each a name of its own", token.Name)
		} else if other.Token == token.Token {
			t.refuse(given[0], "is the same token as that of %q; give each name its own", other.Name)
		}
	}
	c.Tokens = append(c.Tokens, token)
}

func (d *Drift) read(t *table) {
	if hold, _ := t.get("hold"); hold == "never" {
		d.Hold = Hold{Never: true}
	} else {
		t.duration("hold", &d.Hold.Duration, 0)
	}
	for _, t := range t.tables("ignore") {
		var rule Ignore
		t.text("group", &rule.Group)
		t.text("kind", &rule.Kind)
		t.text("namespace", &rule.Namespace)
		t.text("name", &rule.Name)
		if t.text("field", &rule.Field); rule.Field == "" {
			t.refuse("field", "is required: a path such as \"spec.replicas\"")
		}
		d.Ignore = append(d.Ignore, rule)
	}
}

func (images *Images) read(t *table) {
	t.flag("lookup", &images.Lookup)
	all := t.table("env")
	images.Env = map[string]map[string]string{}
	for _, image := range slices.Sorted(maps.Keys(all.values)) {
		variables := all.table(image)
		images.Env[image] = map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(variables.values)) {
			var value string
			variables.text(name, &value)
			if name == "" || strings.Contains(name, "=") {
				variables.refuse(name, "a variable's name can't be empty or hold \"=\"")
			}
			images.Env[image][name] = value
		}
	}
}
