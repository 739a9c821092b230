package object_test

import (
	"slices"
	"testing"

	"syncd/internal/object"
)

func TestKindsOfOneNamePrintApart(t *testing.T) {
	got := object.Labels([]object.Key{
		{Kind: "Service", Name: "web"},
		{Group: "serving.example", Kind: "Job", Name: "web"},
		{Group: "a.example", Kind: "Cluster", Namespace: "shop", Name: "db"},
		{Group: "b.example", Kind: "Cluster", Name: "db"},
		{Group: "b.example", Kind: "Gadget", Name: "one"},
	})
	want := []string{"Service web", "Job.serving.example web", "Cluster.a.example shop/db", "Cluster.b.example db", "Gadget one"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
