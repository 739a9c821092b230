package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// cellWidth is the most characters of a drifted value in a table.
const cellWidth = 48

// table is a header and its rows.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// withoutEmpty drops a column if no row has anything in it.
func (t table) withoutEmpty(header string) table {
	column := slices.Index(t[0], header)
	if !slices.ContainsFunc(t[1:], func(row []string) bool { return row[column] != "" }) {
		for i, row := range t {
			t[i] = slices.Delete(row, column, column+1)
		}
	}
	return t
}

func (t table) print(out io.Writer) {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for i, cell := range row {
			row[i] = printable(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // out keeps its own error
}

func ago(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, time.Since(t))) + " ago"
}

func until(t time.Time) string {
	return "in " + duration.HumanDuration(max(0, time.Until(t)).Round(5*time.Second))
}

// jsonText writes a field's value on one line. An absent one is empty.
func jsonText(raw json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(string(raw)))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || value == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the value came from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

func clipped(text string) string {
	if runes := []rune(text); len(runes) > cellWidth {
		return string(runes[:cellWidth-1]) + "…"
	}
	return text
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// because writes who did something, and why if they said.
func because(actor, reason string) string {
	if reason == "" {
		return actor
	}
	return actor + " (" + reason + ")"
}
