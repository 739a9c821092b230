package kubeapi

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files in the state folder.
const (
	KubeconfigFile  = "kubeconfig"
	certificateFile = "kube.pem"
)

// serverName is what the certificate is for. The kubeconfig asks for it, so the
// same certificate serves at any address.
const serverName = "localhost"

// Credentials returns the listener's TLS settings, and writes a kubeconfig for its address.
func Credentials(folder, address, token string) (*tls.Config, error) {
	certificate, err := loadCertificate(filepath.Join(folder, certificateFile))
	if err != nil {
		return nil, fmt.Errorf("making the Kubernetes API's certificate: %w", err)
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate.Certificate[0]})
	const name = "syncd"
	kubeconfig := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, TLSServerName: serverName, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	if err := clientcmd.WriteToFile(kubeconfig, filepath.Join(folder, KubeconfigFile)); err != nil {
		return nil, fmt.Errorf("writing the kubeconfig: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}, nil
}

// loadCertificate keeps the certificate from one start to the next, so that
// copies of the kubeconfig stay good. One that is unusable or near its end is made anew.
func loadCertificate(path string) (tls.Certificate, error) {
	const year = 365 * 24 * time.Hour
	if kept, err := tls.LoadX509KeyPair(path, path); err == nil && time.Until(kept.Leaf.NotAfter) > year {
		return kept, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "syncd"}, DNSNames: []string{serverName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(10 * year), IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return tls.Certificate{}, err
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}), private...)
	if err := os.WriteFile(path, both, 0o600); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(both, both)
}
