package hook_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"syncd/internal/config"
	"syncd/internal/hook"
)

// The example in GitHub's documentation.
const (
	secret = "It's a Secret to Everybody"
	body   = "Hello, World!"
	digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
)

type headers = map[string]string

type engine struct {
	sources []config.Source
	nudged  []string
}

func (e *engine) Sources() []config.Source { return e.sources }
func (e *engine) Nudge(source string)      { e.nudged = append(e.nudged, source) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func secretFile(t *testing.T, content string) config.Secret {
	file := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(file, []byte(content+"\n"), 0o600))
	return config.Secret{File: file}
}

func deliver(handler http.Handler, source, body string, h headers) int {
	request, response := httptest.NewRequest(http.MethodPost, "/v1/hooks/"+source, strings.NewReader(body)), httptest.NewRecorder()
	for name, value := range h {
		request.Header.Set(name, value)
	}
	handler.ServeHTTP(response, request)
	return response.Code
}

func TestDeliveries(t *testing.T) {
	sources := []config.Source{{Name: "prod", Webhook: secretFile(t, secret)}, {Name: "none"}, {Name: "emptied", Webhook: secretFile(t, "")}}
	github := headers{"X-Hub-Signature-256": "sha256=" + digest, "X-GitHub-Event": "push"}
	// An empty body's HMAC under an empty key.
	keyless := headers{"X-Gitea-Signature": "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"}
	for name, c := range map[string]struct {
		source, body string
		headers      headers
		want         int
	}{
		"GitHub":         {"prod", body, github, 202},
		"Gitea":          {"prod", body, headers{"X-Gitea-Signature": digest}, 202},
		"GitLab":         {"prod", body, headers{"X-Gitlab-Token": secret}, 202},
		"GitLab, both":   {"prod", body, headers{"X-Gitlab-Token": secret, "Webhook-Signature": "v1,AAAA"}, 202},
		"ping":           {"prod", body, headers{"X-Hub-Signature-256": "sha256=" + digest, "X-GitHub-Event": "ping"}, 200},
		"unsigned ping":  {"prod", body, headers{"X-GitHub-Event": "ping"}, 401},
		"altered body":   {"prod", body + " ", github, 401},
		"cut signature":  {"prod", body, headers{"X-Gitea-Signature": digest[:32]}, 401},
		"wrong token":    {"prod", body, headers{"X-Gitlab-Token": secret + "!"}, 401},
		"unknown source": {"other", "", keyless, 401},
		"no secret":      {"none", "", keyless, 401},
		"empty secret":   {"emptied", "", keyless, 401},
		"too large":      {"prod", strings.Repeat(" ", 25<<20+1), headers{"X-Gitlab-Token": secret}, 413},
	} {
		e := &engine{sources: sources}
		if got := deliver(hook.New(e, zap.NewNop()), c.source, c.body, c.headers); got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
		var want []string
		if c.want == http.StatusAccepted {
			want = []string{c.source}
		}
		if !slices.Equal(e.nudged, want) {
			t.Errorf("%s: nudged %v, want %v", name, e.nudged, want)
		}
	}
}

// The values are the Standard Webhooks reference example.
func TestSigningToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := hook.New(&engine{sources: []config.Source{{Name: "prod", Webhook: secretFile(t, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")}}}, zap.NewNop())
		want := func(status int, body string) {
			t.Helper()
			if got := deliver(handler, "prod", body, headers{
				"Webhook-Id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "Webhook-Timestamp": "1614265330",
				"Webhook-Signature": "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
			}); got != status {
				t.Errorf("status %d, want %d", got, status)
			}
		}
		const signed = `{"test": 2432232314}`
		want(401, signed)
		time.Sleep(time.Until(time.Unix(1614265330, 0)))
		want(202, signed)
		want(401, "{}")
		time.Sleep(6 * time.Minute)
		want(401, signed)
	})
}

func TestRotatedSecret(t *testing.T) {
	file := secretFile(t, "old")
	core, logged := observer.New(zap.WarnLevel)
	handler := hook.New(&engine{sources: []config.Source{{Name: "prod", Webhook: file}}}, zap.New(core))
	for range 100 {
		if got := deliver(handler, "prod", body, headers{"X-Gitlab-Token": "new"}); got != http.StatusUnauthorized {
			t.Fatalf("status %d before the rotation", got)
		}
	}
	if n := logged.Len(); n == 0 || n > 10 {
		t.Errorf("100 refusals logged %d lines", n)
	}
	must(t, os.WriteFile(file.File, []byte("new"), 0o600))
	if got := deliver(handler, "prod", body, headers{"X-Gitlab-Token": "new"}); got != http.StatusAccepted {
		t.Errorf("status %d after the rotation", got)
	}
}
