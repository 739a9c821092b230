package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// Draws keeps the values that a source's chart drew by chance, so that they stay the same.
type Draws interface {
	Drawn(key string) (json.RawMessage, bool)
	// Keep must have stored them durably when it returns.
	Keep(drawn map[string]json.RawMessage) error
}

// chancy are the template functions whose result differs from call to call.
var chancy = strings.Fields(`now randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES
	genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)

// announced returns a template that tells the dice when it starts and ends. Its lines keep their numbers.
func announced(name string, text []byte) []byte {
	return fmt.Appendf(nil, "{{syncdEnter %q}}%s{{syncdLeave}}", name, text)
}

// maxRepeat bounds what a template may ask for by number, since a running template can't be stopped.
const maxRepeat = 1_000_000

// dice answers each call of a chancy function as it was answered the first time. A call is known by
// its template, its arguments and how many like it came before, so a password never moves to another file.
type dice struct {
	draws   Draws
	fresh   map[string]json.RawMessage
	running []frame // a template may include another, which then draws what it draws by itself
}

type frame struct {
	template string
	calls    map[string]int
}

func newDice(draws Draws) *dice {
	return &dice{draws: draws, fresh: map[string]json.RawMessage{}}
}

func (d *dice) functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	functions := template.FuncMap{
		"syncdEnter": func(name string) string { d.running = append(d.running, frame{name, map[string]int{}}); return "" },
		"syncdLeave": func() string { d.running = d.running[:len(d.running)-1]; return "" },
	}
	for _, name := range chancy {
		functions[name] = d.remembered(name, reflect.ValueOf(all[name]))
	}
	for _, name := range strings.Fields("until untilStep seq repeat indent nindent randAlpha randAlphaNum randAscii randNumeric randBytes") {
		if functions[name] == nil {
			functions[name] = all[name]
		}
		functions[name] = bounded(name, reflect.ValueOf(functions[name]))
	}
	return functions
}

func (d *dice) remembered(name string, function reflect.Value) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		current := d.running[len(d.running)-1]
		call := fmt.Sprintf("%q %s", current.template, name)
		for _, argument := range arguments {
			call += fmt.Sprintf(" %#v", argument)
		}
		current.calls[call]++
		key := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, call, current.calls[call])))
		drawn, ok := d.draws.Drawn(key)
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

// bounded refuses a huge count. A template turns the panic into an error at its line.
func bounded(name string, function reflect.Value) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		for _, argument := range arguments {
			numbers, _ := argument.Interface().([]int)
			if argument.CanInt() {
				numbers = []int{int(argument.Int())}
			}
			for _, n := range numbers {
				if n > maxRepeat || n < -maxRepeat {
					panic(fmt.Sprintf("%s takes numbers up to %d", name, maxRepeat))
				}
			}
		}
		if function.Type().IsVariadic() {
			return function.CallSlice(arguments)
		}
		return function.Call(arguments)
	}).Interface()
}
