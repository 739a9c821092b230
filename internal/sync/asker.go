package sync

import (
	"cmp"
	"context"

	"syncd/internal/app"
	"syncd/internal/object"
)

// asker is the app.Tree of one resolution of a pointer.
type asker struct {
	ctx    context.Context
	source *sourceSyncer
	asked  map[question]*answer
	err    error
}

func (t *asker) all(q question) []*app.Declaration {
	found, err := t.source.answers.ask(t.ctx, q)
	t.asked[q], t.err = found, cmp.Or(t.err, err)
	return found.found
}

func (t *asker) one(q question) *app.Declaration {
	if q.key.Name == "" { // which would ask for a list
		return nil
	}
	return cmp.Or(t.all(q)...)
}

func (t *asker) Declared(key object.Key) *app.Declaration {
	return t.one(question{verb: askDeclared, key: key})
}

func (t *asker) AllDeclared(kind object.GroupKind, namespace string) []*app.Declaration {
	return t.all(question{verb: askAllDeclared, key: kind.Key(namespace, "")})
}

func (t *asker) Find(key object.Key) *app.Declaration {
	version := "v1"
	if key.Is(app.AppProject) {
		version = "v1alpha1"
	}
	return t.one(question{verb: askFind, key: key, version: version})
}

func (t *asker) Secrets(namespace, label string) []*app.Declaration {
	return t.all(question{verb: askSecrets, key: object.Secret.Key(namespace, ""), version: "v1", label: label})
}

func (t *asker) Revision() string {
	t.all(question{verb: askRevision})
	return t.asked[question{verb: askRevision}].text
}

func (t *asker) IsSelf(url, ref string) bool { return t.Self().Is(url, ref) }
func (t *asker) Self() app.Self              { return *t.source.self }
func (t *asker) Path() string                { return t.source.settings.Path }
func (t *asker) Destinations() []string      { return t.source.settings.Destinations }
func (t *asker) IsPlan() bool                { return t.source.engine.options.Preview }
