package web

import (
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
)

// functions are what templates may call.
var functions = template.FuncMap{
	"short":             api.Short,
	"count":             reconcile.Count,
	"ago":               func(t time.Time) string { return roughly(time.Since(t)) + " ago" },
	"until":             func(t time.Time) string { return "in " + roughly(time.Until(t)) },
	"stamp":             func(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") },
	"exactly":           func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
	"firstLine":         func(message string) string { line, _, _ := strings.Cut(message, "\n"); return line },
	"lines":             func(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") },
	"starts":            strings.HasPrefix,
	"subjectFields":     func() []string { return subjectFields },
	"link":              link,
	"appLink":           appLink,
	"firstNotices":      first[api.Notice],
	"distinct":          api.Distinct,
	"firstNames":        first[string],
	"minus":             func(a, b int) int { return a - b },
	"value":             value,
	"firstChanges":      func(changes []api.ObjectChange) []api.ObjectChange { return first(changes, longestList) },
	"firstUnhealthy":    func(unhealthy []api.Health) []api.Health { return first(unhealthy, overviewRows) },
	"laterUnhealthy":    func(unhealthy []api.Health) []api.Health { return unhealthy[min(len(unhealthy), overviewRows):] },
	"firstConsequences": func(consequences []api.Consequence) []api.Consequence { return first(consequences, pageSize) },
	"withoutOverrides": func(consequences []api.Consequence) []api.Consequence {
		return slices.DeleteFunc(slices.Clone(consequences), func(c api.Consequence) bool { return c.Override != nil })
	},
}

const (
	longestList  = 500  // objects of one change that a page shows
	longestValue = 2000 // bytes of one field that a page shows
)

// link returns the address of a page about an object, with more parameters in pairs.
func link(path string, key object.Key, more ...string) string {
	query := url.Values{"group": {key.Group}} // the empty group is one too
	return withQuery(path, query, append([]string{"kind", key.Kind, "namespace", key.Namespace, "name", key.Name}, more...))
}

// appLink is link for a page about an app, or with no app's name about a source.
func appLink(path, source, app string, more ...string) string {
	return withQuery(path, url.Values{}, append([]string{"source", source, "app", app}, more...))
}

func withQuery(path string, query url.Values, pairs []string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return path + "?" + query.Encode()
}

// value writes a field's value as it would stand in a manifest.
func value(data json.RawMessage) string {
	text, _ := yaml.JSONToYAML(data) // it was stored as JSON
	if len(text) > longestValue {
		return strings.ToValidUTF8(string(text[:longestValue]), "") + "…"
	}
	return strings.TrimSuffix(string(text), "\n")
}

func roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", max(0, int(d.Seconds())))
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", int(d.Round(time.Minute).Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", int(d.Round(time.Hour).Hours()))
	}
	return fmt.Sprintf("%d days", int(d.Hours()/24))
}
