package object

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// warningsFor lists what is valid but probably not meant.
func warningsFor(t Typed) Problems {
	var r report
	if pod, ok := t.(*corev1.Pod); ok {
		r.repeatedVariables(specPath, &pod.Spec)
	} else if template := PodTemplate(t); template != nil {
		path := rulesFor(t).templatePath
		r.repeatedVariables(field.NewPath(path[0], path[1:]...).Child("spec"), &template.Spec)
	}
	return r.problems.about(KeyOf(t))
}

func (r *report) repeatedVariables(at *field.Path, spec *corev1.PodSpec) {
	for list, containers := range map[string][]corev1.Container{"containers": spec.Containers, "initContainers": spec.InitContainers} {
		for i := range containers {
			env := containers[i].Env
			for j, variable := range env {
				if slices.ContainsFunc(env[:j], func(earlier corev1.EnvVar) bool { return earlier.Name == variable.Name }) {
					r.add(at.Child(list).Index(i).Child("env").Index(j), "%s is set more than once; the last value wins", variable.Name)
				}
			}
		}
	}
}
