package app

// Recipe says how a pointer's manifests are made. One of its first four fields is set. It is sent to a
// worker with gob and is compared by its JSON, so it has only exported fields, and free-form data is JSON text.
// It may hold the values of Secrets, and is never stored or shown.
type Recipe struct {
	Kustomization *KustomizationRecipe
	Release       *ReleaseRecipe
	Application   *ApplicationRecipe
	Set           *SetRecipe
	// Folder is the folder that it builds, for people to read, and from the root of the repository if that is the source's. It may be empty.
	Folder string
	// InSource says that all it reads from is that folder of the source itself, by which a pointer to its own app is known.
	InSource bool
	// OwnFile, if set, has the pointer itself. It is read even if the pointer leaves it out of its plain folder.
	OwnFile string
	// Hidden has the texts in the recipe that come from a Secret or were decrypted. Whatever is made from them is hidden too.
	Hidden []string
	// Concealed says that a plan has put placeholders in it, for values that it can't know.
	Concealed bool
}

// OriginKind says how an Origin is read.
type OriginKind string

// The kinds of origin.
const (
	FromSelf     OriginKind = ""         // the source itself, at the revision that is being read
	FromGit      OriginKind = "git"      // another repository, or another branch of this one
	FromArtifact OriginKind = "artifact" // an OCI artifact
	FromChart    OriginKind = "chart"    // a chart of a Helm repository or a registry
)

// Origin is where files come from.
type Origin struct {
	Kind OriginKind
	URL  string
	// Name is a chart's. It is empty if the URL ends in it.
	Name string
	// Version is a branch, tag, commit, digest or semver range. Empty is HEAD, or the newest.
	Version string
	// VersionFilter, if set, is a regular expression that the tags of a range must match.
	VersionFilter string
	// VersionPrefix, if set, is what the tags of a range have before their version.
	VersionPrefix string
	// MediaType, if set, picks an artifact's layer.
	MediaType string
	Login     Login
	// Field is the pointer's field that names it, at which a failure to fetch it is reported.
	Field string
}

// Login is what a Secret gives for an origin. It is sent to that origin alone.
type Login struct {
	Username, Password, BearerToken string
	SSHKey, KnownHosts              string
	CA                              string // PEM
}
