// Package app says what an app is: the part of a source that is rendered, checked,
// applied, held, paused and rolled back as one. It does no I/O.
//
// Every source has a root app, which has the source's name. Without `apps` the root declares all
// of the source's objects. With `apps` it declares none, and each matching folder is its child.
package app

import (
	"net/url"
	"strings"
)

// ID identifies an app among those of all sources. It is stored, so its form is part of the
// store's format: the source's name, and for a child a colon and its escaped name. It holds no slash.
type ID string

// Root returns the ID of a source's root app.
func Root(source string) ID { return ID(source) }

// Child returns the ID of an app in a source's tree.
func Child(source, name string) ID { return ID(source + ":" + url.PathEscape(name)) }

// Source returns the name of the app's source.
func (id ID) Source() string {
	source, _, _ := strings.Cut(string(id), ":")
	return source
}

// IsRoot reports whether the app stands for its whole source.
func (id ID) IsRoot() bool { return !strings.Contains(string(id), ":") }

// Name returns what people call the app. A root has its source's name.
func (id ID) Name() string {
	source, escaped, isChild := strings.Cut(string(id), ":")
	if !isChild {
		return source
	}
	name, _ := url.PathUnescape(escaped) // Child escaped it
	return name
}

// ChildName is Name for a child, and empty for a root.
func (id ID) ChildName() string {
	if id.IsRoot() {
		return ""
	}
	return id.Name()
}

// Noun reads "source" for a root and "app" for a child.
func (id ID) Noun() string {
	if id.IsRoot() {
		return "source"
	}
	return "app"
}

// Label names the app in a sentence: "source shop" or "app apps/web".
func (id ID) Label() string { return id.Noun() + " " + id.Name() }

// Row returns the key of one of the app's rows in a table. With an empty name it is the prefix of them all.
func (id ID) Row(name string) string { return string(id) + "/" + name }

// SplitRow takes apart a key that Row made.
func SplitRow(key string) (id ID, name string) {
	app, name, _ := strings.Cut(key, "/")
	return ID(app), name
}

// ChildPrefix is what the IDs and the rows of a source's children start with.
func ChildPrefix(source string) string { return source + ":" }

// RowPrefixes are what the rows of all of a source's apps start with.
func RowPrefixes(source string) []string { return []string{Root(source).Row(""), ChildPrefix(source)} }
