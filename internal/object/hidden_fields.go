package object

import (
	"fmt"
	"strconv"
	"strings"
)

// FieldValues has the text of each scalar of an object, by a name that its field also has in the object's
// other revisions, its ReplicaSets and its Pods. So .spec.template.spec.containers[0].image is .spec.containers.image,
// as it is in a Pod.
type FieldValues map[string][]string

// ValuesByField returns an object's FieldValues.
func ValuesByField(tree Tree) FieldValues {
	found := FieldValues{}
	found.add("", tree)
	return found
}

func (f FieldValues) add(field string, value any) {
	switch value := value.(type) {
	case nil:
	case Tree:
		if field == ".spec.template" || field == ".spec.jobTemplate" {
			field = ""
		}
		for name, member := range value {
			f.add(field+"."+name, member)
		}
	case []any:
		isContainer := strings.HasSuffix(field, ".containers") || strings.HasSuffix(field, ".initContainers")
		for _, item := range value {
			if members, _ := item.(Tree); members["name"] != nil && !isContainer {
				f.add(fmt.Sprintf("%s[%v]", field, members["name"]), item)
			} else {
				f.add(field, item)
			}
		}
	case float64:
		f[field] = append(f[field], strconv.FormatFloat(value, 'f', -1, 64))
	default:
		f[field] = append(f[field], fmt.Sprint(value))
	}
}
