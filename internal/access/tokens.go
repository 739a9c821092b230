// Package access holds the tokens that let people in, and the names that they act under.
package access

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"syncd/internal/config"
)

const (
	// TokenFile is the file in the state folder that holds syncd's own token.
	TokenFile = "token"
	// admin is the actor who holds that token.
	admin = "admin"
)

// Tokens is every token that is valid. The first is syncd's own.
type Tokens []config.Token

// Load returns the state folder's token, which it makes if need be, and the named ones.
func Load(settings *config.Config) (Tokens, error) {
	path := filepath.Join(settings.State, TokenFile)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the token: %w", err)
	}
	own := strings.TrimSpace(string(content))
	if own == "" {
		own = rand.Text()
		if err := os.WriteFile(path, []byte(own+"\n"), 0o600); err != nil {
			return nil, fmt.Errorf("writing the token: %w", err)
		}
	}
	return append(Tokens{{Name: admin, Token: own}}, settings.Tokens...), nil
}

// Bearer returns the actor whose token an Authorization header carries.
func (t Tokens) Bearer(header string) (config.Token, bool) {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return config.Token{}, false
	}
	return t.Find(token)
}

// Find returns the actor who holds a token.
func (t Tokens) Find(token string) (config.Token, bool) {
	given := []byte(Derive(strings.TrimSpace(token), "token")) // of one length, which the comparison would reveal
	for _, known := range t {
		if hmac.Equal([]byte(Derive(known.Token, "token")), given) {
			return known, true
		}
	}
	return config.Token{}, false
}

// ReadOnlyRefusal tells the holder of a read-only token why a request was refused.
func ReadOnlyRefusal(name string) string {
	return fmt.Sprintf(`the token %q has access = "read", which allows no writes, no Secrets, no logs, no exec and no port-forward; use another token`, name)
}

// Derive returns a value that proves a token for one purpose, and doesn't reveal it.
func Derive(token, purpose string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil))
}
