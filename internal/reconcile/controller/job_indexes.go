package controller

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

// noIndex stands for the index of a Pod that has none, or one past its Job's completions.
const noIndex = -1

// indexSet is some of an Indexed Job's completion indexes.
type indexSet map[int]bool

func (r *jobRun) indexed() bool { return *r.Spec.CompletionMode == batchv1.IndexedCompletion }

func (r *jobRun) indexOf(pod *corev1.Pod) int {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	if err != nil || !r.indexed() || index < 0 || index >= int(*r.Spec.Completions) {
		return noIndex
	}
	return index
}

// parseIndexes reads a list from the Job's status, and leaves out the indexes past the Job's completions.
func (r *jobRun) parseIndexes(text *string) indexSet {
	set := indexSet{}
	ranges, _ := object.ParseIndexes(ptr.Deref(text, "")) // String wrote it
	for _, span := range ranges {
		for i := span.First; i <= span.Last && i < int(*r.Spec.Completions); i++ {
			set[i] = true
		}
	}
	return set
}

// String writes the set as a status has it: "0,1,3-5".
func (s indexSet) String() string {
	var parts []string
	for sorted := slices.Sorted(maps.Keys(s)); len(sorted) > 0; {
		length := 1
		for s[sorted[0]+length] {
			length++
		}
		if length < 3 {
			length = 1
			parts = append(parts, strconv.Itoa(sorted[0]))
		} else {
			parts = append(parts, fmt.Sprint(sorted[0], "-", sorted[length-1]))
		}
		sorted = sorted[length:]
	}
	return strings.Join(parts, ",")
}

// matchingSuccessRule returns the position of the first rule of the success policy that holds, or -1.
func (r *jobRun) matchingSuccessRule() int {
	if r.Spec.SuccessPolicy == nil || len(r.completed) == 0 {
		return -1
	}
	return slices.IndexFunc(r.Spec.SuccessPolicy.Rules, func(rule batchv1.SuccessPolicyRule) bool {
		if rule.SucceededIndexes == nil {
			return rule.SucceededCount != nil && len(r.completed) >= int(*rule.SucceededCount)
		}
		var named, succeeded int
		ranges, _ := object.ParseIndexes(*rule.SucceededIndexes) // a rule that can't be read names none
		for _, span := range ranges {
			named += span.Last - span.First + 1
			for index := range r.completed {
				if span.First <= index && index <= span.Last {
					succeeded++
				}
			}
		}
		return named > 0 && (succeeded == named || rule.SucceededCount != nil && succeeded >= int(*rule.SucceededCount))
	})
}
