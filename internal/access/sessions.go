package access

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"syncd/internal/config"
)

const (
	// SessionLifetime is how long a browser stays signed in.
	SessionLifetime = 30 * 24 * time.Hour
	// sessionsFile is in the state folder, and not in the store, so that restoring a backup revives no session.
	sessionsFile = "sessions"
	// sessionsPerToken bounds the file. One more ends that token's oldest.
	sessionsPerToken = 200
)

// Sessions is the browsers that are signed in. It is safe for concurrent use.
type Sessions struct {
	tokens Tokens
	path   string

	mu   sync.Mutex
	open []session // oldest first
}

// session holds no ID, only a proof of it that is made with its token. So the file
// signs no one in, and a token that is changed or removed takes its sessions along.
type session struct {
	Actor   string    `json:"actor"`
	Proof   string    `json:"proof"`
	Expires time.Time `json:"expires"`
}

func proof(token config.Token, id string) string { return Derive(token.Token, "session "+id) }

// LoadSessions returns the sessions that a state folder keeps. If its file can't be read, there are none.
func LoadSessions(folder string, tokens Tokens) *Sessions {
	s := &Sessions{tokens: tokens, path: filepath.Join(folder, sessionsFile)}
	if content, err := os.ReadFile(s.path); err != nil || json.Unmarshal(content, &s.open) != nil {
		s.open = nil
	}
	return s
}

// Begin starts a session, and returns its ID.
func (s *Sessions) Begin(token config.Token) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, now, count := rand.Text(), time.Now(), 0
	s.open = slices.DeleteFunc(s.open, func(o session) bool { return now.After(o.Expires) })
	for _, o := range s.open {
		if o.Actor == token.Name {
			count++
		}
	}
	if count >= sessionsPerToken {
		oldest := slices.IndexFunc(s.open, func(o session) bool { return o.Actor == token.Name })
		s.open = slices.Delete(s.open, oldest, oldest+1)
	}
	s.open = append(s.open, session{Actor: token.Name, Proof: proof(token, id), Expires: now.Add(SessionLifetime)})
	_ = s.save() // on a full disk the session lasts until a restart
	return id
}

// Find returns the token with which a session was begun.
func (s *Sessions) Find(id string) (config.Token, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token, i := s.find(id)
	return token, i >= 0
}

func (s *Sessions) find(id string) (config.Token, int) {
	for _, token := range s.tokens {
		wanted := proof(token, id)
		if i := slices.IndexFunc(s.open, func(o session) bool { return o.Proof == wanted && time.Now().Before(o.Expires) }); i >= 0 {
			return token, i
		}
	}
	return config.Token{}, -1
}

// End ends a session, if there is one with that ID. After an error it has ended, but a restart would revive it.
func (s *Sessions) End(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, i := s.find(id)
	if i < 0 {
		return nil
	}
	if s.open = slices.Delete(s.open, i, i+1); s.save() == nil {
		return nil
	}
	// A full disk still lets the file go, and a restart then signs everyone out.
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the session has ended, but a restart would revive it; remove the file: %w", err)
	}
	return nil
}

// save needs no rename: a file that is cut short holds no session.
func (s *Sessions) save() error {
	content, err := json.Marshal(s.open)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
