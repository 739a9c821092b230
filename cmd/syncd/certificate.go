package main

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"syncd/internal/client"
	"syncd/internal/config"
)

// certificate is the page's. Its files are read at each handshake, which costs
// less than the handshake does, and sees a renewal however it was put in place.
type certificate struct {
	files config.TLS
	state string
	log   *zap.Logger

	mu      sync.Mutex
	current *tls.Certificate
	digest  [sha256.Size]byte // of the files that current came from
	failure string            // the last one logged
}

// pageTLS returns the TLS settings of the page, or nil for plain HTTP.
func pageTLS(settings *config.Config, log *zap.Logger) (*tls.Config, error) {
	if settings.TLS == (config.TLS{}) {
		return nil, nil
	}
	c := &certificate{files: settings.TLS, state: settings.State, log: log}
	if err := c.load(); err != nil {
		return nil, fmt.Errorf("[tls]: %w", err)
	}
	return &tls.Config{GetCertificate: c.get}, nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); err == nil {
		c.failure = ""
	} else if err.Error() != c.failure {
		c.failure = err.Error()
		c.log.Warn("keeping the last good certificate", zap.Error(err))
	}
	return c.current, nil
}

func (c *certificate) load() error {
	chain, chainErr := os.ReadFile(c.files.CertFile)
	key, keyErr := os.ReadFile(c.files.KeyFile)
	digest := sha256.Sum256(slices.Concat(chain, key))
	if err := errors.Join(chainErr, keyErr); err != nil || digest == c.digest {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("%s and %s are not a pair (%w); give a PEM certificate and its unencrypted PEM key", c.files.CertFile, c.files.KeyFile, err)
	}
	if len(pair.Leaf.DNSNames)+len(pair.Leaf.IPAddresses) == 0 {
		return fmt.Errorf("%s names no host, so no client would accept it; issue it with a subjectAltName", c.files.CertFile)
	}
	if err := client.AnnounceCertificate(c.state, pair.Leaf); err != nil {
		return err
	}
	c.current, c.digest = &pair, digest
	if expires := zap.Time("expires", pair.Leaf.NotAfter); time.Now().After(pair.Leaf.NotAfter) { // no reason not to sync
		c.log.Warn("the page's certificate has expired; renew "+c.files.CertFile, expires)
	} else {
		c.log.Info("loaded the page's certificate", expires)
	}
	return nil
}
