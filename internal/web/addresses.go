package web

import (
	"net/http"
	"net/url"
	"strings"

	"syncd/internal/object"
	"syncd/internal/report"
)

// subjectFields say what a form is about and where it was opened. No one types them, so they may stand in an address.
var subjectFields = strings.Fields("action group kind namespace name source app field override revision from")

// formAddress returns the address that opens the request's form afresh.
func formAddress(r *http.Request) string {
	_ = r.ParseForm() // the form's own handler reports a bad body
	query := url.Values{}
	for _, name := range subjectFields {
		if r.Form.Has(name) {
			query.Set(name, r.Form.Get(name))
		}
	}
	return r.URL.Path + "?" + query.Encode()
}

// addressOf returns an address at which GET gives the page that answers a request, whatever the request's method.
func (s *server) addressOf(r *http.Request) string {
	switch {
	case s.forms[r.URL.Path] != nil:
		return formAddress(r)
	case r.URL.Path == "/signin":
		return withQuery("/signin", url.Values{}, []string{"next", r.FormValue("next")})
	case r.Method == http.MethodPost:
		return referringPage(r)
	}
	return localPath(r.URL.RequestURI())
}

// openedFrom returns the page on which the visitor clicked the link to a form. It is empty if that is not known.
func (s *server) openedFrom(r *http.Request) string {
	from := r.FormValue("from")
	if !r.Form.Has("from") && r.Referer() != "" {
		from = referringPage(r)
	}
	path, _, _ := strings.Cut(from, "?")
	if from != localPath(from) || path == "/signin" || s.forms[path] != nil {
		return ""
	}
	return from
}

// afterRemoval returns where to go once an object is gone: the page that led to its form,
// or if that was the object's own, its owner's page or the list of its kind.
func afterRemoval(from string, gone report.Detail) string {
	address, err := url.Parse(from)
	switch {
	case err == nil && from != "" && (address.Path != "/object" || keyOf(address.Query()) != gone.Key):
		return from
	case gone.Source != "": // it is still declared, so it still has a page
		return link("/object", gone.Key)
	case gone.Family != nil && gone.Family.Key != gone.Key:
		return link("/object", gone.Family.Key)
	}
	return withQuery("/objects", url.Values{}, []string{"kind", gone.Key.Kind})
}

func keyOf(values url.Values) object.Key {
	return object.Key{Group: values.Get("group"), Kind: values.Get("kind"), Namespace: values.Get("namespace"), Name: values.Get("name")}
}

// localPath keeps a redirect on this server. A browser drops a tab from an address, and takes a backslash for a slash.
func localPath(target string) string {
	if !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		return "/"
	}
	return target
}
