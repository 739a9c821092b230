package web

import (
	"bytes"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"

	"syncd/internal/api"
	"syncd/internal/config"
)

// page is one page to render.
type page struct {
	Template string
	Title    string
	Code     int // 200 if zero
	Data     any
	// Instead of a page, the answer may be a redirect, or Data as a file of this name.
	Redirect, Download string
	// Paging is where a list stands, and Cursor the parameter that asks for another page of it.
	Paging *api.Paging
	Cursor string

	Visitor visitor
	URL     *url.URL
	Address string // at which GET gives this page, though it may answer a POST
	Body    template.HTML
	HasApps bool // some source is a tree of apps
}

// parseTemplates gives templates the mode as functions, because a nested one sees only its own data.
func parseTemplates(observe, readOnly bool) *template.Template {
	mode := template.FuncMap{"observing": func() bool { return observe }, "mayChange": func() bool { return !observe && !readOnly }}
	return template.Must(template.New("").Funcs(functions).Funcs(mode).ParseFS(files, "templates/*.html"))
}

func (s *server) page(handle func(*http.Request) (*page, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.mayRead(r, s.visitor(r)) {
			s.render(w, r, s.signInFirst(r))
			return
		}
		p, err := handle(r)
		if err != nil {
			p = errorPage(err)
		}
		s.render(w, r, p)
	})
}

func (s *server) render(w http.ResponseWriter, r *http.Request, p *page) {
	if p.Redirect != "" {
		http.Redirect(w, r, p.Redirect, http.StatusSeeOther)
		return
	}
	if p.Download != "" {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Disposition", "attachment; filename="+p.Download)
		fmt.Fprint(w, p.Data)
		return
	}
	p.Visitor, p.URL, p.Address = s.visitor(r), r.URL, s.addressOf(r)
	p.HasApps = slices.ContainsFunc(s.Engine.Sources(), func(source config.Source) bool { return s.Engine.HasApps(source.Name) })
	var body, whole bytes.Buffer
	templates := s.templates
	if p.Visitor.ReadOnly {
		templates = s.readOnlyTemplates
	}
	err := templates.ExecuteTemplate(&body, p.Template+".html", p)
	if err == nil {
		p.Body = template.HTML(body.String()) // the template engine has just escaped it
		err = templates.ExecuteTemplate(&whole, "layout.html", p)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(max(p.Code, http.StatusOK))
	_, _ = whole.WriteTo(w) // the client may have gone
}

// With returns the page's own address with one parameter changed.
func (p *page) With(name, value string) string {
	query := p.URL.Query()
	query.Set(name, value)
	return p.URL.Path + "?" + query.Encode()
}
