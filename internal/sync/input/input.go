// Package input fetches what a source names by URL: charts, artifacts, git trees and files.
// Each is resolved to a digest, and kept by it, so that a restart needs no network.
package input

import (
	"syncd/internal/app"
)

// Kind says how a URL is read.
type Kind string

// The kinds of input.
const (
	Chart    Kind = "chart"    // of a Helm repository, or with an oci:// URL of a registry
	Artifact Kind = "artifact" // an OCI artifact, whose layer is an archive of files
	Git      Kind = "git"      // the files of one commit
	File     Kind = "file"
)

// Ref is an input as a source names it, before any mirror.
type Ref struct {
	Kind Kind   `json:"kind"`
	URL  string `json:"url"`
	// Name is a chart's, within the repository or below the registry's path. It is empty if the URL ends in it.
	Name string `json:"name,omitempty"`
	// Version is a tag, branch, commit, digest or semver range. Empty is the newest, or HEAD.
	Version string `json:"version,omitempty"`
	// The rest is as in an app.Origin.
	VersionFilter string    `json:"versionFilter,omitempty"`
	VersionPrefix string    `json:"versionPrefix,omitempty"`
	MediaType     string    `json:"mediaType,omitempty"`
	Login         app.Login `json:"-"`
}

// RefOf returns the Ref of an origin that is not the source itself.
func RefOf(origin app.Origin) Ref {
	return Ref{
		Kind: Kind(origin.Kind), URL: origin.URL, Name: origin.Name, Version: origin.Version,
		VersionFilter: origin.VersionFilter, VersionPrefix: origin.VersionPrefix, MediaType: origin.MediaType, Login: origin.Login,
	}
}

// Pin is a Ref as it was resolved. Its URL has no credentials.
type Pin struct {
	Ref
	// Resolved is the chart's version, the tag or the commit.
	Resolved string `json:"resolved,omitempty"`
	// Digest identifies its content, as "sha256:" and hexadecimal digits.
	Digest string `json:"digest"`
}
