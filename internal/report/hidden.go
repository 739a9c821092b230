package report

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/api"
	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// This file hides what SOPS decrypted outside Secrets.

// hidePair hides a field's two values. If one is hidden whole so is the other, which is most likely its successor.
func hidePair(hidden object.HiddenValues, a, b json.RawMessage) (json.RawMessage, json.RawMessage) {
	if len(hidden) == 0 {
		return a, b
	}
	var values [2]any
	for i, text := range []json.RawMessage{a, b} {
		_ = utiljson.Unmarshal(text, &values[i]) // it was stored as JSON, or is absent
		values[i] = hidden.Value(values[i])
	}
	for i, value := range values {
		if value != nil && values[1-i] == object.Hidden {
			values[i] = object.Hidden
		}
	}
	return state.JSON(values[0]), state.JSON(values[1])
}

func hideEach(hidden object.HiddenValues, texts []string) []string {
	for i, text := range texts {
		if hidden.Hides(text) {
			texts[i] = object.Hidden
		}
	}
	return texts
}

// HiddenInEnv returns the hidden values of a Pod or a workload, and of the ConfigMaps that its Pods read.
func HiddenInEnv(live *state.ReadTxn, key object.Key, spec *corev1.PodSpec) object.HiddenValues {
	hidden := live.Hidden(key)
	for _, reference := range env.References(spec) {
		hidden = append(hidden, live.Hidden(reference.Kind.Key(key.Namespace, reference.Name))...)
	}
	return hidden
}

// HideValue hides a variable's value, which may be nil, if it is or holds a hidden one.
func HideValue(hidden object.HiddenValues, v *env.Value) {
	if v == nil {
		return
	}
	if hidden.HidesExpanded(v.Value) {
		v.Value, v.Secret = object.Hidden, true
	}
	v.From = hidden.Text(v.From)
}

// hideInEnv hides each value that is or holds a hidden one.
func hideInEnv(hidden object.HiddenValues, containers []api.ContainerEnv) {
	if len(hidden) == 0 {
		return
	}
	hide := func(v *env.Value) { HideValue(hidden, v) }
	for i := range containers {
		c := &containers[i]
		c.Image, c.Error, c.ImageError = hideEach(hidden, []string{c.Image})[0], hidden.Text(c.Error), hidden.Text(c.ImageError)
		for j := range c.Variables {
			hide((*env.Value)(&c.Variables[j].Value))
			for k := range c.Variables[j].Shadows {
				hide((*env.Value)(&c.Variables[j].Shadows[k]))
			}
		}
		for _, words := range [][]env.Value{c.Command, c.Args} {
			for j := range words {
				hide(&words[j])
			}
		}
		for _, change := range c.Changes {
			hide(change.Old)
			hide(change.New)
		}
		for j, file := range c.Files {
			if slices.Contains(hidden, file.Content) {
				c.Files[j].Content, c.Files[j].Secret = "", true
			}
		}
	}
}
