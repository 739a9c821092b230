package app

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"

	"syncd/internal/object"
)

// The limits of one CEL expression. The cost is what Kubernetes allows one rule of a CRD.
const (
	maxExpressionLength = 10_000
	maxExpressionCost   = 1_000_000
)

// celEnvironment has the functions that Flux's has. It declares no variables: they are an object's top-level fields.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
		ext.Strings(), ext.Sets(), ext.Encoders(), cel.ParserExpressionSizeLimit(maxExpressionLength))
})

// celPrograms is keyed by an expression's text.
var celPrograms = lru.New(256)

func compileCEL(text string) (cel.Program, error) {
	known, ok := celPrograms.Get(text)
	if ok {
		return known.(cel.Program), nil
	}
	environment, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	parsed, issues := environment.Parse(text)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	program, err := environment.Program(parsed, cel.CostLimit(maxExpressionCost))
	if err == nil {
		celPrograms.Add(text, program)
	}
	return program, err
}

// Verdict is what a HealthExpression says of an object, by the name of the condition that holds.
type Verdict string

// The verdicts. With none, no condition holds.
const (
	InProgress Verdict = "inProgress"
	Failed     Verdict = "failed"
	Current    Verdict = "current"
)

type condition struct {
	verdict Verdict
	text    string
}

// conditions returns those that are given, in the order in which Flux tries them.
func (e HealthExpression) conditions() (given []condition) {
	for _, c := range []condition{{InProgress, e.InProgress}, {Failed, e.Failed}, {Current, e.Current}} {
		if c.text != "" || c.verdict == Current {
			given = append(given, c)
		}
	}
	return given
}

// Check returns a problem for each condition that doesn't compile. Its Field is the condition's name.
func (e HealthExpression) Check() (problems object.Problems) {
	for _, c := range e.conditions() {
		_, err := compileCEL(c.text)
		if c.text == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			problems = append(problems, object.Problem{Field: string(c.verdict), Message: "is not a CEL expression: " + err.Error()})
		}
	}
	return problems
}

// Judge returns the first condition that holds for an object.
func (e HealthExpression) Judge(tree object.Tree) (Verdict, error) {
	for _, c := range e.conditions() {
		holds, err := c.holdsFor(tree)
		if err != nil {
			return "", fmt.Errorf("its health expression %q can't be evaluated: %w", c.verdict, err)
		}
		if holds {
			return c.verdict, nil
		}
	}
	return "", nil
}

func (c condition) holdsFor(tree object.Tree) (bool, error) {
	program, err := compileCEL(c.text)
	if err != nil {
		return false, err
	}
	value, _, err := program.Eval(tree)
	if err != nil {
		return false, err
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, errors.New("it gives neither true nor false")
	}
	return holds, nil
}

// ExpressionFor returns the expression for a kind, or else the one for its whole group, or nil.
func (r Readiness) ExpressionFor(kind object.GroupKind) *HealthExpression {
	var ofKind, ofGroup *HealthExpression
	for i, e := range r.Expressions {
		switch group := schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).Group; {
		case group != kind.Group:
		case e.Kind == kind.Kind:
			ofKind = &r.Expressions[i]
		case e.Kind == "":
			ofGroup = &r.Expressions[i]
		}
	}
	return cmp.Or(ofKind, ofGroup)
}
