package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// awaitFile is "awaitfile FILE REGEXP": it waits until the file matches.
func awaitFile(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[1])
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		content, err := os.ReadFile(ts.MkAbs(args[0]))
		if pattern.Match(content) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match in: %s %v", content, err)
		}
	}
}

// receive is "receive NAME": it serves a webhook at $NAME that turns its first
// request away, and writes each later one as a line of the file NAME.
func receive(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	var tried atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err != nil || !tried.Swap(true) {
			w.WriteHeader(http.StatusTooManyRequests)
		} else {
			fmt.Fprintf(file, "%s\n", body)
		}
	}))
	ts.Defer(func() { server.Close(); file.Close() })
	ts.Setenv(args[0], server.URL+"/the-secret-path")
}

// hang is "hang NAME": it sets $NAME to the URL of a server that never answers.
func hang(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { listener.Close() })
	ts.Setenv(args[0], "http://"+listener.Addr().String())
}

// certify is "certify NAME [HOST...]": it writes NAME.crt and NAME.key, from an authority that nobody trusts.
func certify(ts *testscript.TestScript, _ bool, args []string) {
	_, authority, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	leaf := &x509.Certificate{DNSNames: args[1:], NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, &x509.Certificate{Subject: pkix.Name{CommonName: "test"}}, public, authority)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
