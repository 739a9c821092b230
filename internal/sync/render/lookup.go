package render

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// secretVariation is what a build is shown of the Secrets that it looks up.
type secretVariation int

const (
	sameSecrets secretVariation = iota
	otherSecrets
	noSecrets
)

// lookup is the template function. It gives an empty map if there is no such object.
func (b *build) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	q, answers := source.Lookup{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, &b.daemon.target
	reply, known := answers.lookups[q]
	if !known {
		if answers.lookups == nil {
			answers.lookups = map[source.Lookup]lookupReply{}
		}
		reply = ask[lookupReply](b.daemon, lookupRequest(q))
		answers.lookups[q] = reply
	}
	found, isSecret := object.Tree{}, !strings.Contains(apiVersion, "/") && kind == object.Secret.Kind
	if reply.Failure != "" {
		return found, errors.New(reply.Failure)
	}
	if len(reply.JSON) == 0 || (isSecret || reply.Hidden != nil) && b.secretLookups == noSecrets {
		return found, nil
	}
	err := json.Unmarshal(reply.JSON, &found)
	if isSecret {
		items, _ := found["items"].([]any)
		for _, secret := range append(items, found) {
			b.noteSecret(secret.(object.Tree))
		}
	}
	if reply.Hidden != nil {
		b.noteHidden(found, reply.Hidden)
	}
	return found, err
}

// noteHidden is noteSecret for the texts of any object that were themselves made from a Secret, or decrypted.
func (b *build) noteHidden(value any, hidden []string) any {
	switch value := value.(type) {
	case object.Tree:
		for key, member := range value {
			value[key] = b.noteHidden(member, hidden)
		}
	case []any:
		for i, item := range value {
			value[i] = b.noteHidden(item, hidden)
		}
	case string:
		if !slices.ContainsFunc(hidden, func(secret string) bool {
			return secret == value || len(secret) >= minSearchText && strings.Contains(value, secret)
		}) {
			break
		}
		other, parts := sops.OtherTextFor(value)
		b.lookedUp = append(b.lookedUp, parts...)
		if b.secretLookups == otherSecrets {
			return other
		}
	}
	return value
}

// noteSecret has the values of a Secret hidden wherever the chart puts them, and changes them in a build that finds out where that is.
func (b *build) noteSecret(secret object.Tree) {
	if metadata, _ := secret["metadata"].(object.Tree); metadata != nil {
		annotations, _ := metadata["annotations"].(object.Tree)
		delete(annotations, object.LastAppliedAnnotation) // it repeats them
	}
	data, _ := secret["data"].(object.Tree)
	for key, value := range data {
		encoded, _ := value.(string)
		plain, _ := base64.StdEncoding.DecodeString(encoded) // the target encoded it
		other, parts := sops.OtherTextFor(string(plain))
		if len(parts) > 0 {
			b.lookedUp = append(append(b.lookedUp, parts...), encoded)
		}
		if b.secretLookups == otherSecrets {
			data[key] = base64.StdEncoding.EncodeToString([]byte(other))
		}
	}
}
