package app

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"
)

// ApplicationRecipe is an Argo CD Application.
type ApplicationRecipe struct {
	Name string
	// Instance is the name, with the Application's namespace and an underscore before it if that is not Argo CD's own.
	Instance  string
	Namespace string // of the destination
	Project   string
	// Revision is the source's commit. It is set only if the Application names it, since it changes with each.
	Revision string
	Sources  []ArgoSource
}

// ArgoSource is one source of an Application.
type ArgoSource struct {
	ArgoTools
	Field                   string // such as spec.sources[1]
	Origin                  Origin
	RepoURL, TargetRevision string // as they were written
	Path                    string
	// Ref is the name by which another source reads its files. OnlyRef says that it has no manifests of its own.
	Ref     string
	OnlyRef bool
}

// ArgoTools are the options of a source, which a file in its folder may override.
type ArgoTools struct {
	Helm      ArgoHelm        `json:"helm,omitzero"`
	Kustomize ArgoKustomize   `json:"kustomize,omitzero"`
	Directory ArgoDirectory   `json:"directory,omitzero"`
	Plugin    json.RawMessage `json:"plugin,omitempty"`
}

// NoPlugins is why a source with a plugin is refused.
const NoPlugins = "is a program, and syncd runs none that a repository names; commit its output, or use Helm, Kustomize or Jsonnet"

// ArgoHelm has the options for a chart.
type ArgoHelm struct {
	ReleaseName             string          `json:"releaseName,omitempty"`
	Namespace               string          `json:"namespace,omitempty"`
	ValueFiles              []string        `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string          `json:"values,omitempty"`
	ValuesObject            json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters,omitempty"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters,omitempty"`
	SkipCRDs             bool     `json:"skipCrds,omitempty"`
	SkipSchemaValidation bool     `json:"skipSchemaValidation,omitempty"`
	KubeVersion          string   `json:"kubeVersion,omitempty"`
	APIVersions          []string `json:"apiVersions,omitempty"`
	// These change no object: tests are never run, there is one Helm, and a login stays with its repository.
	SkipTests       bool   `json:"skipTests,omitempty"`
	Version         string `json:"version,omitempty"`
	PassCredentials bool   `json:"passCredentials,omitempty"`
}

// ArgoKustomize has the edits that are made to a kustomization before it is built.
type ArgoKustomize struct {
	NamePrefix string   `json:"namePrefix,omitempty"`
	NameSuffix string   `json:"nameSuffix,omitempty"`
	Namespace  string   `json:"namespace,omitempty"`
	Images     []string `json:"images,omitempty"`
	Replicas   []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas,omitempty"`
	CommonLabels              map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels         bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations         map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst,omitempty"`
	Patches                   []types.Patch     `json:"patches,omitempty"`
	Components                []string          `json:"components,omitempty"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents,omitempty"`
	KubeVersion               string            `json:"kubeVersion,omitempty"`
	APIVersions               []string          `json:"apiVersions,omitempty"`
	// Version picks one of the programs that Argo CD has. syncd has one Kustomize.
	Version string `json:"version,omitempty"`
}

// ArgoDirectory has the options for a folder of YAML, JSON and Jsonnet.
type ArgoDirectory struct {
	Recurse                bool   `json:"recurse,omitempty"`
	Include                string `json:"include,omitempty"`
	Exclude                string `json:"exclude,omitempty"`
	DisableExtensionFilter bool   `json:"disableExtensionFilter,omitempty"`
	Jsonnet                struct {
		ExtVars []JsonnetVariable `json:"extVars,omitempty"`
		TLAs    []JsonnetVariable `json:"tlas,omitempty"`
		Libs    []string          `json:"libs,omitempty"`
	} `json:"jsonnet,omitzero"`
}

// JsonnetVariable is an external variable or a top-level argument.
type JsonnetVariable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code"`
}
