package web

import (
	"net/http"

	"syncd/internal/sync"
)

const (
	overviewWorkloads = 20
	pageSize          = 50
)

type overviewPage struct {
	sync.Status
	Workloads sync.WorkloadList
	Inert     []string
}

func (s *server) overview(*http.Request) (*page, error) {
	workloads, err := s.Engine.Workloads(sync.Query{Limit: overviewWorkloads})
	return &page{Template: "overview", Title: "Overview", Data: overviewPage{s.Engine.Status(), workloads, s.Engine.InertKinds()}}, err
}

func (s *server) workloads(r *http.Request) (*page, error) {
	workloads, err := s.Engine.Workloads(sync.Query{Search: r.FormValue("q"), Limit: pageSize, Continue: r.FormValue("continue")})
	return &page{Template: "workloads", Title: "Workloads", Data: workloads}, err
}

func (s *server) podEnv(r *http.Request) (*page, error) {
	containers, err := s.Engine.Env(r.Context(), s.Images, r.PathValue("namespace"), r.PathValue("pod"))
	return &page{Template: "env", Title: "Pod " + r.PathValue("pod"), Data: containers}, err
}
