package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

func TestIgnoreRulesGiveAwayWhatTheyNameAndNoMore(t *testing.T) {
	web := func(metadata, spec, containers string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: front}, %s}, spec: {%s selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [%s]}}}}`, metadata, spec, containers)
	}
	route := func(metadata, spec string) string {
		return "{apiVersion: example.com/v1, kind: Route, metadata: {name: r, " + metadata + "}, spec: {" + spec + "}}"
	}
	const main, image = "{name: main, image: 'a:1'}", "spec.template.spec.containers[name=main].image"
	const weights = `managedFields: [{manager: canary, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:to": {'k:{"name":"b"}': {"f:weight": {}}}}}}]`
	declared, split := web("", "replicas: 2,", main), route("", "to: [{name: a, weight: 1}, {name: b, weight: 1}]")
	scaled, replicas := web("", "replicas: 5,", "{name: main, image: 'a:2'}"), []string{"/spec/replicas"}
	for name, c := range map[string]struct {
		rule                  app.IgnoreRule
		declared, live, drift string
	}{
		"a pointer":             {app.IgnoreRule{Kind: "Deploy.*", LabelSelector: "tier=front", Pointers: replicas}, declared, scaled, image},
		"another name":          {app.IgnoreRule{Name: "we", Pointers: replicas}, declared, scaled, "spec.replicas " + image},
		"another label":         {app.IgnoreRule{LabelSelector: "tier=back", Pointers: replicas}, declared, scaled, "spec.replicas " + image},
		"an index":              {app.IgnoreRule{Pointers: []string{"/spec/template/spec/containers/0/image"}}, declared, scaled, "spec.replicas"},
		"all of it":             {app.IgnoreRule{Pointers: []string{""}}, declared, scaled, ""},
		"an escape":             {app.IgnoreRule{Pointers: []string{"/metadata/annotations/a~1b"}}, declared, web("annotations: {a/b: x, c: x}", "replicas: 2,", main), "metadata.annotations.c"},
		"an injected container": {app.IgnoreRule{JQPaths: []string{`.spec.template.spec.containers[] | select(.name == "proxy")`}}, declared, web("", "replicas: 2,", "{name: proxy, image: p}, {name: main, image: 'a:2'}"), image},
		"within a whole list":   {app.IgnoreRule{JQPaths: []string{".spec.to[]?.weight"}}, split, route("", "to: [{name: a, weight: 9}, {name: b}]"), ""},
		"beside it":             {app.IgnoreRule{JQPaths: []string{".spec.to[]?.weight"}}, split, route("", "to: [{name: a, weight: 9}, {name: c}]"), "spec.to"},
		"a list's elements":     {app.IgnoreRule{JQPaths: []string{`.spec.to[] | select(.name | startswith("x"))`}}, split, route("", "to: [{name: x1}, {name: a, weight: 1}, {name: x2}, {name: b, weight: 1}]"), ""},
		"a new block":           {app.IgnoreRule{JQPaths: []string{`.spec.tls."ca.crt"`}}, route("", "a: b"), route("", "a: b, tls: {ca.crt: x}"), ""},
		"a manager's field":     {app.IgnoreRule{Managers: []string{"canary"}}, split, route(weights, "to: [{name: a, weight: 1}, {name: b, weight: 9}]"), ""},
		"not that manager's":    {app.IgnoreRule{Managers: []string{"canary"}}, split, route(weights, "to: [{name: a, weight: 9}, {name: b, weight: 9}]"), "spec.to"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.write(func(txn *state.WriteTxn) { state.IgnoreRules.Put(txn, string(shop), []app.IgnoreRule{c.rule}) })
			b.land(Revision{}, "created…", c.declared)
			drift := b.edit(c.live)
			if drift != c.drift {
				t.Errorf("the drift is %q, want %q", drift, c.drift)
			}
		})
	}

	for keepLive, want := range map[bool]string{
		true: `[{"name":"a2","weight":9},{"name":"b","weight":8}]`, false: `[{"name":"a2","weight":1},{"name":"b","weight":1}]`,
	} {
		b, revision := newBench(t), Revision{Rules: app.Rules{Ignore: []app.IgnoreRule{{JQPaths: []string{".spec.to[].weight"}, KeepLive: keepLive}}}}
		b.land(revision, "created r", split)
		b.edit(route("", "to: [{name: a, weight: 9}, {name: b, weight: 8}]"))
		plan := b.land(revision, "configured r", strings.Replace(split, "name: a", "name: a2", 1))
		got := string(state.JSON(plan.Changes[0].After.Tree()["spec"].(object.Tree)["to"]))
		if got != want {
			t.Errorf("with KeepLive %t a revision writes %s, want %s", keepLive, got, want)
		}
	}
}

func TestAJQPathMayOnlySelect(t *testing.T) {
	for expression, allowed := range map[string]bool{
		`.webhooks[]?.clientConfig.caBundle`: true, `.data["a.b"], .data."c"`: true, `.a[] | select(.b != null and (.c | test("^x") | not))`: true,
		`.a[0]`: true, ``: false, `.a[`: false, `"x" * 1000000000`: false, `def f: f; f`: false, `.[range(1e9)]`: false, `env.HOME`: false, `$ENV`: false,
		`select("\(.)\(.)")`: false, `[., .]`: false, `. as $x | $x`: false, `.a[1:]`: false,
	} {
		err := app.CheckJQPath(expression)
		if (err == nil) != allowed {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}
