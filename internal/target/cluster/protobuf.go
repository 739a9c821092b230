package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	kubewatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"syncd/internal/object"
)

// Built-in kinds are watched as protobuf, which costs syncd and the API server a fraction of what JSON does.

// newestStructs is the release whose fields k8s.io/api has. Protobuf would silently drop those of a later one.
var newestStructs = utilversion.MajorMinor(1, 37)

// lister lists and watches one kind in every namespace.
type lister interface {
	List(context.Context, metav1.ListOptions) (runtime.Object, error)
	Watch(context.Context, metav1.ListOptions) (kubewatch.Interface, error)
}

func newProtobufClient(settings *rest.Config) (rest.Interface, error) {
	settings = rest.CopyConfig(settings)
	settings.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	settings.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return rest.UnversionedRESTClientFor(settings)
}

// lister chooses the encoding for a cluster of some release, which is empty if it is not known.
func (c *client) lister(gvk schema.GroupVersionKind, resource, release string) lister {
	version, err := utilversion.ParseMajorMinor(release)
	if err != nil || version.GreaterThan(newestStructs) || !object.HasSchema(object.New(gvk)) || !scheme.Scheme.Recognizes(gvk) {
		return jsonLister{c.Resource(gvk.GroupVersion().WithResource(resource))}
	}
	return protobufLister{c.protobuf, apiPath(gvk) + "/" + resource}
}

type jsonLister struct{ dynamic.ResourceInterface }

func (l jsonLister) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return l.ResourceInterface.List(ctx, options)
}

type protobufLister struct {
	client rest.Interface
	path   string
}

func (l protobufLister) get(options metav1.ListOptions) *rest.Request {
	return l.client.Get().AbsPath(l.path).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (l protobufLister) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return l.get(options).Do(ctx).Get()
}

func (l protobufLister) Watch(ctx context.Context, options metav1.ListOptions) (kubewatch.Interface, error) {
	options.Watch = true
	return l.get(options).Watch(ctx)
}

// asFromJSON makes of an object that came as protobuf what decode makes of its JSON, so that the two compare as bytes.
func asFromJSON(t object.Typed, gvk schema.GroupVersionKind) object.Typed {
	t.GetObjectKind().SetGroupVersionKind(gvk)
	dropManagersIfControlled(t)
	for _, manager := range t.GetManagedFields() {
		var fields any
		if manager.FieldsV1 != nil && json.Unmarshal(manager.FieldsV1.GetRawBytes(), &fields) == nil {
			sorted, _ := json.Marshal(fields) // it was just decoded
			manager.FieldsV1.SetRawBytes(sorted)
		}
	}
	return t
}
