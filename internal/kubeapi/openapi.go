package kubeapi

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/state"
)

type document = map[string]any

// emptyV2 is the protobuf of an OpenAPI 2 document with no definitions: field 1
// is "2.0". kubectl asks for it to check a List, and then leaves that to the server.
const emptyV2 = "\x0a\x032.0"

func serveOpenAPI(w http.ResponseWriter, live *state.ReadTxn, version string, path []string) error {
	switch {
	case version == "v2":
		w.Header().Set("Content-Type", "application/com.github.proto-openapi.spec.v2.v1.0+protobuf")
		_, _ = w.Write([]byte(emptyV2)) // the client may have gone
		return nil
	case version == "v3" && len(path) == 0:
		paths := document{}
		for _, group := range groups(live) {
			for _, v := range group.Versions {
				prefix := pathOf(schema.GroupVersion{Group: group.Name, Version: v.Version})
				paths[prefix] = document{"serverRelativeURL": "/openapi/v3/" + prefix}
			}
		}
		return reply(w, http.StatusOK, document{"paths": paths})
	case version == "v3":
		gv, _ := splitGroupVersion(path)
		if kinds := kindsOf(live, gv); len(kinds) > 0 {
			return reply(w, http.StatusOK, openAPI(gv, kinds))
		}
	}
	return errNoSuchResource
}

func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "api/" + gv.Version
	}
	return "apis/" + gv.String()
}

// openAPI has what kubectl reads: that the server validates fields, which
// patches a kind takes, and the schemas, for merge keys and for `explain`.
func openAPI(gv schema.GroupVersion, kinds []*object.Kind) document {
	paths, all := document{}, schemas{}
	for _, kind := range kinds {
		gvk := document{"group": gv.Group, "version": gv.Version, "kind": kind.Kind}
		patches := document{string(types.JSONPatchType): document{}, string(types.MergePatchType): document{}}
		name, t := gv.Group+"."+gv.Version+"."+kind.Kind, reflect.TypeOf(object.New(gv.WithKind(kind.Kind))).Elem()
		if t == reflect.TypeFor[unstructured.Unstructured]() {
			all[name] = document{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		} else {
			name, patches[string(types.StrategicMergePatchType)] = all.define(t), document{}
		}
		all[name]["x-kubernetes-group-version-kind"] = []document{gvk}
		path := "/" + pathOf(gv)
		if kind.Namespaced {
			path += "/namespaces/{namespace}"
		}
		paths[path+"/"+kind.Plural+"/{name}"] = document{"patch": document{
			"x-kubernetes-action": "patch", "x-kubernetes-group-version-kind": gvk, "requestBody": document{"content": patches},
			"parameters": []document{{"name": "dryRun", "in": "query"}, {"name": "fieldValidation", "in": "query"}},
			"responses":  document{"200": document{"description": "OK"}},
		}}
	}
	return document{"openapi": "3.0.0", "info": document{"title": "syncd", "version": "v" + object.KubernetesRelease}, "paths": paths, "components": document{"schemas": all}}
}

// schemas derives schemas from the structs of k8s.io/api, for which no complete OpenAPI can be imported.
type schemas map[string]document

func (s schemas) define(t reflect.Type) string {
	host, rest, _ := strings.Cut(t.PkgPath(), "/")
	labels := strings.Split(host, ".")
	slices.Reverse(labels)
	name := strings.Join(labels, ".") + "." + strings.ReplaceAll(rest, "/", ".") + "." + t.Name()
	if s[name] != nil {
		return name
	}
	switch value := reflect.New(t).Interface().(type) {
	case interface{ OpenAPISchemaType() []string }: // a quantity, a time, or an integer or string
		s[name] = document{"type": value.OpenAPISchemaType()[0]}
	default:
		s[name] = document{"type": "object", "description": descriptions(t)[""]}
		s[name]["properties"] = s.properties(t)
	}
	return name
}

func descriptions(t reflect.Type) map[string]string {
	if documented, ok := reflect.New(t).Interface().(interface{ SwaggerDoc() map[string]string }); ok {
		return documented.SwaggerDoc()
	}
	return nil
}

func (s schemas) properties(t reflect.Type) document {
	properties := document{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			maps.Copy(properties, s.properties(field.Type))
		}
		if name == "" || name == "-" {
			continue
		}
		property := s.of(field.Type)
		property["description"] = descriptions(t)[name]
		for tag, extension := range map[string]string{"patchMergeKey": "x-kubernetes-patch-merge-key", "patchStrategy": "x-kubernetes-patch-strategy"} {
			if value := field.Tag.Get(tag); value != "" {
				property[extension] = value
			}
		}
		properties[name] = property
	}
	return properties
}

func (s schemas) of(t reflect.Type) document {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return s.of(t.Elem())
	case kind == reflect.Struct:
		return document{"allOf": []document{{"$ref": "#/components/schemas/" + s.define(t)}}}
	case kind == reflect.Map:
		return document{"type": "object", "additionalProperties": s.of(t.Elem())}
	case kind == reflect.String, t == reflect.TypeFor[[]byte]():
		return document{"type": "string"}
	case kind == reflect.Slice:
		return document{"type": "array", "items": s.of(t.Elem())}
	case kind == reflect.Bool:
		return document{"type": "boolean"}
	}
	return document{"type": "integer"}
}
