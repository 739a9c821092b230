package source

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	"syncd/internal/config"
	"syncd/internal/gittest"
)

func TestLoginAfterARedirect(t *testing.T) {
	t.Parallel()
	lib := gittest.New(t)
	pointer, _ := gittest.LFSPointer("large")
	lib.Write("a.yaml", pointer)
	commit := lib.Commit("pointer")
	libServer := lib.Serve()

	for _, c := range []struct {
		name, movedTo, want string
		submodule, ownLogin bool
	}{
		{name: "a submodule leaves the prefix", submodule: true, movedTo: "public"},
		{name: "a submodule stays under it", submodule: true, movedTo: "ops/new", want: "ops"},
		{name: "a submodule comes under another", submodule: true, movedTo: "dev", want: "dev"},
		{name: "a source leaves the prefix", movedTo: "public"},
		{name: "a source with its own login is renamed", ownLogin: true, movedTo: "public", want: "own"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var arrived sync.Map // by the last name of the path
			root := strings.TrimSuffix(serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
				_, token, _ := r.BasicAuth()
				rest, moved := strings.CutPrefix(r.URL.Path, "/"+c.movedTo+"/")
				switch {
				case !moved && token == "":
					w.WriteHeader(http.StatusUnauthorized)
				case strings.HasSuffix(r.URL.Path, "/objects/batch"): // it hands the login back, as some servers do
					fmt.Fprintf(w, `{"objects": [{"actions": {"download": {"href": "http://%s/ops/blob", "header": {"Authorization": %q}}}}]}`, r.Host, r.Header.Get("Authorization"))
				case !moved:
					http.Redirect(w, r, strings.Replace(r.URL.RequestURI(), "/ops/", "/"+c.movedTo+"/", 1), http.StatusFound)
				case rest == "blob":
					arrived.Store(rest, token)
					fmt.Fprint(w, "large")
				default:
					arrived.Store(path.Base(rest), token)
					r.URL.Path = "/" + rest
					libServer.ServeHTTP(w, r)
				}
			}), "/repo.git")
			o, want := Options{URL: root + "/ops/repo.git"}, files{"a.yaml": "large"}
			if c.submodule {
				app := gittest.New(t)
				recordSubmodule(app, "lib", o.URL, commit)
				o, want = Options{URL: app.Dir, Ref: "main"}, files{"lib/a.yaml": "large"}
			}
			if c.ownLogin {
				o.Remote.Token = tokenFile(t, "own")
			}
			o.Fetcher = fetcherFor(t, config.Config{
				Sources: []config.Source{{URL: o.URL, Remote: o.Remote}},
				Credentials: []config.Credential{
					{URL: root + "/ops/", Remote: config.Remote{Token: tokenFile(t, "ops")}},
					{URL: root + "/dev/", Remote: config.Remote{Token: tokenFile(t, "dev")}},
				},
			})
			wantFiles(t, look(t, open(t, o)), want)
			for _, request := range []string{"refs", "git-upload-pack", "blob"} {
				token, _ := arrived.Load(request)
				if token != c.want {
					t.Errorf("%s came with the token %v, want %q", request, token, c.want)
				}
			}
		})
	}
}
