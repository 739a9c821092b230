package gittest

import (
	"encoding/pem"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
)

// Server serves a bare copy of a repository through git http-backend on loopback.
type Server struct {
	URL    string // http://127.0.0.1:PORT/repo.git
	Dir    string // the bare repository
	CAFile string // empty without TLS

	repo    *Repo
	backend http.Handler
	down    atomic.Bool
	login   atomic.Pointer[[2]string]
	fetches atomic.Int64
}

// Serve starts a server that holds what the repository has committed so far.
func (r *Repo) Serve() *Server {
	r.t.Helper()
	return r.serve(httptest.NewServer)
}

// ServeTLS is Serve over HTTPS, with a certificate that only CAFile vouches for.
func (r *Repo) ServeTLS() *Server {
	r.t.Helper()
	return r.serve(httptest.NewTLSServer)
}

func (r *Repo) serve(start func(http.Handler) *httptest.Server) *Server {
	r.t.Helper()
	git, err := exec.LookPath("git")
	r.check(err)
	root := r.t.TempDir()
	s := &Server{Dir: filepath.Join(root, "repo.git"), repo: r, backend: &cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Env:  append(environment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1"),
	}}
	r.Git("init", "--quiet", "--bare", "--initial-branch=main", s.Dir)
	if r.Git("for-each-ref") != "" {
		s.Push()
	}
	server := start(s)
	r.t.Cleanup(server.Close)
	s.URL = server.URL + "/repo.git"
	if certificate := server.Certificate(); certificate != nil {
		s.CAFile = filepath.Join(root, "ca.pem")
		r.check(os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), 0o644))
	}
	return s
}

// Push makes the server's branches and tags equal to the repository's, by force.
func (s *Server) Push() {
	s.repo.t.Helper()
	s.repo.Git("push", "--quiet", "--mirror", s.Dir)
}

// SetDown makes the server answer 503, or work again.
func (s *Server) SetDown(down bool) { s.down.Store(down) }

// RequireLogin makes the server demand these basic credentials.
func (s *Server) RequireLogin(user, password string) { s.login.Store(&[2]string{user, password}) }

// Fetches counts the requests for a pack, as opposed to listings of refs.
func (s *Server) Fetches() int { return int(s.fetches.Load()) }

// ServeHTTP answers git's smart HTTP protocol.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	switch login := s.login.Load(); {
	case s.down.Load():
		http.Error(w, "down", http.StatusServiceUnavailable)
	case login != nil && *login != [2]string{user, password}:
		http.Error(w, "wrong credentials", http.StatusUnauthorized)
	default:
		if r.Method == http.MethodPost {
			s.fetches.Add(1)
		}
		s.backend.ServeHTTP(w, r)
	}
}
