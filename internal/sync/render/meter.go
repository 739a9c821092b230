package render

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"
	"time"
)

// The limits of one rendering by Helm.
const (
	maxSteps   = 2_000_000 // turns of a range, and calls of a template
	maxText    = 128 << 20 // printed or assigned, so text counts again in each template that includes it
	maxNesting = 100       // of tpl within tpl, which Helm would follow until the stack overflows
	maxTime    = time.Minute
)

var errLate = fmt.Errorf("the chart takes longer than the limit of %.0f seconds to render", maxTime.Seconds())

// meter stops a chart that runs away.
type meter struct {
	ctx                  context.Context
	deadline             time.Time
	steps, text, nesting int
	excess               error // why it stopped the chart
}

func newMeter(ctx context.Context) *meter {
	return &meter{ctx: ctx, deadline: time.Now().Add(maxTime)}
}

func (m *meter) functions() template.FuncMap {
	return template.FuncMap{
		"syncdStep": func(text int) (string, error) {
			m.steps, m.text = m.steps+1, m.text+text
			return "", m.check()
		},
		"syncdCount": func(value reflect.Value) (reflect.Value, error) {
			if value.Kind() == reflect.String {
				m.text += value.Len()
			} else if value.Kind() == reflect.Slice && value.Len() > maxCount && value.Type().Elem().Kind() != reflect.Uint8 {
				m.excess = fmt.Errorf("a list grows past the limit of %d items", maxCount)
			}
			return value, m.check()
		},
		"syncdNest": func(by int) (string, error) {
			m.nesting += by
			return "", m.check()
		},
		"syncdLoad": func(text string) string {
			if !strings.Contains(text, "{{") {
				return text
			}
			trees := parseTemplate(text)
			if trees == nil {
				return text
			}
			return surround("syncdNest 1", insert(text, metering(text, trees)), "syncdNest -1")
		},
	}
}

func (m *meter) check() error {
	switch {
	case m.steps > maxSteps:
		m.excess = fmt.Errorf("the chart passes the limit of %d turns of a range and calls of a template; look for a loop within a loop", maxSteps)
	case m.text > maxText:
		m.excess = fmt.Errorf("the chart makes more than the limit of %d MiB of text; look for a loop that repeats or doubles a value", maxText>>20)
	case m.nesting > maxNesting:
		m.excess = fmt.Errorf("tpl is nested past the limit of %d levels; look for a value that refers to itself", maxNesting)
	case time.Now().After(m.deadline):
		m.excess = errLate
	case m.excess == nil:
		return m.ctx.Err()
	}
	return m.excess
}

// metered matches what metering adds to the code that an error quotes.
var metered = regexp.MustCompile(` \| syncd(Count|Load)`)

// metering returns what has a template report each step, each value and each text that it hands to tpl.
func metering(text string, trees []*parse.Tree) (insertions []insertion) {
	var counts []insertion // they go after anything else at the end of an action
	for _, tree := range trees {
		if !parse.IsEmptyTree(tree.Root) { // an empty definition must stay so, or it would replace an earlier one
			insertions = append(insertions, step(text, tree.Root))
		}
		walk(tree.Root, func(node parse.Node) {
			switch node := node.(type) {
			case *parse.RangeNode:
				insertions = append(insertions, step(text, node.List))
			case *parse.ActionNode:
				counts = append(counts, insertion{endOfPipeline(text, node), " | syncdCount"})
			case *parse.CommandNode:
				if name, ok := node.Args[0].(*parse.IdentifierNode); ok && name.Ident == "tpl" && len(node.Args) > 1 {
					at := int(name.Pos) + len(name.Ident)
					insertions = append(insertions, insertion{at, " ("}, insertion{skip(text, at, true), " | syncdLoad)"})
				}
			}
		})
	}
	return append(insertions, counts...)
}

// endOfPipeline comes before the idle | that a pipeline may end in.
func endOfPipeline(text string, action *parse.ActionNode) int {
	return len(strings.TrimRight(text[:skip(text, int(action.Pos), false)], "| \t\r\n"))
}

// step starts a body, and counts all of its text, whichever branches it takes.
func step(text string, body *parse.ListNode) insertion {
	size := 0
	walk(body, func(node parse.Node) {
		if literal, ok := node.(*parse.TextNode); ok {
			size += len(literal.Text)
		}
	})
	trim := ""
	if trimsLeft.MatchString(text[body.Pos:]) { // the step comes between that action and the space that it removes
		trim = "- "
	}
	return insertion{int(body.Pos), fmt.Sprintf("{{%ssyncdStep %d}}", trim, size)}
}

var trimsLeft = regexp.MustCompile(`^\{\{-[ \t\r\n]`)
