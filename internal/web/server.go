// Package web serves the status page and the JSON API. Handlers parse, call one
// function of the engine, and render.
package web

import (
	"embed"
	"net/http"

	"syncd/internal/access"
	"syncd/internal/image"
	"syncd/internal/sync"
)

// MaxBody is the size limit of a request's body.
const MaxBody = 3 << 20

//go:embed templates static
var files embed.FS

// Options is what the server needs.
type Options struct {
	Engine *sync.Engine
	Images *image.Resolver
	Tokens access.Tokens
	// Loopback says that the listener can be reached from this machine only.
	Loopback bool
}

type server struct{ Options }

// New returns the handler of every route.
func New(options Options) http.Handler {
	s := &server{options}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.Handle("GET /static/", http.FileServerFS(files))
	mux.HandleFunc("GET /signin", s.signInForm)
	mux.HandleFunc("POST /signin", s.signIn)
	mux.HandleFunc("POST /signout", s.signOut)

	mux.Handle("GET /v1/status", s.api(s.status))
	mux.Handle("POST /v1/sync", s.api(s.sync))
	mux.Handle("GET /v1/objects", s.api(s.objects))
	mux.Handle("GET /v1/env/{namespace}/{pod}", s.api(s.env))

	mux.Handle("GET /{$}", s.page(s.overview))
	mux.Handle("GET /workloads", s.page(s.workloads))
	mux.Handle("GET /env/{namespace}/{pod}", s.page(s.podEnv))

	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(hardened(mux), MaxBody))
}

func hardened(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
