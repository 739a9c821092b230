package kubeapi

import (
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/state"
)

// write sends a change down the engine's write path, as the request's actor.
func (s *server) write(r *request, write override.Write) (*object.Object, error) {
	dryRun := r.parameter("dryRun")
	if dryRun != "" && dryRun != metav1.DryRunAll {
		return nil, apierrors.NewBadRequest(`dryRun must be "All"`)
	}
	write.Key, write.Actor, write.DryRun = r.key(), r.actor, write.DryRun || dryRun != ""
	write.Reason = fmt.Sprintf("%.100s", r.Header.Get("Kubectl-Command"))
	result, err := s.writer.Write(r.Context(), write)
	return result, r.translate(err)
}

// change is write for an object that must exist.
func (s *server) change(r *request, write override.Write, mutate override.Mutation) (*object.Object, error) {
	write.Mutate = func(live *state.Entry) (object.Typed, error) {
		if live == nil {
			return nil, apierrors.NewNotFound(r.resource(), r.name)
		}
		next, err := mutate(live)
		if next == nil || err != nil {
			return nil, err
		}
		if next.GetName() != r.name {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", next.GetName(), r.name))
		}
		return r.inStoredVersion(next, &live.Object)
	}
	return s.write(r, write)
}

func (s *server) create(w http.ResponseWriter, r *request) error {
	next, err := r.readObject()
	if err != nil {
		return err
	}
	next.SetResourceVersion("")
	if prefix := next.GetGenerateName(); next.GetName() == "" && prefix != "" {
		next.SetName(object.GenerateName(prefix))
	}
	r.name = next.GetName()
	created, err := s.write(r, override.Write{Mutate: func(live *state.Entry) (object.Typed, error) {
		if r.kind.Namespaced && s.store.Read().Get(object.Namespace.Key("", r.namespace)) == nil {
			return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, r.namespace)
		} else if live != nil {
			return nil, apierrors.NewAlreadyExists(r.resource(), r.name)
		}
		return next, nil
	}})
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, r.decode(created))
}

func (s *server) update(w http.ResponseWriter, r *request) error {
	next, err := r.readObject()
	if err != nil {
		return err
	}
	return s.replyChanged(w, r, func(*state.Entry) (object.Typed, error) { return next, nil })
}

func (s *server) patch(w http.ResponseWriter, r *request) error {
	apply, err := r.readPatch()
	if err != nil {
		return err
	}
	return s.replyChanged(w, r, func(live *state.Entry) (object.Typed, error) {
		tree, err := apply(r.decode(&live.Object))
		if err != nil {
			return nil, err
		}
		next, problems := object.FromTree(tree)
		if problems != nil {
			return nil, &api.Invalid{Problems: problems}
		}
		return next, nil
	})
}

func (s *server) replyChanged(w http.ResponseWriter, r *request, mutate override.Mutation) error {
	changed, err := s.change(r, override.Write{}, mutate)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, r.decode(changed))
}

// readPatch returns what applies the request's patch.
func (r *request) readPatch() (func(object.Typed) (object.Tree, error), error) {
	patchType := types.PatchType(r.mediaType())
	switch patchType {
	case types.JSONPatchType, types.MergePatchType, types.StrategicMergePatchType:
	case types.ApplyYAMLPatchType, types.ApplyCBORPatchType:
		return nil, unsupported("server-side apply; leave out --server-side")
	default:
		return nil, unsupported(string(patchType) + " as a patch")
	}
	patch, err := io.ReadAll(r.Body)
	return func(target object.Typed) (object.Tree, error) {
		if patchType == types.StrategicMergePatchType && !object.HasSchema(target) {
			return nil, unsupported("a strategic merge patch for a kind without a schema; use --type merge")
		}
		tree, err := object.Patched(target, patchType, patch)
		if err != nil {
			return nil, &api.Invalid{Problems: object.Problems{{Field: "patch", Message: err.Error()}}}
		}
		return tree, nil
	}, err
}
