package api

import (
	"syncd/internal/env"
	"syncd/internal/object"
)

// MaxLimit is the most objects on one page.
const MaxLimit = 10_000

// Query selects a page of objects. An empty part matches anything, but Events come only when asked for.
type Query struct {
	Kind        string // its name, plural or short name, in any case
	Namespace   string
	Name        string
	Search      string // words, as report.Search takes them
	Unmanaged   bool   // only what was made by hand
	Source, App string // only what they declare
	// OwnedBy and SelectedBy keep only what that object owns, or the Pods that its selector matches.
	OwnedBy, SelectedBy object.Key
	Limit               int
	Continue            string // from the page before
	// FirstPage asks for that page alone. The rest is not read, so Total is not known.
	FirstPage bool
}

// Paging says where a page is in its list.
type Paging struct {
	// Continue asks for the next page, and is empty on the last.
	Continue string `json:"continue"`
	// Previous asks for the page before, and is empty if that is the first.
	Previous string `json:"-"`
	// First and Last count from one.
	First, Last, Total int `json:"-"`
}

// ObjectList is a page of objects, with Secret values hidden.
type ObjectList struct {
	Items    []object.Tree `json:"items"`
	Continue string        `json:"continue"`
}

// Listing is a page of objects in brief.
type Listing struct {
	Items []Listed `json:"items"`
	Paging
}

// Listed is one object in brief.
type Listed struct {
	Reference
	Source     string `json:"source,omitempty"`
	App        string `json:"app,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	Controller string `json:"controller,omitempty"`
	Drifted    bool   `json:"drifted,omitempty"`
	Missing    bool   `json:"missing,omitempty"` // declared, and not live
	// Ambiguous says that another group has a kind of the same name.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// ContainerEnv is the env that a container started with. Secret values are masked.
type ContainerEnv struct {
	Name  string `json:"name"`
	Image string `json:"image"`
	Init  bool   `json:"init,omitempty"`
	Stale bool   `json:"stale"`
	// Error says why the container can't start, or could not start again.
	Error string `json:"error"`
	// ImageError says why the image's ENV is unknown.
	ImageError string      `json:"imageError,omitempty"`
	Variables  []Variable  `json:"variables"`
	Command    []env.Value `json:"command,omitempty"`
	Args       []env.Value `json:"args,omitempty"`
	// Changes is what a restart would change.
	Changes []env.Change `json:"changes,omitempty"`
	Files   []env.File   `json:"files,omitempty"`
	// StaleMounts are the paths at which it has older files than Files lists.
	StaleMounts []string `json:"staleMounts,omitempty"`
}

// Variable is a variable's value, and the values that it shadows from strongest to weakest.
type Variable struct {
	Name string `json:"name"`
	Value
	Shadows []Value `json:"shadows"`
}

// Value is a value with its origin.
type Value struct {
	Value  string     `json:"value"`
	Origin env.Origin `json:"origin"`
	From   string     `json:"from,omitempty"`
	Secret bool       `json:"secret,omitempty"`
}
