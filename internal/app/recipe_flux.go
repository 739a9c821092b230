package app

// KustomizationRecipe is a Flux Kustomization, with its source and variables looked up.
// With only Path set, it builds a folder of the source as Flux does by default, and decrypts with syncd's own keys.
type KustomizationRecipe struct {
	Source FluxArtifact
	Path   string // from the root of the artifact; empty is the root

	TargetNamespace, NamePrefix, NameSuffix string
	Edits                                   FluxEdits
	Components                              []string
	IgnoreMissingComponents                 bool
	BuildMetadata                           []string
	Metadata                                CommonMetadata
	Decryption                              Decryption
	// NeedsNamespaces refuses an object that gets no namespace. It is off while a root is searched for its pointer, which may give one.
	NeedsNamespaces bool
	// IsSimulated makes that a warning. The embedded store puts such an object in the default namespace, as it does any other.
	IsSimulated bool
	// Substitution is nil if "${…}" is to be left as it is.
	Substitution *Substitution
}

// FluxArtifact is the files that one of Flux's sources gives.
type FluxArtifact struct {
	// Origin has the files, unless Generated is set.
	Origin Origin
	// Ignore has patterns in the manner of .sourceignore, which win over the files of that name.
	Ignore string
	// Only, if set, has the folders of a sparse checkout.
	Only []string
	// Generated says that an ArtifactGenerator makes it, of Copies alone.
	Generated bool
	// Copies are laid over the origin's files, in order.
	Copies []FluxCopy
	// Discovery is set if the copies have captures, such as {app}.
	Discovery *FluxDiscovery
}

// FluxCopy is an entry of an ArtifactGenerator's copy, or of a GitRepository's include.
type FluxCopy struct {
	Source   FluxArtifact
	From, To string
	Exclude  []string
	Merge    bool // a file is merged, as Helm values are, into the one that is there
	Include  bool // From is no pattern, and itself becomes To
	// Place names the entry in a message.
	Place string
}

// FluxDiscovery is an ArtifactGenerator's pathPattern. The captures are those of the folder for which Template reads Name.
type FluxDiscovery struct {
	Source                  FluxArtifact
	Pattern, Template, Name string
}

// FluxEdits is what a Kustomization or a post-renderer has Kustomize change.
type FluxEdits struct {
	Patches []FluxPatch
	Images  []FluxImage
}

// FluxPatch is a strategic merge patch or a JSON patch.
type FluxPatch struct {
	Patch  string        `json:"patch"`
	Target *FluxSelector `json:"target"`
}

// FluxSelector picks objects. All but its two selectors are regular expressions.
type FluxSelector struct {
	Group              string `json:"group"`
	Version            string `json:"version"`
	Kind               string `json:"kind"`
	Namespace          string `json:"namespace"`
	Name               string `json:"name"`
	AnnotationSelector string `json:"annotationSelector"`
	LabelSelector      string `json:"labelSelector"`
}

// FluxImage replaces parts of an image's reference.
type FluxImage struct {
	Name    string `json:"name"`
	NewName string `json:"newName"`
	NewTag  string `json:"newTag"`
	Digest  string `json:"digest"`
}

// CommonMetadata goes on each object itself, and into no template or selector.
type CommonMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// Decryption says how a Kustomization's encrypted files are read.
type Decryption struct {
	// Off leaves them as they are.
	Off bool
	// SkipMAC checks the encrypted values alone, as Flux does, so that the rest of a file may have been edited.
	SkipMAC bool
	// AgeKeys, if set, are used in place of syncd's own.
	AgeKeys string
	// Note says which keys were tried, and ends the error if none fits.
	Note string
}

// Substitution is a Kustomization's postBuild.
type Substitution struct {
	Variables map[string]string
	// Unknown names the Secrets and ConfigMaps that a plan can't read. Any other variable may be one of theirs.
	Unknown []string
}

// ReleaseRecipe is a Flux HelmRelease, with its chart's source and its values looked up.
type ReleaseRecipe struct {
	Chart           FluxChart
	Name, Namespace string
	ValuesFrom      []FluxValues
	Values          string // JSON
	PostRenderers   []FluxEdits
	Metadata        CommonMetadata
	// PostRenderStrategy is Helm's: nohooks, separate, or else combined.
	PostRenderStrategy   string
	SkipCRDs, SkipSchema bool
	// NoHooksOn has the occasions on which no hook runs.
	NoHooksOn []Occasion
}

// FluxChart says where a release's chart is.
type FluxChart struct {
	Source FluxArtifact
	// Packaged says that the origin's content is the chart's archive. Otherwise Path is its folder or archive in the artifact.
	Packaged bool
	Path     string
	// Field is the pointer's field that names it.
	Field string
	// ValuesFiles replace the chart's own values.
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
	// VersionFrom, if set, is the origin whose digest or commit ends the chart's version. If that is the source itself, Revision has it.
	VersionFrom *Origin
	Revision    string
	// InstalledVersion is the version in Helm's last record of the release. It is set only
	// if Flux ends the version in something that Flux alone knows, such as a count of edits.
	InstalledVersion string
}

// FluxValues is an entry of valuesFrom.
type FluxValues struct {
	Text       string // YAML, or with TargetPath one value
	TargetPath string
	Literal    bool
	// Unknown says that a plan can't read it.
	Unknown bool
	Field   string
}
