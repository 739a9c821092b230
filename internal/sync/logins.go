package sync

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file keeps a login that is written in a pointer's URL out of sight.

var addressField = regexp.MustCompile(`\.(url|repoURL|server)$`)

// addressesWithLogin returns such URLs of an object of a delivery kind.
func addressesWithLogin(m *object.Manifest) (addresses []string) {
	if !app.IsDelivery(m.Key.GroupKind()) || !bytes.Contains(m.JSON, []byte("@")) {
		return nil
	}
	for field, values := range object.ValuesByField(m.Tree()) {
		if addressField.MatchString(field) && !strings.Contains(field, ".values") {
			addresses = append(addresses, slices.DeleteFunc(values, func(value string) bool { return !strings.Contains(value, "@") || source.Redact(value) == value })...)
		}
	}
	slices.Sort(addresses)
	return addresses
}
