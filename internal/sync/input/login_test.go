package input

import (
	"testing"

	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/inputtest"
)

func TestARefsOwnLoginIsForItAlone(t *testing.T) {
	repo, registry, elsewhere := inputtest.NewRepository(t), inputtest.NewRegistry(t), inputtest.NewRepository(t)
	repo.AddChart("web", "1.0.0", nil)
	elsewhere.AddChart("web", "1.0.0", nil)
	registry.PushChart("charts", "web", "1.0.0", nil)
	repo.RequireLogin("deploy", "s3cr3t")
	registry.RequireLogin("deploy", "s3cr3t")
	elsewhere.RequireLogin("deploy", "s3cr3t")
	login := app.Login{Username: "deploy", Password: "s3cr3t"}
	s := start(t, "")
	s.refuse(Ref{Kind: Chart, URL: repo.URL, Name: "web", Login: login}, "loopback")

	s = start(t, "", repo.URL, registry.URL)
	for _, url := range []string{repo.URL, registry.URL + "/charts"} {
		ref := Ref{Kind: Chart, URL: url, Name: "web", Version: "1.0.0", Login: login}
		equal(t, "the login in its pin", s.resolve(ref).Login, app.Login{})
		ref.Login.Password = "other"
		s.refuse(ref, "the login was refused")
		ref.Login = app.Login{}
		s.refuse(ref, "a login is needed")
	}
	s.Configure([]config.Mirror{{From: "https://", To: elsewhere.URL + "/none/"}, {From: "https://charts.example.com", To: elsewhere.URL}}, nil)
	s.refuse(Ref{Kind: Chart, URL: "https://charts.example.com", Name: "web", Login: login}, "a login is needed")
}

func TestAnArtifactByItsFilterAndItsLayer(t *testing.T) {
	registry := inputtest.NewRegistry(t)
	for _, tag := range []string{"1.0.0-rc.1", "1.0.0", "1.1.0-beta.1"} {
		registry.PushArtifact("ops", tag, map[string]string{"tag": tag})
	}
	s := start(t, "", registry.URL)
	ref := Ref{Kind: Artifact, URL: registry.URL + "/ops", Version: ">=1.0.0-0"}
	equal(t, "the newest", s.resolve(ref).Resolved, "1.1.0-beta.1")
	ref.VersionFilter = "-rc"
	equal(t, "the newest candidate", s.resolve(ref).Resolved, "1.0.0-rc.1")
	ref.MediaType = "application/x-other"
	s.refuse(ref, "no layer of the type")
}
