package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"syncd/internal/api"
)

type results struct{ Sources []api.Result }

// Sync takes a fresh look at the sources. One that didn't apply is a result, not an error.
func (c *Client) Sync(ctx context.Context, r api.SyncRequest) ([]api.Result, error) {
	path := withQuery("/v1/sync", "source", r.Source, "app", r.App, "revision", r.Revision, "confirm", strconv.FormatBool(r.Confirm), "revert", strconv.FormatBool(r.Revert))
	answer, err := call[results](ctx, c, http.MethodPost, path, nil)
	return answer.Sources, err
}

// Override makes an imperative change.
func (c *Client) Override(ctx context.Context, edit api.Edit) (api.Effect, error) {
	return call[api.Effect](ctx, c, http.MethodPost, "/v1/overrides", edit)
}

// Extend moves an override's deadline.
func (c *Client) Extend(ctx context.Context, id string, request api.Extension) (api.OverrideStatus, error) {
	return call[api.OverrideStatus](ctx, c, http.MethodPatch, "/v1/overrides/"+url.PathEscape(id), request)
}

// Revert ends the selected overrides and undoes the selected drift.
func (c *Client) Revert(ctx context.Context, request api.Reversion) (api.Effect, error) {
	return call[api.Effect](ctx, c, http.MethodPost, "/v1/revert", request)
}

// Pause stops the revisions and the healing of an app or a source.
func (c *Client) Pause(ctx context.Context, request api.Pause) (api.Status, error) {
	return call[api.Status](ctx, c, http.MethodPost, "/v1/pause", request)
}

// Resume ends the pause of an app, or with no app's name that of a source.
func (c *Client) Resume(ctx context.Context, source, app string) (api.Status, error) {
	return call[api.Status](ctx, c, http.MethodDelete, withQuery("/v1/pause", "source", source, "app", app), nil)
}

// Rollback pins an app to an earlier revision.
func (c *Client) Rollback(ctx context.Context, request api.Rollback) (api.Effect, error) {
	return call[api.Effect](ctx, c, http.MethodPost, "/v1/rollback", request)
}

// PreviewRelease returns what releasing an app's rollback would do.
func (c *Client) PreviewRelease(ctx context.Context, source, app string) (api.Effect, error) {
	return call[api.Effect](ctx, c, http.MethodDelete, withQuery("/v1/rollback", "source", source, "app", app, "dryRun", "true"), nil)
}

// Release ends an app's rollback, and syncs it. The digest is a preview's, or empty.
func (c *Client) Release(ctx context.Context, source, app, digest string, confirm bool) ([]api.Result, error) {
	path := withQuery("/v1/rollback", "source", source, "app", app, "digest", digest, "confirm", strconv.FormatBool(confirm))
	answer, err := call[results](ctx, c, http.MethodDelete, path, nil)
	return answer.Sources, err
}

// Backup has the daemon copy its store within its state folder, and returns the file's name.
func (c *Client) Backup(ctx context.Context) (string, error) {
	answer, err := call[struct{ File string }](ctx, c, http.MethodPost, "/v1/backup", nil)
	return answer.File, err
}
