package env

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// maxExpanded bounds what $(NAME) may produce in one container: forty variables
// that each double the last would fill any memory. Linux gives a process about
// this much for its arguments and environment together.
const maxExpanded = 2 << 20

// ProbeCommand expands an exec probe's command as the kubelet does: from the env entries
// as they are written, so one with valueFrom is empty, and envFrom gives nothing.
func ProbeCommand(command []string, entries []corev1.EnvVar) []string {
	r := &resolution{index: map[string]int{}}
	for _, entry := range entries {
		r.set(entry.Name, Value{Value: entry.Value})
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = r.expand(word).Value
	}
	return words
}

// expand replaces each $(NAME) that is set so far, once. $$ is $, and all else stays.
func (r *resolution) expand(text string) Value {
	result := Value{Value: text, Origin: Literal}
	if !strings.Contains(text, "$") {
		return result
	}
	var out strings.Builder
	closable := true // false once no ")" is left, so that it is not sought again
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			break
		}
		if closable && strings.HasPrefix(rest, "(") {
			var name string
			if name, text, closable = strings.Cut(rest[1:], ")"); closable {
				value := r.substitute(name)
				out.WriteString(value.Value)
				result.Secret = result.Secret || value.Secret
				continue
			}
		}
		out.WriteByte('$')
		text = strings.TrimPrefix(rest, "$")
	}
	if out.String() != result.Value {
		result.Value, result.From = out.String(), "expanded from "+result.Value
	}
	return result
}

// substitute returns what stands in place of $(name).
func (r *resolution) substitute(name string) Value {
	if value, ok := r.get(name); ok {
		if r.expanded += len(value.Value); r.expanded <= maxExpanded {
			return value
		}
		r.fail("expanding $(%s) makes the environment larger than %d MiB; mount large values as files", name, maxExpanded>>20)
	}
	return Value{Value: "$(" + name + ")"}
}
