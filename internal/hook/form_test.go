package hook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/hook"
)

func TestForms(t *testing.T) {
	const payload = `{"ref": "refs/heads/main", "message": "100% é & a+b"}`
	form := url.Values{"payload": {payload}}.Encode()
	sign := func(text string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	handler := hook.New(&engine{sources: []config.Source{{Name: "prod", Webhook: secretFile(t, secret)}}}, zap.NewNop())
	for _, c := range []struct {
		header, signature, body string
		want                    int
	}{
		{"X-Gitea-Signature", sign(payload), form, 202},
		{"X-Hub-Signature-256", "sha256=" + sign(form), form, 202},
		{"X-Gitea-Signature", sign(payload), payload, 202}, // curl's default content type
		{"X-Gitea-Signature", sign(payload), form + "x", 401},
		{"X-Gitea-Signature", sign(payload), form + "%zz", 401},
		{"X-Gitea-Signature", sign("another"), form, 401},
	} {
		for _, body := range []io.Reader{strings.NewReader(c.body), iotest.OneByteReader(strings.NewReader(c.body))} {
			request, response := httptest.NewRequest(http.MethodPost, "/v1/hooks/prod", body), httptest.NewRecorder()
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			request.Header.Set(c.header, c.signature)
			if handler.ServeHTTP(response, request); response.Code != c.want {
				t.Errorf("%s of %s: got %d, want %d", c.header, c.body, response.Code, c.want)
			}
		}
	}
}
