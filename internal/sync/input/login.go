package input

import (
	"cmp"
	"fmt"

	"syncd/internal/app"
	"syncd/internal/config"
)

// This file lets one Ref bring its own login, which a pointer takes from a Secret.

// withLogin returns the fetcher with one more credential, for a Ref's repository alone. Unlike
// one in the configuration it opens no address, and like those it is not sent to a mirror.
func (f *Fetcher) withLogin(ref Ref) *Fetcher {
	prefix, err := parseLocation(ref.address())
	if ref.Login == (app.Login{}) || err != nil { // Route reports a bad URL
		return f
	}
	if prefix.scheme == "oci" {
		prefix.path, _ = splitReference(prefix.path)
	} else if ref.Kind == Chart { // an index may name its archives anywhere on its server
		prefix.path = ""
	}
	login := ref.Login
	return &Fetcher{shared: f.shared, loginSum: keyOf(fmt.Sprintf("%q", login)), login: &credential{prefix, config.Remote{
		Username: login.Username, Token: config.Secret{Value: cmp.Or(login.BearerToken, login.Password)},
		Given: config.GivenLogin{IsBearer: login.BearerToken != "", CA: login.CA, SSHKey: login.SSHKey, KnownHosts: login.KnownHosts},
	}}}
}

// routing returns the rules that say where a URL leads, and with which login.
func (f *Fetcher) routing() *rules {
	r := f.rules.Load()
	if f.login == nil {
		return r
	}
	own := *f.login
	if !own.Token.IsSet() && own.Given.SSHKey == "" { // it only says whom to trust
		given := own.Given
		own.Remote = r.direct(own.prefix).Remote
		own.Given = given
	}
	return &rules{mirrors: r.mirrors, credentials: append([]credential{own}, r.credentials...), addresses: r.addresses, folders: r.folders, sources: r.sources}
}

// keyFor returns the key of something that is fetched. What one login has fetched never stands in for what another may not.
func (f *Fetcher) keyFor(parts ...string) string {
	if f.login != nil {
		parts = append(parts, f.loginSum)
	}
	return keyOf(parts...)
}
