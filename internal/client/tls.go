package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// certificateFile is the file in the state folder that holds the certificate which the page serves.
const certificateFile = "page.crt"

// AnnounceCertificate tells the commands which certificate to expect. Call it before serving that certificate.
func AnnounceCertificate(state string, leaf *x509.Certificate) error {
	return replaceFile(filepath.Join(state, certificateFile), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}))
}

// dialAnnounced connects to the daemon of a state folder. Its certificate is seldom
// made out to 127.0.0.1, so that one certificate is trusted, under a name that it has.
func dialAnnounced(state string) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		for try := 1; ; try++ {
			trust, err := trustOnly(filepath.Join(state, certificateFile))
			if err != nil {
				return nil, fmt.Errorf("reading the daemon's certificate: %w", err)
			}
			conn, err := (&tls.Dialer{Config: trust}).DialContext(ctx, network, address)
			// The first handshake may be the one at which the daemon found a renewal.
			if try == 2 || !errors.As(err, new(*tls.CertificateVerificationError)) {
				return conn, err
			}
		}
	}
}

func trustOnly(file string) (*tls.Config, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(content)
	if block == nil {
		return nil, fmt.Errorf("%s is not PEM; restart the daemon to write it again", file)
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(leaf)
	if len(leaf.DNSNames) > 0 {
		trust.ServerName = strings.Replace(leaf.DNSNames[0], "*", "syncd", 1)
	} else if len(leaf.IPAddresses) > 0 {
		trust.ServerName = leaf.IPAddresses[0].String()
	}
	return trust, nil
}
