package render

import (
	"cmp"
	"slices"
	"text/template/parse"
)

// functionCalls returns the name of each function that a template calls, in the order of the text. ok is false if it can't be parsed.
func functionCalls(text string) (calls []*parse.IdentifierNode, ok bool) {
	top, trees := parse.New("\x00"), map[string]*parse.Tree{}
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(text, "", "", trees); err != nil {
		return nil, false
	}
	for _, tree := range trees {
		walk(tree.Root, func(node parse.Node) {
			if call, ok := node.(*parse.IdentifierNode); ok {
				calls = append(calls, call)
			}
		})
	}
	slices.SortFunc(calls, func(a, b *parse.IdentifierNode) int { return cmp.Compare(a.Pos, b.Pos) })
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
