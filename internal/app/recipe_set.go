package app

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ResourcesFinalizer has the objects of an Application deleted with it.
const ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// SetRecipe is an Argo CD ApplicationSet, whose manifests are Applications.
type SetRecipe struct {
	Name, Namespace string
	Generation
	// AddFinalizer gives ResourcesFinalizer to an Application that has no finalizer.
	AddFinalizer bool
	// Clusters is set if a generator lists them.
	Clusters []Cluster
	// These are set if a generator reads git. Its URL may be a template, so only the rendering knows which repository that is.
	Self         Self
	Logins       []RepositoryLogin
	Project      string
	Authorities  map[string]string // in PEM, by host
	NewFileGlobs bool              // a * stops at a slash
}

// Generation is the part of an ApplicationSet's spec that makes Applications.
type Generation struct {
	Generators        []Generator     `json:"generators"`
	Template          json.RawMessage `json:"template"`
	TemplatePatch     string          `json:"templatePatch"`
	GoTemplate        bool            `json:"goTemplate"`
	GoTemplateOptions []string        `json:"goTemplateOptions"`
}

// Generator makes sets of parameters, and a template makes an Application of each.
type Generator struct {
	List     *ListGenerator        `json:"list,omitempty"`
	Clusters *ClusterGenerator     `json:"clusters,omitempty"`
	Git      *GitGenerator         `json:"git,omitempty"`
	Matrix   *NestingGenerator     `json:"matrix,omitempty"`
	Merge    *NestingGenerator     `json:"merge,omitempty"`
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// ListGenerator has its parameters written out.
type ListGenerator struct {
	Elements     []json.RawMessage `json:"elements,omitempty"`
	ElementsYAML string            `json:"elementsYaml,omitempty"`
	Template     json.RawMessage   `json:"template,omitempty"`
}

// ClusterGenerator gives a set for each cluster, or with FlatList one for all.
type ClusterGenerator struct {
	Selector metav1.LabelSelector `json:"selector"`
	FlatList bool                 `json:"flatList,omitempty"`
	Values   map[string]string    `json:"values,omitempty"`
	Template json.RawMessage      `json:"template,omitempty"`
}

// GitGenerator gives a set for each folder, or for each map in some files.
type GitGenerator struct {
	RepoURL         string            `json:"repoURL"`
	Revision        string            `json:"revision,omitempty"`
	Directories     []PathPattern     `json:"directories,omitempty"`
	Files           []PathPattern     `json:"files,omitempty"`
	PathParamPrefix string            `json:"pathParamPrefix,omitempty"`
	Values          map[string]string `json:"values,omitempty"`
	Template        json.RawMessage   `json:"template,omitempty"`
	// RequeueAfterSeconds only tunes Argo CD.
	RequeueAfterSeconds int64 `json:"requeueAfterSeconds,omitempty"`
}

// PathPattern is a glob. One that excludes wins, wherever it is in its list.
type PathPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude,omitempty"`
}

// NestingGenerator is a matrix or a merge.
type NestingGenerator struct {
	Generators []Generator     `json:"generators"`
	MergeKeys  []string        `json:"mergeKeys,omitempty"`
	Template   json.RawMessage `json:"template,omitempty"`
}

// Cluster is what Argo CD shows of a cluster. Its credentials are never read.
type Cluster struct {
	Name, Server, Project string
	// Labels and Annotations are those of its Secret. The local cluster may have none.
	Labels, Annotations map[string]string
}

// LocalCluster is the one in which Argo CD runs.
var LocalCluster = Cluster{Name: "in-cluster", Server: "https://kubernetes.default.svc"}
