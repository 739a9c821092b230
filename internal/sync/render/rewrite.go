package render

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
)

// Helm offers no hook into a running template, so the dice and the meter add
// calls to its text. They only ever insert, and never a line break, so errors keep their lines.

// insertion is text to be put before a byte of a template.
type insertion struct {
	at   int
	text string
}

// parseTemplate returns a template and those that it defines, or nil if Helm will refuse it.
func parseTemplate(text string) []*parse.Tree {
	top, set := parse.New("\x00"), map[string]*parse.Tree{}
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(text, "", "", set); err != nil {
		return nil
	}
	return slices.Collect(maps.Values(set))
}

// walk visits a node and all within it.
func walk(node parse.Node, visit func(parse.Node)) {
	visit(node)
	var branch *parse.BranchNode
	switch node := node.(type) {
	case *parse.ListNode:
		walkEach(node.Nodes, visit)
	case *parse.PipeNode:
		walkEach(node.Cmds, visit)
	case *parse.CommandNode:
		walkEach(node.Args, visit)
	case *parse.ActionNode:
		walk(node.Pipe, visit)
	case *parse.ChainNode:
		walk(node.Node, visit)
	case *parse.TemplateNode:
		if node.Pipe != nil {
			walk(node.Pipe, visit)
		}
	case *parse.IfNode:
		branch = &node.BranchNode
	case *parse.WithNode:
		branch = &node.BranchNode
	case *parse.RangeNode:
		branch = &node.BranchNode
	}
	if branch != nil {
		walk(branch.Pipe, visit)
		if walk(branch.List, visit); branch.ElseList != nil {
			walk(branch.ElseList, visit)
		}
	}
}

func walkEach[N parse.Node](nodes []N, visit func(parse.Node)) {
	for _, node := range nodes {
		walk(node, visit)
	}
}

// piece matches a quoted constant, the end of an action, space, or any other character.
var piece = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|(?:[ \t\r\n]+-)?\}\}|[ \t\r\n]+|.)`)

// skip returns the end of the action that goes on at an offset, or with operand, the end of the operand there.
// A parsed template tells only where things start.
func skip(text string, at int, operand bool) int {
	for depth, started := 0, false; at < len(text); {
		next := piece.FindString(text[at:])
		space := strings.Trim(next, " \t\r\n") == ""
		switch {
		case strings.HasSuffix(next, "}}"), operand && started && depth == 0 && (space || next == "|" || next == ")"):
			return at
		case next == "(":
			depth++
		case next == ")":
			depth--
		}
		at, started = at+len(next), started || !space
	}
	return at
}

// insert makes the insertions. Those at one place keep their order.
func insert(text string, insertions []insertion) string {
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	done := 0
	for _, i := range insertions {
		out.WriteString(text[done:i.at] + i.text)
		done = i.at
	}
	return out.String() + text[done:]
}

// surround puts a template between two actions.
func surround(first, text, last string) string {
	if strings.HasSuffix(text, "{") { // it would be taken for the start of the action
		return "{{" + first + "}}" + text + " {{- " + last + "}}"
	}
	return "{{" + first + "}}" + text + "{{" + last + "}}"
}
