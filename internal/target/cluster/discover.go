package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Discover returns the cluster's whole version, and each "group/version" and "group/version/Kind" that it serves.
// An API whose server is down keeps the kinds that it had before, so that an outage takes nothing out of a chart.
func (t *Target) Discover(ctx context.Context, before []string) (version string, apis []string, err error) {
	c, err := t.connect(ctx)
	if err != nil {
		return "", nil, err
	}
	settings := rest.CopyConfig(c.settings)
	settings.Timeout = requestTimeout
	server, err := discovery.NewDiscoveryClientForConfig(settings)
	if err != nil {
		return "", nil, err
	}
	info, err := server.ServerVersion()
	if err != nil {
		return "", nil, fmt.Errorf("asking for the cluster's version: %w", explain(err))
	}
	_, lists, err := server.ServerGroupsAndResources()
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for down := range partial.Groups {
			apis = append(apis, down.String())
			for _, api := range before {
				if strings.HasPrefix(api, down.String()+"/") {
					apis = append(apis, api)
				}
			}
		}
	} else if err != nil {
		return "", nil, fmt.Errorf("asking for the cluster's APIs: %w", explain(err))
	}
	for _, list := range lists {
		apis = append(apis, list.GroupVersion)
		for _, resource := range list.APIResources {
			apis = append(apis, list.GroupVersion+"/"+resource.Kind)
		}
	}
	return info.GitVersion, apis, nil
}
