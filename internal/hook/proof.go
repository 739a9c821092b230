package hook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxSkew is how far a signed timestamp may be from this machine's clock.
const maxSkew = 5 * time.Minute

var errMismatch = errors.New("the delivery does not match the source's webhook secret; give the git server the same secret")

// proof is how a delivery shows that its sender knows the secret. The body is written to it before the check.
type proof struct {
	io.Writer
	check func() error
}

// proofIn picks the proof by the headers that a delivery carries.
func proofIn(header http.Header, secret string) proof {
	if signature := header.Get("X-Gitea-Signature"); signature != "" {
		return signedPayload(signature, secret)
	}
	if signature := header.Get("X-Hub-Signature-256"); signature != "" {
		return signedBody(signature, "sha256=", secret)
	}
	// GitLab may send both of its proofs, each with a secret of its own.
	if key, ok := signingKey(secret); ok && header.Get("Webhook-Signature") != "" {
		return signedDelivery(header, key)
	}
	if token := header.Get("X-Gitlab-Token"); token != "" {
		return plainToken(token, secret)
	}
	return proof{io.Discard, func() error {
		if header.Get("Webhook-Signature") != "" {
			return errors.New("the delivery is signed with a signing token, but the source's webhook secret is not one; copy it whole, with its whsec_")
		}
		return errors.New("the delivery has no signature or token; set the webhook's secret on the git server")
	}}
}

// signedBody is GitHub's proof: the body's HMAC-SHA256 in hex, after a prefix.
func signedBody(signature, prefix, secret string) proof {
	mac := hmac.New(sha256.New, []byte(secret))
	return proof{mac, func() error { return same(signature, prefix+hex.EncodeToString(mac.Sum(nil))) }}
}

// signedPayload is Gitea's proof. It covers the JSON, which is the body, or else the one field of a form.
func signedPayload(signature, secret string) proof {
	body, field := signedBody(signature, "", secret), signedBody(signature, "", secret)
	return proof{io.MultiWriter(body, &payloadWriter{to: field}), func() error {
		if body.check() == nil {
			return nil
		}
		return field.check()
	}}
}

// plainToken is the proof of GitLab's secret token: the secret itself.
func plainToken(token, secret string) proof {
	return proof{io.Discard, func() error { return same(token, secret) }}
}

// signedDelivery is the proof of GitLab's signing token, which follows the Standard Webhooks specification.
func signedDelivery(header http.Header, key []byte) proof {
	mac, timestamp := hmac.New(sha256.New, key), header.Get("Webhook-Timestamp")
	fmt.Fprintf(mac, "%s.%s.", header.Get("Webhook-Id"), timestamp)
	return proof{mac, func() error {
		seconds, err := strconv.ParseInt(timestamp, 10, 64)
		if err != nil || time.Since(time.Unix(seconds, 0)).Abs() > maxSkew {
			return fmt.Errorf("the delivery's timestamp is not within %s of now; check both clocks", maxSkew)
		}
		want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
		for signature := range strings.FieldsSeq(header.Get("Webhook-Signature")) {
			if same(signature, want) == nil {
				return nil
			}
		}
		return errMismatch
	}}
}

func signingKey(secret string) ([]byte, bool) {
	encoded, ok := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	return key, ok && err == nil && len(key) > 0
}

// same compares hashes, so that the time taken gives away neither content nor length.
func same(given, want string) error {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	if !hmac.Equal(a[:], b[:]) {
		return errMismatch
	}
	return nil
}
