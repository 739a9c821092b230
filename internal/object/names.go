package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
)

// nameRule says what is wrong with a name, or nothing.
type nameRule func(name string) string

// worded keeps Kubernetes' verdict but not its message, which quotes regular expressions.
func worded(check func(string) []string, fault string) nameRule {
	return func(name string) string {
		if len(check(name)) > 0 {
			return fault
		}
		return ""
	}
}

var (
	dnsSubdomain = worded(validation.IsDNS1123Subdomain,
		"must be at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end")
	dnsLabel = worded(validation.IsDNS1123Label,
		"must be at most 63 lower-case letters, digits and '-', with a letter or digit at each end")
	serviceName = worded(validation.IsDNS1035Label,
		"must be at most 63 lower-case letters, digits and '-', start with a letter and end with a letter or digit")
	pathSegment = worded(content.IsPathSegmentName,
		"must not be '.' or '..', or hold '/' or '%'")
	labelKey = worded(content.IsLabelKey,
		"must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, after an optional prefix such as example.com/")
	labelValue = worded(content.IsLabelValue,
		"must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end")
	dataKey = worded(validation.IsConfigMapKey,
		"must be at most 253 letters, digits, '-', '_' and '.', and must not be '.' or start with '..'")
	variableName = worded(validation.IsRelaxedEnvVarName,
		"must be printable ASCII without '='")
	portName = worded(validation.IsValidPortName,
		"must be at most 15 lower-case letters, digits and single inner '-', with at least one letter")
)

// driverName is a DNS subdomain in either case.
func driverName(name string) string { return dnsSubdomain(strings.ToLower(name)) }
