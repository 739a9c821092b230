package report

import (
	"strconv"
	"testing"

	"syncd/internal/api"
	"syncd/internal/object"
)

func TestSearch(t *testing.T) {
	web, role := object.Deployment.Key("shop", "web-front"), object.Key{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "Ops:Reader"}
	for _, tt := range []struct {
		typed string
		key   object.Key
		want  bool
	}{
		{" ", web, true}, {"WEB", web, true}, {"Ops:R", role, true}, {"reader", role, true},
		{"shop/web", web, true}, {"shop/", web, true}, {"web/shop", web, false}, {"mail/web", web, false},
		{"deploy/web", web, true}, {"Deployments.apps/front", web, true}, {"svc/web", web, false},
		{"deploy/shop/web", web, true}, {"deploy/mail/web", web, false}, {"svc/shop/web", web, false},
		{"front shop", web, true}, {"Deployment shop/web-front", web, true}, {"front mail", web, false},
		{"web sale", web, true}, {"sale", object.Key{}, true}, {"/", object.Key{}, false},
	} {
		if got := ParseSearch(tt.typed).Matches(tt.key, "The Sale"); got != tt.want {
			t.Errorf("%q matches %s: %t", tt.typed, tt.key, got)
		}
	}
}

func TestPageFrom(t *testing.T) {
	all := []int{0, 1, 2, 3, 4, 5, 6}
	for start, want := range map[int]api.Paging{
		0: {First: 1, Last: 3, Total: 7, Continue: "3"},
		2: {First: 3, Last: 5, Total: 7, Continue: "5"},
		3: {First: 4, Last: 6, Total: 7, Continue: "6"},
		4: {First: 5, Last: 7, Total: 7, Previous: "1"},
		7: {First: 8, Last: 7, Total: 7, Previous: "4"},
	} {
		items, got := pageFrom(all, start, 3, strconv.Itoa)
		if got != want || len(items) != want.Last-start {
			t.Errorf("from %d: got %v and %+v, want %+v", start, items, got, want)
		}
	}
}
