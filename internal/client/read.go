package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"syncd/internal/api"
)

type page[T any] struct {
	Items    []T
	Continue string
}

// Status returns how the sources and the Pods stand.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return call[api.Status](ctx, c, http.MethodGet, "/v1/status", nil)
}

// AppFilter selects apps. An empty part matches anything.
type AppFilter struct {
	Source, Name, Parent, Search, State string
	Attention                           bool
}

// Apps returns all the apps that match.
func (c *Client) Apps(ctx context.Context, f AppFilter) ([]api.AppStatus, error) {
	return allPages[api.AppStatus](ctx, c, "/v1/apps", "source", f.Source, "name", f.Name, "parent", f.Parent, "q", f.Search, "state", f.State, "attention", strconv.FormatBool(f.Attention))
}

// Drift returns the selected drift.
func (c *Client) Drift(ctx context.Context, s api.Selection) ([]api.Drift, error) {
	answer, err := call[page[api.Drift]](ctx, c, http.MethodGet, selected("/v1/drift", s), nil)
	return answer.Items, err
}

// Export returns the patch that makes a source declare the selected drift.
func (c *Client) Export(ctx context.Context, s api.Selection) (api.Export, error) {
	return call[api.Export](ctx, c, http.MethodGet, selected("/v1/patch", s), nil)
}

func selected(path string, s api.Selection) string {
	return withQuery(path, "source", s.Source, "app", s.App, "kind", s.Kind, "namespace", s.Namespace, "name", s.Name, "field", s.Field, "override", s.Override)
}

// Unmanaged returns the objects of a kind, namespace and name that were made by hand.
func (c *Client) Unmanaged(ctx context.Context, s api.Selection) ([]api.Listed, error) {
	return allObjects[api.Listed](ctx, c, "/v1/unmanaged", s)
}

// allObjects is allPages for a route that selects by kind, namespace and name.
func allObjects[T any](ctx context.Context, c *Client, path string, s api.Selection) ([]T, error) {
	return allPages[T](ctx, c, path, "kind", s.Kind, "namespace", s.Namespace, "name", s.Name)
}

func allPages[T any](ctx context.Context, c *Client, path string, query ...string) ([]T, error) {
	items, next := []T{}, ""
	for {
		answer, err := call[page[T]](ctx, c, http.MethodGet, withQuery(path, append([]string{"continue", next}, query...)...), nil)
		items, next = append(items, answer.Items...), answer.Continue
		if err != nil || next == "" {
			return items, err
		}
	}
}

// Overrides returns the overrides in force, the first to end first.
func (c *Client) Overrides(ctx context.Context) ([]api.OverrideStatus, error) {
	answer, err := call[page[api.OverrideStatus]](ctx, c, http.MethodGet, "/v1/overrides", nil)
	return answer.Items, err
}

// Env returns the env of each container of a Pod.
func (c *Client) Env(ctx context.Context, namespace, pod string) ([]api.ContainerEnv, error) {
	answer, err := call[struct{ Containers []api.ContainerEnv }](ctx, c, http.MethodGet, "/v1/env/"+url.PathEscape(namespace)+"/"+url.PathEscape(pod), nil)
	return answer.Containers, err
}

// History returns the entries before an ID, or the newest for zero. Source and app may be empty for all.
func (c *Client) History(ctx context.Context, source, app string, before uint64, limit int) (api.History, error) {
	var from string
	if before > 0 {
		from = strconv.FormatUint(before, 10)
	}
	return call[api.History](ctx, c, http.MethodGet, withQuery("/v1/history", "source", source, "app", app, "before", from, "limit", strconv.Itoa(limit)), nil)
}

// HistoryEntry returns one entry with what it changed.
func (c *Client) HistoryEntry(ctx context.Context, id uint64) (api.HistoryEntry, error) {
	return call[api.HistoryEntry](ctx, c, http.MethodGet, "/v1/history/"+strconv.FormatUint(id, 10), nil)
}
