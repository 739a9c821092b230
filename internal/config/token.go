package config

import (
	"strings"
	"unicode"

	"k8s.io/utils/ptr"
)

type tokenSection struct {
	Name   string  `toml:"name"`
	Access *string `toml:"access"`
	File   *string `toml:"file"`
	Env    *string `toml:"env"`
	Value  *string `toml:"value"`
}

func (c *Config) addToken(t section, given tokenSection) {
	if given.Name == "" {
		t.refuse("name", "is required: it is who the token's changes are recorded under")
	}
	access := ptr.Deref(given.Access, "write")
	choice(t, "access", "level of access", access, "read", "write")
	token := Token{Name: given.Name, ReadOnly: access == "read"}
	var key string
	var kept Secret
	switch file, env, value := given.File != nil, given.Env != nil, given.Value != nil; {
	case file && !env && !value:
		key, kept.File = "file", absolute(t.dir, *given.File)
	case env && !file && !value:
		key, kept.Env = "env", *given.Env
	case value && !file && !env:
		key, token.Token = "value", strings.TrimSpace(*given.Value)
	default:
		t.refuse("", "needs exactly one of file, env and value")
		return
	}
	if t.offline {
		return
	}
	if kept.IsSet() {
		var err error
		if token.Token, err = kept.Read(); err != nil {
			t.refuse(key, "%v", err)
		}
	}
	if token.Token == "" || strings.ContainsFunc(token.Token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		t.refuse(key, "a token is one word of ASCII; make one with `openssl rand -hex 32`")
	}
	for _, other := range c.Tokens {
		if other.Name == token.Name {
			t.refuse("name", "two tokens are named %q; give each a name of its own", token.Name)
		} else if other.Token == token.Token {
			t.refuse(key, "is the same token as that of %q; give each name its own", other.Name)
		}
	}
	c.Tokens = append(c.Tokens, token)
}
