package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// GeneratedValues keeps the values that charts drew by chance, so that they stay the same.
type GeneratedValues interface {
	Drawn(key string) (json.RawMessage, bool)
	// Keep must have stored them durably when it returns.
	Keep(drawn map[string]json.RawMessage) error
}

// chancy are the template functions whose result differs from call to call.
var chancy = strings.Fields(`now randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES
	genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)

// dice answers each call of a chancy function as it was answered the first time. A call is known by its
// release, its template, the key or variable that it fills, its arguments, and how many like it came before.
// How keys are made is part of the store's format: another way would draw every password again.
type dice struct {
	draws     GeneratedValues
	release   string
	functions template.FuncMap
	fresh     map[string]json.RawMessage
	running   []frame // a template may include another, which then draws what it draws by itself
}

type frame struct {
	template string
	calls    map[string]int
}

func newDice(draws GeneratedValues, release string, m *meter) *dice {
	d := &dice{draws: draws, release: release, functions: steadyFunctions(), fresh: map[string]json.RawMessage{}}
	maps.Copy(d.functions, m.functions())
	d.functions["syncdEnter"] = func(name string) string { d.running = append(d.running, frame{name, map[string]int{}}); return "" }
	d.functions["syncdLeave"] = func() string { d.running = d.running[:len(d.running)-1]; return "" }
	for _, name := range chancy {
		d.functions[name] = d.remembered(name, "") // for a call that tpl finds in a value
	}
	return d
}

var (
	// filled matches up to the last YAML key or variable of a line.
	filled     = regexp.MustCompile(`^.*(?:^|[^\w.$-])([\w.-]+"?: |\$\w+ *:?=)`)
	siteSuffix = regexp.MustCompile(`_at_[0-9a-f]*`)
)

// load returns a template that tells the dice when it starts and ends, that calls a function
// of its own in each place that draws, and that is metered. Its lines keep their numbers.
func (d *dice) load(name string, content []byte) []byte {
	text := string(content)
	trees := parseTemplate(text)
	if trees == nil {
		return content
	}
	var insertions []insertion
	for _, tree := range trees {
		walk(tree.Root, func(node parse.Node) {
			if call, ok := node.(*parse.IdentifierNode); ok && slices.Contains(chancy, call.Ident) {
				var site string
				before := text[:call.Pos]
				if match := filled.FindStringSubmatch(before[strings.LastIndexByte(before, '\n')+1:]); match != nil {
					site = strings.TrimRight(match[1], `":= `)
				}
				suffix := fmt.Sprintf("_at_%x", site)
				d.functions[call.Ident+suffix] = d.remembered(call.Ident, site)
				insertions = append(insertions, insertion{len(before) + len(call.Ident), suffix})
			}
		})
	}
	return []byte(surround(fmt.Sprintf("syncdEnter %q", name), insert(text, append(insertions, metering(text, trees)...)), "syncdLeave"))
}

func (d *dice) remembered(name, site string) any {
	function := reflect.ValueOf(boundedFunctions()[name])
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		current := d.running[len(d.running)-1]
		call := fmt.Appendf(nil, "%q %q %q %s", d.release, current.template, site, name)
		for _, argument := range arguments {
			text, _ := json.Marshal(argument.Interface()) // text, numbers, lists of them and certificates
			call = append(append(call, ' '), text...)
		}
		current.calls[string(call)]++
		key := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s #%d", call, current.calls[string(call)])))
		drawn, ok := d.draws.Drawn(key)
		if !ok {
			drawn, ok = d.fresh[key]
		}
		if !ok {
			results := function.Call(arguments)
			if len(results) == 2 && !results[1].IsNil() {
				return results
			}
			drawn, _ = json.Marshal(results[0].Interface()) // text, a number, a time or a certificate
			d.fresh[key] = drawn
		}
		// A fresh value takes this way too, so that it prints as it will next time.
		results := make([]reflect.Value, function.Type().NumOut())
		for i := range results {
			results[i] = reflect.New(function.Type().Out(i)).Elem()
		}
		_ = json.Unmarshal(drawn, results[0].Addr().Interface()) // it was encoded from this type
		return results
	}).Interface()
}

func (d *dice) keep() error { return d.draws.Keep(d.fresh) }
