package kubeapi

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
)

type protobuf interface{ Unmarshal([]byte) error }

func (r *request) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return cmp.Or(mediaType, runtime.ContentTypeJSON)
}

// readInto decodes a JSON or protobuf body. An empty body leaves into as it is.
func (r *request) readInto(into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		return err
	}
	message, takesProtobuf := into.(protobuf)
	switch mediaType := r.mediaType(); {
	case mediaType == runtime.ContentTypeJSON:
		err = json.Unmarshal(body, into)
	case mediaType == runtime.ContentTypeProtobuf && takesProtobuf:
		var envelope runtime.Unknown
		if err = envelope.Unmarshal(bytes.TrimPrefix(body, []byte("k8s\x00"))); err == nil {
			err = message.Unmarshal(envelope.Raw)
		}
	default:
		return unsupported(mediaType + " here; send JSON")
	}
	if err != nil {
		return apierrors.NewBadRequest("the body can't be decoded as " + r.mediaType()) // the cause may quote a Secret
	}
	return nil
}

func unsupported(what string) error {
	return failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "syncd's embedded store doesn't take "+what)
}

// readObject decodes the body as an object of the request's kind and namespace, without its status.
func (r *request) readObject() (object.Typed, error) {
	var tree object.Tree
	if r.mediaType() == runtime.ContentTypeProtobuf {
		typed := object.New(r.gvk())
		if err := r.readInto(typed); err != nil {
			return nil, err
		}
		tree = object.TreeOf(typed)
	} else if err := r.readInto(&tree); err != nil {
		return nil, err
	}
	if tree == nil {
		return nil, apierrors.NewBadRequest("the body holds no object")
	}
	for name, value := range map[string]string{"apiVersion": r.gvk().GroupVersion().String(), "kind": r.kind.Kind} {
		if given := tree[name]; given != nil && given != "" && given != value {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the object's %s is %v, but the request is for %s", name, given, value))
		}
		tree[name] = value
	}
	delete(tree, "status")
	typed, problems := object.FromTree(tree)
	if problems != nil {
		return nil, apierrors.NewBadRequest(problems.Error())
	}
	if given := typed.GetNamespace(); r.kind.Namespaced && given != "" && given != r.namespace {
		return nil, apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	typed.SetNamespace(r.namespace)
	return typed, nil
}
