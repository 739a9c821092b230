package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"syncd/internal/object"
)

// A jq expression runs in the daemon, so it may only select and compare: nothing in it can build a large value.
var (
	jqOperators = []gojq.Operator{
		0, gojq.OpPipe, gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr, gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe,
	}
	jqTerms = []gojq.TermType{
		gojq.TermTypeIdentity, gojq.TermTypeRecurse, gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeIndex,
		gojq.TermTypeFunc, gojq.TermTypeNumber, gojq.TermTypeString, gojq.TermTypeQuery,
	}
	jqFunctions = []string{"select", "not", "has", "contains", "startswith", "endswith", "test", "length", "type", "any", "all", "IN", "empty", "ascii_downcase"}

	errJQSyntax = errors.New("it may use only paths, comparisons, and the functions " + strings.Join(jqFunctions, ", "))
)

const (
	maxJQLength = 2000
	jqTimeout   = time.Second // as in Argo CD
)

// CheckJQPath says why syncd can't run one of Argo CD's jqPathExpressions, or returns nil.
func CheckJQPath(expression string) error {
	_, err := compileJQ(expression)
	return err
}

func compileJQ(expression string) (*gojq.Code, error) {
	if len(expression) > maxJQLength {
		return nil, fmt.Errorf("it is longer than %d characters", maxJQLength)
	}
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("it is not jq: %w", err)
	}
	if query.Term == nil && query.Left == nil || !onlySelects(query) {
		return nil, errJQSyntax
	}
	return gojq.Compile(&gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: "path", Args: []*gojq.Query{query}}}})
}

// onlySelects takes a query, which may be nil.
func onlySelects(q *gojq.Query) bool {
	if q == nil {
		return true
	}
	if q.Meta != nil || len(q.Imports)+len(q.FuncDefs)+len(q.Patterns) > 0 || !slices.Contains(jqOperators, q.Op) {
		return false
	}
	term := q.Term
	if term == nil {
		return onlySelects(q.Left) && onlySelects(q.Right)
	}
	allowed := slices.Contains(jqTerms, term.Type) && isPlainText(term.Str) && isPlainIndex(term.Index) && onlySelects(term.Query)
	for _, suffix := range term.SuffixList {
		allowed = allowed && isPlainIndex(suffix.Index)
	}
	if term.Func != nil {
		allowed = allowed && slices.Contains(jqFunctions, term.Func.Name)
		for _, argument := range term.Func.Args {
			allowed = allowed && onlySelects(argument)
		}
	}
	return allowed
}

func isPlainText(text *gojq.String) bool { return text == nil || text.Queries == nil }

func isPlainIndex(index *gojq.Index) bool {
	return index == nil || !index.IsSlice && isPlainText(index.Str) && onlySelects(index.Start)
}

// JQPaths returns the places that an expression selects in an object, as names and indexes. Some may hold
// nothing. An expression that fails, as `.list[]` does without the list, selects no more than it had found.
func JQPaths(expression string, tree object.Tree) (paths [][]any) {
	code, err := compileJQ(expression)
	if err != nil {
		return nil // its pointer is refused
	}
	var input any // gojq knows no int64
	data, _ := json.Marshal(tree)
	_ = json.Unmarshal(data, &input) // a tree always encodes
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	for results := code.RunWithContext(ctx, input); ; {
		result, _ := results.Next()
		path, isPath := result.([]any)
		if !isPath {
			return paths
		}
		paths = append(paths, path)
	}
}
