// Package web serves the status page and the JSON API. Handlers parse, call one
// function, and render.
package web

import (
	"embed"
	"html/template"
	"net/http"

	"syncd/internal/access"
	"syncd/internal/image"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/report"
	"syncd/internal/sync"
)

// MaxBody is the size limit of a request's body.
const MaxBody = object.MaxSize

//go:embed templates static
var files embed.FS

// Options is what the server needs.
type Options struct {
	Engine    *sync.Engine
	Reporter  *report.Reporter
	Overrides *override.Service
	// Backup copies the store to a new file in the state folder, and returns its name.
	Backup func() (string, error)
	Images *image.Resolver
	Tokens access.Tokens
	// Metrics, if set, is served at /metrics to whoever may read.
	Metrics http.Handler
	// Loopback says that the listener can be reached from this machine only.
	Loopback bool
}

type server struct {
	Options
	sessions *access.Sessions
	// forms has the pages that show a change before they make it, by path.
	forms map[string]http.Handler
	// readOnlyTemplates offer no changes.
	templates, readOnlyTemplates *template.Template
}

// New returns the handler of every route.
func New(options Options) http.Handler {
	observe := options.Reporter.Status().Observe
	s := &server{
		Options: options, sessions: access.LoadSessions(options.Engine.Config().State, options.Tokens),
		templates: parseTemplates(observe, false), readOnlyTemplates: parseTemplates(observe, true),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.Handle("GET /readyz", s.readiness())
	if s.Metrics != nil {
		mux.Handle("GET /metrics", s.forReaders(s.Metrics))
	}
	mux.Handle("GET /static/", http.FileServerFS(files))
	mux.HandleFunc("GET /signin", s.signInForm)
	mux.HandleFunc("POST /signin", s.signIn)
	mux.HandleFunc("POST /signout", s.signOut)

	mux.Handle("GET /v1/status", s.api(s.status))
	mux.Handle("GET /v1/apps", s.api(s.apps))
	mux.Handle("POST /v1/sync", s.api(s.sync))
	mux.Handle("GET /v1/objects", s.api(s.objects))
	mux.Handle("GET /v1/env/{namespace}/{pod}", s.api(s.env))
	mux.Handle("GET /v1/drift", s.api(s.drift))
	mux.Handle("GET /v1/unmanaged", s.api(s.unmanaged))
	mux.Handle("GET /v1/patch", s.api(s.export))
	mux.Handle("GET /v1/overrides", s.api(s.overrides))
	mux.Handle("POST /v1/overrides", s.api(s.override))
	mux.Handle("PATCH /v1/overrides/{id}", s.api(s.extend))
	mux.Handle("DELETE /v1/overrides/{id}", s.api(s.endOverride))
	mux.Handle("POST /v1/revert", s.api(s.revert))
	mux.Handle("POST /v1/pause", s.api(s.pause))
	mux.Handle("DELETE /v1/pause", s.api(s.resume))
	mux.Handle("POST /v1/rollback", s.api(s.rollback))
	mux.Handle("DELETE /v1/rollback", s.api(s.release))
	mux.Handle("POST /v1/backup", s.api(s.backup))
	mux.Handle("GET /v1/history", s.api(s.history))
	mux.Handle("GET /v1/history/{id}", s.api(s.historyEntry))

	mux.Handle("GET /{$}", s.page(s.overview))
	mux.Handle("GET /apps", s.page(s.appList))
	mux.Handle("GET /app", s.page(s.app))
	mux.Handle("GET /workloads", s.page(s.workloads))
	mux.Handle("GET /drift", s.page(s.driftReport))
	mux.Handle("GET /patch", s.page(s.patch))
	mux.Handle("GET /objects", s.page(s.objectList))
	mux.Handle("GET /object", s.page(s.object))
	mux.Handle("GET /history", s.page(s.historyList))
	mux.Handle("GET /history/{id}", s.page(s.historyEntryPage))
	mux.Handle("GET /activity", s.page(s.activity))

	s.forms = map[string]http.Handler{}
	for path, handle := range map[string]formHandler{
		"/change": s.editForm, "/revert": s.revertForm, "/rollback": s.rollbackForm,
		"/release": s.releaseForm, "/pause": s.pauseForm, "/extend": s.extendForm,
	} {
		s.forms[path] = s.form(s.ofKnownSubject(handle))
		mux.Handle("GET "+path, s.forms[path])
		mux.Handle("POST "+path, s.forms[path])
	}
	mux.Handle("POST /sync", s.button(s.syncNow))
	mux.Handle("POST /resume", s.button(s.resumeNow))

	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(withSecurityHeaders(s.orNotFound(mux)), MaxBody))
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
