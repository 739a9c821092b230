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
	"sync"
	"text/template"
	"unicode"
	"unicode/utf8"

	"github.com/Masterminds/sprig/v3"

	"syncd/internal/app"
	"syncd/internal/sync/source"
)

// GeneratedValues stores what the random functions of charts returned, so that they return the same again.
type GeneratedValues interface {
	Get(key string) (json.RawMessage, bool)
	// Keep must have stored the values durably when it returns.
	Keep(values map[string]json.RawMessage) error
}

// nondeterministic are the template functions whose result differs from call to call.
var nondeterministic = strings.Fields(`now randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES
	genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)

var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

// stableRandom answers each call of a nondeterministic function as it was answered the first time. A call's key is made of
// its release, its template, its site (the YAML key or variable that it fills), its arguments, and how many like it came before.
// How keys are made is part of the store's format: another way would generate every password again.
type stableRandom struct {
	release   string
	stored    func(key string) json.RawMessage // nil for a new key
	keep      func(key string, value json.RawMessage)
	started   func(template string) // is told of each template that Helm itself starts
	functions template.FuncMap      // for Helm to use in place of its own
	running   []runningTemplate     // a template may include another, whose calls count as its own

	// chosen has values to give in place of the stored ones, and draws the calls of the last execution.
	chosen map[string]json.RawMessage
	draws  []draw
	// objectLoops has the templates that may make their objects in a loop.
	objectLoops map[string]func() bool
}

// draw is one call of a nondeterministic function.
type draw struct {
	key      string
	like     string // what it has in common with the calls that only their order tells from it
	template string
	function string
	// movable says that such calls may come and go around it, as in a loop or a helper.
	movable bool
	value   json.RawMessage
	again   func() json.RawMessage // generates another value
}

func (b *build) newRandom(release *source.Release) *stableRandom {
	r := &stableRandom{
		release: release.Namespace + "/" + release.Name,
		stored:  b.daemon.generatedValue,
		keep:    func(key string, value json.RawMessage) { b.generated[key], b.daemon.generated[key] = value, value },
		started: func(template string) { b.daemon.send(progress{b.pathOf(template)}) },
		chosen:  b.daemon.chosen,
	}
	r.makeFunctions()
	if b.unknownValues {
		r.functions["required"] = func(_ string, value any) any {
			if value == nil || value == "" {
				return app.Unknown("value")
			}
			return value
		}
	}
	return r
}

func keyOf(format string, args ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, format, args...)))
}

type runningTemplate struct {
	name  string
	calls map[string]int
}

// makeFunctions must be called first. It also sorts the results of keys and values, which Sprig gives in random order.
func (r *stableRandom) makeFunctions() {
	r.objectLoops = map[string]func() bool{}
	r.functions = template.FuncMap{
		"syncdEnter": func(name string) string {
			if len(r.running) == 0 {
				r.started(name)
			}
			r.running = append(r.running, runningTemplate{name, map[string]int{}})
			return ""
		},
		"syncdLeave": func() string {
			r.running = r.running[:len(r.running)-1]
			return ""
		},
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
	for _, name := range nondeterministic {
		r.functions[name] = r.stable(name, "", true) // for a call that tpl finds in a value
	}
}

var (
	// lastSite matches up to the last YAML key or variable of a line.
	lastSite   = regexp.MustCompile(`^.*(?:^|[^\w.$-])([\w.-]+"?: |\$\w+ *:?=)`)
	siteSuffix = regexp.MustCompile(`_at_[0-9a-f]*(_any)?`)
	// objectLoop matches a template in which a loop begins before an object does.
	objectLoop = regexp.MustCompile(`(?sm)\{\{-?\s*range\b.*^(kind:|---)|\A[^:]*\{\{-?\s*range\b`)
)

// annotate rewrites a template, since Helm doesn't tell a function where it is called from. The template reports its
// start and its end, and each nondeterministic call gets its site as a suffix. No line is added, so errors keep their numbers.
//
//	pw: {{ randAlpha 8 }}    becomes    {{syncdEnter "c/templates/a.yaml"}}pw: {{ randAlpha_at_7077 8 }}{{syncdLeave}}
func (r *stableRandom) annotate(name string, content []byte) []byte {
	text := string(content)
	var calls []call
	if slices.ContainsFunc(nondeterministic, func(function string) bool { return hasWord(text, function) }) { // most are spared the parsing
		var ok bool
		calls, ok = functionCalls(text)
		if !ok {
			return content // Helm reports the syntax error
		}
	} else if strings.LastIndex(text, "{{") > strings.LastIndex(text, "}}") { // what is added would end its last action
		return content
	}
	out, done := fmt.Appendf(nil, "{{syncdEnter %q}}", name), 0
	calls = slices.DeleteFunc(calls, func(c call) bool { return !slices.Contains(nondeterministic, c.Ident) })
	sites := map[string]int{}
	for _, call := range calls {
		sites[siteOf(text, call)]++
	}
	for _, call := range calls {
		site, end := siteOf(text, call), int(call.Pos)+len(call.Ident)
		suffix, movable := fmt.Sprintf("_at_%x", site), call.repeats || sites[site] > 1
		if movable {
			suffix += "_any"
		}
		r.functions[call.Ident+suffix] = r.stable(call.Ident, site, movable)
		out, done = append(out, text[done:end]+suffix...), end
	}
	r.objectLoops[name] = sync.OnceValue(func() bool { return objectLoop.MatchString(text) })
	out = append(out, text[done:]...)
	if strings.HasSuffix(text, "{") { // it would be taken for the start of the action
		return append(out, " {{- syncdLeave}}"...)
	}
	return append(out, "{{syncdLeave}}"...)
}

func siteOf(text string, call call) string {
	before := text[:call.Pos]
	if match := lastSite.FindStringSubmatch(before[strings.LastIndexByte(before, '\n')+1:]); match != nil {
		return strings.TrimRight(match[1], `":= `)
	}
	return ""
}

// stable returns a function like Sprig's of this name, which generates a value only for a new key.
func (r *stableRandom) stable(name, site string, movable bool) any {
	function := reflect.ValueOf(sprigFunctions()[name])
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		current := r.running[len(r.running)-1]
		call := fmt.Appendf(nil, "%q %q %q %s", r.release, current.name, site, name)
		for _, argument := range arguments {
			text, _ := json.Marshal(argument.Interface()) // text, numbers, lists of them and certificates
			call = append(append(call, ' '), text...)
		}
		current.calls[string(call)]++
		key := keyOf("%s #%d", call, current.calls[string(call)])
		value := r.chosen[key]
		if value == nil {
			value = r.stored(key)
		}
		if value == nil {
			results := function.Call(arguments)
			if len(results) == 2 && !results[1].IsNil() {
				return results
			}
			value, _ = json.Marshal(results[0].Interface()) // text, a number, a time or a certificate
			r.keep(key, value)
		}
		r.draws = append(r.draws, draw{
			key: key, like: string(call), template: current.name, function: name, movable: movable, value: value,
			again: func() json.RawMessage {
				other, _ := json.Marshal(function.Call(arguments)[0].Interface())
				return other
			},
		})
		// A new value is decoded too, so that it prints as it will next time.
		results := make([]reflect.Value, function.Type().NumOut())
		for i := range results {
			results[i] = reflect.New(function.Type().Out(i)).Elem()
		}
		_ = json.Unmarshal(value, results[0].Addr().Interface()) // it was encoded from this type
		return results
	}).Interface()
}

// hasWord reports whether a text has a word with no letter before or after it.
func hasWord(text, word string) bool {
	for before, after, found := strings.Cut(text, word); found; before, after, found = strings.Cut(after, word) {
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		if !unicode.IsLetter(last) && !unicode.IsLetter(next) {
			return true
		}
	}
	return false
}
