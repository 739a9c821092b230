package object

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// scalar stores a value whose target has no parts to walk, and reports whether it was one.
func (d *decoder) scalar(value any, into reflect.Value) bool {
	switch into.Kind() {
	case reflect.String:
		into.SetString(d.text(value))
		return true
	case reflect.Int32, reflect.Int64:
		into.SetInt(d.integer(value, into.Type().Bits()))
		return true
	case reflect.Bool:
		truth, ok := value.(bool)
		if !ok {
			d.fail("%s is not true or false%s", d.describe(value), unquote(value, truthValue))
		}
		into.SetBool(truth)
		return true
	}
	switch target := into.Addr().Interface().(type) {
	case *[]byte:
		var err error
		if value == Hidden {
			d.fail(placeholderMessage)
		} else if *target, err = base64.StdEncoding.DecodeString(d.text(value)); err != nil {
			d.fail("is not base64; encode it, or put plain text under a Secret's stringData or a ConfigMap's data")
		}
	case *intstr.IntOrString:
		if text, ok := value.(string); ok {
			*target = intstr.FromString(text)
		} else {
			*target = intstr.FromInt32(int32(d.integer(value, 32)))
		}
	case *resource.Quantity:
		*target = d.quantity(value)
	case *metav1.Time, *metav1.MicroTime:
		if !unmarshal(value, target.(json.Unmarshaler)) {
			d.fail("%s is not a time such as 2025-01-31T12:00:00Z", d.describe(value))
		}
	case json.Unmarshaler:
		if !unmarshal(value, target) {
			d.fail("%s is not valid here", d.describe(value))
		}
	default:
		return false
	}
	return true
}

func unmarshal(value any, into json.Unmarshaler) bool {
	data, err := json.Marshal(value)
	return err == nil && into.UnmarshalJSON(data) == nil
}

func (d *decoder) text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case bool:
		d.fail("%s is not a string; quote it (unquoted, YAML reads yes, no, on and off as true or false)", d.describe(value))
	case int, int64, float64:
		d.fail("%s is not a string; quote it", d.describe(value))
	default:
		d.fail("%s is not a string", d.describe(value))
	}
	return ""
}

func (d *decoder) integer(value any, bits int) int64 {
	var n int64
	fits := true
	switch number := value.(type) {
	case int64:
		n = number
	case int:
		n = int64(number)
	case float64:
		if number != math.Trunc(number) {
			d.fail("%s is not a whole number", d.describe(value))
			return 0
		}
		n, fits = int64(number), math.Abs(number) < 1<<63
	default:
		d.fail("%s is not a number%s", d.describe(value), unquote(value, wholeNumber))
	}
	if !fits || bits == 32 && n != int64(int32(n)) {
		d.fail("%s does not fit in %d bits", d.describe(value), bits)
	}
	return n
}

var (
	wholeNumber = regexp.MustCompile(`^-?\d+$`)
	truthValue  = regexp.MustCompile(`^(?i:true|false)$`)
)

// unquote returns the remedy for text that would be right without its quotes.
func unquote(value any, right *regexp.Regexp) string {
	if text, _ := value.(string); right.MatchString(text) {
		return "; remove the quotes"
	}
	return ""
}

// Arithmetic on 1e999999999 takes hours.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)

func (d *decoder) quantity(value any) resource.Quantity {
	switch value.(type) {
	case string, int, int64, float64:
		text := strings.TrimSpace(fmt.Sprint(value))
		if number, ok := value.(float64); ok {
			// The notation decides the quantity's format, so it must be JSON's.
			data, _ := json.Marshal(number) // NaN leaves no text, which is refused below
			text = string(data)
		}
		if !hugeExponent.MatchString(text) {
			if quantity, err := resource.ParseQuantity(text); err == nil {
				return quantity
			}
		}
	}
	d.fail("%s is not a quantity such as 250m, 2 or 512Mi", d.describe(value))
	return resource.Quantity{}
}

// copyJSON copies a value that has no schema.
func (d *decoder) copyJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for name, entry := range value {
			d.enter(step{name, fieldStep})
			entries[name] = d.copyJSON(entry)
			d.leave()
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			d.enter(step{index: i})
			items[i] = d.copyJSON(item)
			d.leave()
		}
		return items
	case int:
		return int64(value)
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value
		}
	case nil, string, bool, int64:
		return value
	}
	d.fail("%s cannot be written as JSON", d.describe(value))
	return nil
}

// describe shows a value in a message.
func (d *decoder) describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	}
	if d.masked {
		return "the value"
	}
	if text, ok := value.(string); ok {
		return quoted(text)
	}
	return fmt.Sprint(value)
}

// quoted shows the start of a text.
func quoted(text string) string {
	const most = 80
	if len(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}
