package env

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
)

// Config finds the ConfigMaps and Secrets that Pods refer to. What it returns is only read.
type Config interface {
	ConfigMap(namespace, name string) (*corev1.ConfigMap, bool)
	Secret(namespace, name string) (*corev1.Secret, bool)
}

// Promises is an optional part of a Config, which a plan has. A promised Secret is one that a cluster's
// controllers would make. Though it doesn't exist, it keeps no Pod from starting, and counts as having every key.
type Promises interface {
	PromisesSecret(namespace, name string) bool
}

// Resolve returns what each container of a Pod would start with now, init
// containers first. It leaves out the image's ENV (see Container.WithImage) and
// the service-link variables, since each new Service would make every Pod stale.
func Resolve(pod *corev1.Pod, config Config) []Container {
	containers := make([]Container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	for i := range pod.Spec.InitContainers {
		c := resolve(pod, &pod.Spec.InitContainers[i], config).Container
		c.Init = true
		containers = append(containers, c)
	}
	for i := range pod.Spec.Containers {
		containers = append(containers, resolve(pod, &pod.Spec.Containers[i], config).Container)
	}
	return containers
}

// resolution is one container's variables while they are laid down, weakest first.
type resolution struct {
	Container
	pod      *corev1.Pod
	config   Config
	index    map[string]int // into Variables, until they are sorted
	expanded int            // the bytes that $(NAME) has produced
}

func resolve(pod *corev1.Pod, spec *corev1.Container, config Config) *resolution {
	r := &resolution{Container: Container{Name: spec.Name, Image: spec.Image}, pod: pod, config: config, index: map[string]int{}}
	for _, from := range spec.EnvFrom {
		r.setAll(from)
	}
	for _, entry := range spec.Env {
		if entry.Value != "" || entry.ValueFrom == nil {
			r.set(entry.Name, r.expand(entry.Value))
		} else if value, ok := r.read(entry.ValueFrom); ok {
			r.set(entry.Name, value)
		}
	}
	for _, word := range spec.Command {
		r.Command = append(r.Command, r.expand(word))
	}
	for _, word := range spec.Args {
		r.Args = append(r.Args, r.expand(word))
	}
	for _, mount := range spec.VolumeMounts {
		r.mount(mount)
	}
	slices.SortFunc(r.Variables, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	r.index = nil
	return r
}

func (r *resolution) set(name string, value Value) {
	if i, ok := r.index[name]; ok {
		v := &r.Variables[i]
		v.Value, v.Shadows = value, slices.Insert(v.Shadows, 0, v.Value)
		return
	}
	r.index[name] = len(r.Variables)
	r.Variables = append(r.Variables, Variable{Name: name, Value: value})
}

func (r *resolution) get(name string) (Value, bool) {
	i, ok := r.index[name]
	if r.index == nil {
		i, ok = find(r.Variables, name)
	}
	if !ok {
		return Value{}, false
	}
	return r.Variables[i].Value, true
}

// setAll lays down one envFrom entry.
func (r *resolution) setAll(from corev1.EnvFromSource) {
	switch {
	case from.ConfigMapRef != nil:
		if configMap, ok := r.configMap(from.ConfigMapRef.Name, from.ConfigMapRef.Optional); ok {
			for key, text := range configMap.Data {
				r.set(from.Prefix+key, configMapValue(from.ConfigMapRef.Name, key, text))
			}
		}
	case from.SecretRef != nil:
		if secret, ok := r.secret(from.SecretRef.Name, from.SecretRef.Optional); ok {
			for key, data := range secret.Data {
				r.set(from.Prefix+key, secretValue(from.SecretRef.Name, key, data))
			}
		}
	}
}

// read follows one valueFrom, and reports whether it gives a value.
func (r *resolution) read(from *corev1.EnvVarSource) (Value, bool) {
	switch {
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		if configMap, ok := r.configMap(ref.Name, ref.Optional); ok {
			if text, ok := configMap.Data[ref.Key]; ok {
				return configMapValue(ref.Name, ref.Key, text), true
			}
			r.missing(ref.Optional, "couldn't find key %s in ConfigMap %s/%s", ref.Key, r.pod.Namespace, ref.Name)
		}
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		if secret, ok := r.secret(ref.Name, ref.Optional); ok {
			if data, ok := secret.Data[ref.Key]; ok {
				return secretValue(ref.Name, ref.Key, data), true
			}
			r.missing(ref.Optional, "couldn't find key %s in Secret %s/%s", ref.Key, r.pod.Namespace, ref.Name)
		} else if r.isPromised(ref.Name) {
			return secretValue(ref.Name, ref.Key, nil), true
		}
	case from.FieldRef != nil:
		return r.field(from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		return r.resource(from.ResourceFieldRef)
	case from.FileKeyRef != nil:
		ref := from.FileKeyRef
		return Value{Origin: Field, From: fmt.Sprintf("volume %s, file %s, key %s (known only once the Pod runs)", ref.VolumeName, ref.Path, ref.Key)}, true
	}
	return Value{}, false
}

func (r *resolution) configMap(name string, optional *bool) (*corev1.ConfigMap, bool) {
	configMap, ok := r.config.ConfigMap(r.pod.Namespace, name)
	if !ok {
		r.missing(optional, "configmap %q not found", name)
	}
	return configMap, ok
}

func (r *resolution) secret(name string, optional *bool) (*corev1.Secret, bool) {
	secret, ok := r.config.Secret(r.pod.Namespace, name)
	if !ok && !r.isPromised(name) {
		r.missing(optional, "secret %q not found", name)
	}
	return secret, ok
}

func (r *resolution) isPromised(secret string) bool {
	promises, ok := r.config.(Promises)
	return ok && promises.PromisesSecret(r.pod.Namespace, secret)
}

func (r *resolution) missing(optional *bool, format string, args ...any) {
	if !isSet(optional) {
		r.fail(format, args...)
	}
}

// fail keeps the first error, which is where the kubelet would stop.
func (r *resolution) fail(format string, args ...any) {
	if r.Error == "" {
		r.Error = fmt.Sprintf(format, args...)
	}
}

func isSet(flag *bool) bool { return flag != nil && *flag }

func configMapValue(name, key, text string) Value {
	return Value{Value: text, Origin: ConfigMap, From: "ConfigMap " + name + ", key " + key}
}

// secretValue quotes bytes that are not UTF-8. JSON would replace them, and the
// stored value would then differ from every fresh one.
func secretValue(name, key string, data []byte) Value {
	text := string(data)
	if !utf8.ValidString(text) {
		text = strconv.Quote(text)
	}
	return Value{Value: text, Origin: Secret, From: "Secret " + name + ", key " + key, Secret: true}
}

// IsBinary reports whether a value is bytes that no process can be given as text.
func (v Value) IsBinary() bool {
	bytes, err := strconv.Unquote(v.Value)
	return strings.Contains(v.Value, "\x00") || v.Origin == Secret && err == nil && !utf8.ValidString(bytes) && strconv.Quote(bytes) == v.Value
}
