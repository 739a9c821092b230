//go:build e2e

package hook_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/gittest"
	"syncd/internal/report"
)

func newSSHKey(t *testing.T) (file string, _ ssh.PublicKey) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	key, err := ssh.NewPublicKey(public)
	must(t, err)
	return secretFile(t, string(pem.EncodeToMemory(block))).File, key
}

// testLFS has an LFS file in a private submodule, and reads it over HTTP and over SSH.
func testLFS(t *testing.T, forge gitea) {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: large}}\n"
	pointer, oid := gittest.LFSPointer(manifest)
	signedIn := strings.Replace(forge.url, "://", "://test:"+forge.token+"@", 1)
	app, lib := gittest.New(t), gittest.New(t)
	lib.Write("large.yaml", pointer)
	app.Write(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\n")
	app.Git("add", ".gitmodules")
	app.Git("update-index", "--add", "--cacheinfo", "160000,"+lib.Commit("pointer")+",lib")
	app.Git("commit", "--message", "submodule")
	for name, repo := range map[string]*gittest.Repo{"app": app, "lib": lib} {
		forge.create("/user/repos", fmt.Sprintf(`{"name": %q, "private": true, "default_branch": "main"}`, name))
		repo.Git("push", "--quiet", signedIn+"/test/"+name+".git", "main")
	}
	keyFile, key := newSSHKey(t)
	forge.create("/user/keys", fmt.Sprintf(`{"title": "syncd", "key": %q}`, ssh.MarshalAuthorizedKey(key)))

	overHTTP := report.New(runEngine(t, config.Source{
		Name: "http", URL: forge.url + "/test/app.git", Interval: 200 * time.Millisecond, Remote: config.Remote{Token: secretFile(t, forge.token)},
	}))
	eventually(t, "the missing object refuses the revision", func() bool {
		status := overHTTP.Status().Sources[0]
		return status.State == api.Refused && strings.Contains(status.Errors[0].String(), "the server does not have object")
	})
	upload, err := http.NewRequest(http.MethodPut, fmt.Sprintf("%s/test/lib.git/info/lfs/objects/%s/%d", signedIn, oid, len(manifest)), strings.NewReader(manifest))
	must(t, err)
	response, err := http.DefaultClient.Do(upload)
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Fatalf("uploading: %s", response.Status)
	}
	eventually(t, "it lands once the object is there", func() bool { return overHTTP.Status().Sources[0].Objects == 1 })

	engine := runEngine(t, config.Source{
		Name: "ssh", URL: "ssh://git@" + forge.sshAddress + "/test/app.git", Interval: time.Hour, Remote: config.Remote{SSHKeyFile: keyFile, KnownHostsFile: forge.knownHosts},
	})
	engine.Inputs().Configure(nil, []config.Credential{{URL: forge.url}}) // no login: it only lets the SSH server name a loopback address
	_, err = engine.Sync(t.Context(), api.SyncRequest{})
	must(t, err)
	status := report.New(engine).Status().Sources[0]
	if status.Objects != 1 {
		t.Errorf("over SSH: %s, %v", status.State, status.Errors)
	}
}
