package kubeapi

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/jsonpath"

	"syncd/internal/object"
	"syncd/internal/state"
)

func (r *request) wantsTable() bool { return strings.Contains(r.Header.Get("Accept"), "as=Table") }

// presenter returns what gives an object the form that the request asks for.
func (r *request) presenter(live *state.ReadTxn) func(object.Typed) any {
	if !r.wantsTable() {
		return func(t object.Typed) any { return t }
	}
	c := r.columns(live)
	return func(t object.Typed) any {
		return r.table(c, metav1.ListMeta{ResourceVersion: t.GetResourceVersion()}, []object.Typed{t})
	}
}

func (r *request) table(c *object.Columns, meta metav1.ListMeta, items []object.Typed) metav1.Table {
	table := metav1.Table{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}, ListMeta: meta, Rows: []metav1.TableRow{}}
	for priority, names := range [][]string{c.Plain, c.Wide} {
		for _, name := range names {
			column := metav1.TableColumnDefinition{Name: name, Type: "string", Priority: int32(priority)}
			if name == "Name" {
				column.Format = "name"
			}
			table.ColumnDefinitions = append(table.ColumnDefinitions, column)
		}
	}
	for _, item := range items {
		row := metav1.TableRow{Cells: c.Cells(item), Object: runtime.RawExtension{Object: item}}
		if r.parameter("includeObject") != string(metav1.IncludeObject) {
			row.Object.Object = metadataOf(item)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func metadataOf(item object.Typed) *metav1.PartialObjectMetadata {
	partial := meta.AsPartialObjectMetadata(item)
	partial.TypeMeta = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}
	return partial
}

func (r *request) columns(live *state.ReadTxn) *object.Columns {
	if builtin, ok := object.Lookup(r.kind.GroupKind); ok && builtin.Columns != nil {
		return builtin.Columns
	}
	if crd := live.Get(object.CRD.Key("", r.kind.Plural+"."+r.kind.Group)); crd != nil {
		for _, version := range object.TreesAt(crd.Tree(), "spec", "versions") {
			printers := object.TreesAt(version, "additionalPrinterColumns")
			if version["name"] == r.version && len(printers) > 0 {
				return customColumns(printers)
			}
		}
	}
	return object.DefaultColumns
}

// customColumns follows a CRD's additionalPrinterColumns.
func customColumns(printers []object.Tree) *object.Columns {
	var plain, wide []object.Tree
	for _, printer := range printers {
		if printer["priority"] == nil || printer["priority"] == int64(0) {
			plain = append(plain, printer)
		} else {
			wide = append(wide, printer)
		}
	}
	names := func(printers []object.Tree) (all []string) {
		for _, printer := range printers {
			all = append(all, fmt.Sprint(printer["name"]))
		}
		return all
	}
	all := slices.Concat(plain, wide)
	return &object.Columns{Plain: append([]string{"Name"}, names(plain)...), Wide: names(wide), Cells: func(t object.Typed) []any {
		cells := []any{t.GetName()}
		for _, printer := range all {
			var text strings.Builder
			if path := jsonpath.New("").AllowMissingKeys(true); path.Parse(fmt.Sprintf("{%v}", printer["jsonPath"])) == nil {
				_ = path.Execute(&text, object.TreeOf(t)) // a path that finds nothing is an empty cell
			}
			if when, err := time.Parse(time.RFC3339, text.String()); err == nil && printer["type"] == "date" {
				cells = append(cells, object.Since(when))
			} else {
				cells = append(cells, text.String())
			}
		}
		return cells
	}}
}
