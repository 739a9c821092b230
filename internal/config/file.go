package config

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// read lays a configuration file over c. Its paths are relative to dir. Sources that are replaced need no credentials.
func (c *Config) read(root *table, dir string, replacesSources bool) error {
	root.checked("listen", &c.Listen, address)
	root.checked("kube_listen", &c.KubeListen, address)
	c.readState(root, dir)
	offline := root.offline
	root.offline = offline || replacesSources
	sources := root.tables("source")
	for _, t := range sources {
		c.readSource(t, dir)
	}
	for i, t := range sources {
		if err := checkAfter(c.Sources, i); err != nil {
			t.refuse("after", "%v", err)
		}
	}
	root.offline = offline
	for _, t := range root.tables("token") {
		c.readToken(t, dir)
	}
	for _, t := range root.tables("notify") {
		c.readNotify(t, dir)
	}
	c.TLS.read(root.table("tls"), dir)
	c.Target.read(root.table("target"), dir)
	c.Podman.read(root.table("podman"))
	c.Drift.read(root.table("drift"))
	c.Images.read(root.table("images"))
	root.table("override").duration("ttl", &c.Override.TTL, time.Second)
	root.table("history").count("limit", &c.History.Limit, 1)
	prune := root.table("prune")
	prune.count("max_objects", &c.Prune.MaxObjects, 0)
	prune.fraction("max_fraction", &c.Prune.MaxFraction)
	return root.finish()
}

func (c *Config) readToken(t *table, dir string) {
	var token Token
	var file, variable string
	if t.text("name", &token.Name); token.Name == "" {
		t.refuse("name", "is required: it is who the token's changes are recorded under")
	}
	access := "write"
	choice(t, "access", "level of access", &access, "read", "write")
	token.ReadOnly = access == "read"
	given := slices.DeleteFunc([]string{t.text("file", &file), t.text("env", &variable), t.text("value", &token.Token)},
		func(key string) bool { return key == "" })
	if len(given) != 1 {
		t.refuse("", "needs exactly one of file, env and value")
		return
	}
	if t.offline {
		return
	}
	if kept := (Secret{Env: variable}); given[0] != "value" {
		if given[0] == "file" {
			kept.File = absolute(dir, file)
		}
		var err error
		if token.Token, err = kept.Read(); err != nil {
			t.refuse(given[0], "%v", err)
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
