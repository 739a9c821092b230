package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

const stray = "this document has no apiVersion and kind; add them, or remove a stray --- above it"

// A manifest that is commented out has both of these.
var (
	commentedVersion = regexp.MustCompile(`#.*\bapiVersion["']? *:`)
	commentedKind    = regexp.MustCompile(`#.*\bkind["']? *:`)
)

// parser is the reading of one file.
type parser struct {
	File
	target
	budget        int                      // the bytes that aliases may still expand to
	rendering     *source.Rendering        // nil for a file as it was committed
	concealed     bool                     // it may hold placeholders for encrypted values
	decrypted     source.DecryptedByObject // where decrypted values ended up
	hooksInPlace  bool                     // hooks are among the manifests, in the order of the file
	kustomization bool                     // Screen is checking a kustomization
}

// target is what a file's objects are checked for.
type target struct {
	release object.Release
	planned bool // it is read for a plan, so no API server will check the fields that syncd does not know
}

func (t target) newParser(path string, content []byte) *parser {
	p := newParser(path, content)
	p.target = t
	return p
}

func newParser(path string, content []byte) *parser {
	return &parser{File: File{File: source.File{Path: path}}, budget: maxExpansion + 4*len(content)}
}

// Parse reads one file's documents, and checks each object on its own. Unlike LoadFor, it leaves hooks among the manifests.
func Parse(path string, content []byte) File { return ParseFor("", path, content) }

// ParseFor is Parse for a release of Kubernetes that may be newer than syncd's own rules.
func ParseFor(release object.Release, path string, content []byte) File {
	p := target{release: release}.newParser(path, content)
	p.hooksInPlace = true
	return p.parse(content)
}

func (p *parser) parse(content []byte) File {
	text := Decode(content)
	if line, message := p.refuseFile(text); message != "" {
		p.refuse(line, "%s", message)
		return p.File
	}
	var strays []int // the lines of documents that are no manifests
	for doc := range drain(p.split(text)) {
		if p.full() {
			break
		}
		tree, why := p.read(doc)
		if tree != nil {
			p.add(tree, doc.line, doc.root)
		} else if why != "" {
			strays, p.Skipped = append(strays, doc.line), why
		}
	}
	if p.declares() > 0 {
		// Among manifests, such a document is most likely a part of one.
		for _, line := range strays {
			p.refuse(line, stray)
		}
	}
	p.Skipped = cmp.Or(p.Skipped, "declares no objects")
	if p.declares() > 0 || len(p.Problems) > 0 {
		p.Skipped = ""
	}
	p.Blank = p.Skipped != "" && len(strays) == 0
	p.Emptied = p.Skipped != "" && (!p.Blank || !commentedVersion.Match(text) || !commentedKind.Match(text))
	p.Problems, p.Warnings = abridge(p.Problems, "problems"), abridge(p.Warnings, "warnings")
	return p.File
}

