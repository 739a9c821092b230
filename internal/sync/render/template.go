package render

import (
	"cmp"
	"slices"
	"text/template/parse"
)

// call is the name of a function, where a template calls it.
type call struct {
	*parse.IdentifierNode
	repeats bool // it is in a loop or in a named template
}

// functionCalls returns a template's calls, in the order of the text. ok is false if it can't be parsed.
func functionCalls(text string) (calls []call, ok bool) {
	top, trees := parse.New("\x00"), map[string]*parse.Tree{}
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(text, "", "", trees); err != nil {
		return nil, false
	}
	for name, tree := range trees {
		inLoop := map[parse.Node]bool{}
		walk(tree.Root, func(node parse.Node) {
			switch node := node.(type) {
			case *parse.RangeNode:
				if !inLoop[node] {
					walk(node.List, func(within parse.Node) { inLoop[within] = true })
				}
			case *parse.IdentifierNode:
				calls = append(calls, call{node, inLoop[node] || name != top.Name})
			}
		})
	}
	slices.SortFunc(calls, func(a, b call) int { return cmp.Compare(a.Pos, b.Pos) })
	return calls, true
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
		walk(branch.List, visit)
		if branch.ElseList != nil {
			walk(branch.ElseList, visit)
		}
	}
}

func walkEach[N parse.Node](nodes []N, visit func(parse.Node)) {
	for _, node := range nodes {
		walk(node, visit)
	}
}
