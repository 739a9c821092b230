package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// Draws keeps the values that charts drew by chance, so that they stay the same.
type Draws interface {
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
	draws     Draws
	release   string
	functions template.FuncMap
	fresh     map[string]json.RawMessage
	running   []frame // a template may include another, which then draws what it draws by itself
}

type frame struct {
	template string
	calls    map[string]int
}

func newDice(draws Draws, release string) *dice {
	d := &dice{draws: draws, release: release, functions: steadyFunctions(), fresh: map[string]json.RawMessage{}}
	d.functions["syncdEnter"] = func(name string) string { d.running = append(d.running, frame{name, map[string]int{}}); return "" }
	d.functions["syncdLeave"] = func() string { d.running = d.running[:len(d.running)-1]; return "" }
	for _, name := range chancy {
		d.functions[name] = d.remembered(name, "") // for a call that tpl finds in a value
	}
	return d
}

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	token  = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|[.$]?\\w+")
	// filled matches up to the last YAML key or variable of a line.
	filled     = regexp.MustCompile(`^.*(?:^|[^\w.$-])([\w.-]+"?: |\$\w+ *:?=)`)
	siteSuffix = regexp.MustCompile(`_at_[0-9a-f]*`)
)

// load returns a template that tells the dice when it starts and ends, and
// that calls a function of its own in each place that draws. Its lines keep their numbers.
func (d *dice) load(name string, content []byte) []byte {
	text, done := string(content), 0
	out := fmt.Appendf(nil, "{{syncdEnter %q}}", name)
	for _, a := range action.FindAllStringIndex(text, -1) {
		for _, t := range token.FindAllStringIndex(text[a[0]:a[1]], -1) {
			start, end := a[0]+t[0], a[0]+t[1]
			if function := text[start:end]; slices.Contains(chancy, function) {
				var site string
				if match := filled.FindStringSubmatch(text[strings.LastIndexByte(text[:start], '\n')+1 : start]); match != nil {
					site = strings.TrimRight(match[1], `":= `)
				}
				own := fmt.Sprintf("%s_at_%x", function, site)
				d.functions[own] = d.remembered(function, site)
				out, done = append(append(out, text[done:start]...), own...), end
			}
		}
	}
	return append(append(out, text[done:]...), "{{syncdLeave}}"...)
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