func (p *parser) refuse(line int, format string, args ...any) {
	if !p.full() {
		p.Problems = append(p.Problems, object.Problem{File: p.Path, Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

// add takes one object or list. node gives its place in the file; it costs a
// second parse, so it is called only for a list or a problem.
func (p *parser) add(tree object.Tree, line int, node func() *yamlnode.Node) {
	if p.full() {
		return
	}
	if isListTree(tree) {
		p.addItems(tree, line, node())
		return
	}
	var decrypted source.DecryptedTexts
	if p.decrypted != nil {
		decrypted = p.decrypted[identify(tree)]
		problems, warnings := len(p.Problems), len(p.Warnings)
		defer func() {
			hideDecrypted(p.Problems[problems:], decrypted)
			hideDecrypted(p.Warnings[warnings:], decrypted)
		}()
	}
	if p.rendering != nil {
		p.install(tree)
	}
	rules, badRules := p.prepareHook(tree)
	if rules.IsTest() && !p.hooksInPlace {
		p.Skipped = "a Helm test, which syncd does not run"
		return
	}
	if p.concealed && holdsPlaceholder(tree) && !p.dropEncryptedFields(tree) {
		return
	}
	m, warnings, problems := p.release.NewManifest(tree)
	if p.planned && len(m.Unjudged) > 0 {
		warnings = append(warnings, p.release.Unchecked(m.Unjudged)...)
		if m.Key.Is(object.Secret) { // a misspelt stringData would be shown
			m, _, problems = p.release.NewManifest(object.WithoutUnknown(m.Tree()))
		}
	}
	for _, problem := range badRules {
		problem.Object = m.Key.String()
		problems = append(problems, problem)
	}
	m.Unjudged = nil // they may quote decrypted values
	place := func(problem object.Problem) object.Problem {
		problem.File, problem.Line = p.Path, line
		if problem.Field != "" {
			problem.Line = locate(node(), line, problem.Field)
		}
		return problem
	}
	for _, warning := range warnings {
		if len(p.Warnings) <= object.MaxProblems {
			p.Warnings = append(p.Warnings, place(warning))
		}
	}
	for _, problem := range problems {
		p.Problems = append(p.Problems, place(problem))
	}
	if len(problems) == 0 {
		m.File, m.Line, m.Decrypted = p.Path, line, decryptedIn(m, decrypted)
		if p.concealed && (p.rendering == nil || p.rendering.Concealed) {
			m.IsPlaceholder = sops.MayBePlaceholder
		}
		if rules.Phases != nil && !p.hooksInPlace {
			p.Hooks = append(p.Hooks, app.Hook{Manifest: m, HookRules: rules})
		} else {
			p.Manifests = append(p.Manifests, m)
		}
	}
}

// prepareHook reads the rules of an object that may be a hook, and gives one with a generateName a name to be checked under.
func (p *parser) prepareHook(tree object.Tree) (app.HookRules, object.Problems) {
	metadata, _ := tree["metadata"].(object.Tree)
	annotations, _ := metadata["annotations"].(object.Tree)
	hooks := source.AnyHooks
	if p.rendering != nil {
		hooks = p.rendering.Hooks
	}
	helmPhases, _ := annotations["helm.sh/hook"].(string)
	if !app.MayBeHook(annotations) || hooks == source.NoHooks || hooks == source.HelmHooks && helmPhases == "" {
		return app.HookRules{}, nil
	}
	if hooks == source.HelmHooks { // Argo CD's would win, here and when the stored hook is read again
		maps.DeleteFunc(annotations, func(name string, _ any) bool {
			return strings.HasPrefix(name, "argocd.argoproj.io/hook") || name == app.WaveAnnotation
		})
	}
	texts := map[string]string{}
	for name, value := range annotations {
		texts[name], _ = value.(string) // any other value is refused with the rest of the object
	}
	rules, problems := app.HookRulesOf(texts)
	if prefix, _ := metadata["generateName"].(string); rules.Phases != nil && prefix != "" && metadata["name"] == nil {
		metadata["name"] = app.StandInName(prefix)
	}
	if hooks == source.ArgoHooks {
		rules = rules.UnderArgo()
	}
	return rules, problems
}

// IsList tells a RoleList from a custom kind such as AllowList, which has a name.
func IsList(kind string, hasItems, hasName bool) bool {
	return kind == "List" || strings.HasSuffix(kind, "List") && hasItems && !hasName
}

func isListTree(tree object.Tree) bool {
	kind, _ := tree["kind"].(string)
	_, hasItems := tree["items"]
	metadata, _ := tree["metadata"].(object.Tree)
	return IsList(kind, hasItems, metadata["name"] != nil)
}

func (p *parser) addItems(list object.Tree, line int, node *yamlnode.Node) {
	for _, key := range slices.Sorted(maps.Keys(list)) {
		if !p.full() && !slices.Contains([]string{"apiVersion", "kind", "metadata", "items"}, key) {
			p.refuse(locate(node, line, key), "a list has no field %q; its objects go under items", key)
		}
	}
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		p.refuse(locate(node, line, "items"), "items is not a list; start each object with \"- \"")
	}
	_, nodes := entry(node, "items")
	for i, item := range items {
		itemLine, itemNode := line, element(nodes, i)
		if itemNode != nil {
			itemLine = itemNode.Line
		}
		tree, ok := item.(object.Tree)
		if !ok {
			p.refuse(itemLine, "items[%d] is not an object", i)
			continue
		}
		typeItem(list, tree)
		p.add(tree, itemLine, func() *yamlnode.Node { return itemNode })
	}
}

// typeItem gives an item of a typed list its type, which the API server leaves out.
func typeItem(list object.Tree, item any) {
	kind := strings.TrimSuffix(list["kind"].(string), "List")
	if tree, ok := item.(object.Tree); ok && kind != "" && tree["apiVersion"] == nil && tree["kind"] == nil {
		tree["apiVersion"], tree["kind"] = list["apiVersion"], kind
	}
}

// Document reads text that holds exactly one object, and leaves checking it to the caller.
func Document(content []byte) (object.Tree, object.Problems) {
	p := newParser("manifest", content)
	var trees []object.Tree
	for doc := range drain(p.split(Decode(content))) {
		if tree, why := p.read(doc); tree != nil {
			trees = append(trees, tree)
		} else if why != "" {
			p.refuse(doc.line, stray)
		}
	}
	if len(p.Problems) == 0 && len(trees) != 1 {
		p.refuse(0, "holds %d objects; give exactly one", len(trees))
	}
	if len(p.Problems) > 0 {
		return nil, p.Problems
	}
	return trees[0], nil
}
