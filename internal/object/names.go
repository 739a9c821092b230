package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
)

// nameRule says what is wrong with a name, or nothing.
type nameRule func(name string) string

// withMessage uses one of Kubernetes' checks, but replaces its message, which quotes regular expressions.
func withMessage(check func(string) []string, fault string) nameRule {
	return func(name string) string {
		if len(check(name)) > 0 {
			return fault
		}
		return ""
	}
}

var (
	dnsSubdomain = withMessage(validation.IsDNS1123Subdomain,
		"must be at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end")
	dnsLabel = withMessage(validation.IsDNS1123Label,
		"must be at most 63 lower-case letters, digits and '-', with a letter or digit at each end")
	serviceName = withMessage(validation.IsDNS1035Label,
		"must be at most 63 lower-case letters, digits and '-', start with a letter and end with a letter or digit")
	pathSegment = withMessage(content.IsPathSegmentName,
		"must not be '.' or '..', or hold '/' or '%'")
	labelKey = withMessage(content.IsLabelKey,
		"must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, after an optional prefix such as example.com/")
	labelValue = withMessage(content.IsLabelValue,
		"must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end")
	dataKey = withMessage(validation.IsConfigMapKey,
		"must be at most 253 letters, digits, '-', '_' and '.', and must not be '.' or start with '..'")
	variableName = withMessage(validation.IsRelaxedEnvVarName,
		"must be printable ASCII without '='")
	portName = withMessage(validation.IsValidPortName,
		"must be at most 15 lower-case letters, digits and single inner '-', with at least one letter")
)

// driverName is a DNS subdomain in either case.
func driverName(name string) string { return dnsSubdomain(strings.ToLower(name)) }
