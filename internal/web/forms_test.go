package web_test

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// signIn returns the parameter that every form must send.
func (s *site) signIn() string {
	return "&csrf=" + hidden(s.send(200, "POST", "/signin", "token="+token), "csrf")
}

func (s *site) shows(page string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			s.Errorf("%q is not in %s", part, page)
		}
	}
}

func TestApplyPreviewsAgainWhenTheEffectHasChanged(t *testing.T) {
	s := newSite(t)
	form := webQuery + "&field=spec.replicas&apply=1" + s.signIn()
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":2}`)
	shown := hidden(s.send(200, "GET", "/revert?"+webQuery+"&field=spec.replicas", ""), "shown")
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":20,"reason":"sale"}`)

	again := s.send(200, "POST", "/revert", form+"&shown="+shown)
	s.shows(again, "Nothing was applied", "override #2", "“sale”")
	s.send(412, "POST", "/v1/revert", `{"digest":"`+shown+`"}`)
	if len(s.reporter.Overrides()) != 1 {
		t.Fatal("the newer override has ended")
	}
	if s.send(200, "POST", "/revert", form+"&shown="+hidden(again, "shown")); len(s.reporter.Overrides()) != 0 {
		t.Error("the second preview was not applied")
	}
}

func TestTheExtendFormGivesALaterDeadline(t *testing.T) {
	s := newSite(t)
	csrf := s.signIn()
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":2,"ttl":"4h"}`)
	page := s.send(200, "GET", "/extend?override=1", "")
	s.shows(page, "Deployment web", "<b>in 4 h</b>", `name="ttl" value="5h"`)
	form := "override=1" + csrf + "&shown=" + url.QueryEscape(regexp.MustCompile(`name="shown" value="(.*?)"`).FindStringSubmatch(page)[1])
	s.shows(s.send(422, "POST", "/extend", form+"&ttl=1h"), "would shorten it")
	s.send(200, "POST", "/extend", form+"&ttl=5h")
	s.shows(s.send(200, "POST", "/extend", form+"&ttl=9h"), "Nothing was applied", "<b>in 5 h</b>")
	if left := time.Until(s.reporter.Overrides()[0].Expires); left.Round(time.Hour) != 5*time.Hour {
		t.Errorf("it ends in %s", left)
	}
}

func TestAPauseReplacesAnotherOnlyOnceItIsShown(t *testing.T) {
	s := newSite(t)
	csrf := s.signIn()
	s.send(200, "POST", "/v1/pause", `{"reason":"migration","ttl":"8h"}`)
	s.shows(s.send(200, "POST", "/pause", "source=default&ttl=1m"+csrf), "Nothing was applied", "“migration”", "in 8 h")
}

func TestDeletingAClaimNeedsConfirmationAndPromisesNoUndo(t *testing.T) {
	s := newSite(t)
	s.push(manifest+"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", "Add a claim")
	s.send(200, "POST", "/v1/sync", "{}")
	const claim = "action=delete&kind=PersistentVolumeClaim&namespace=default&name=data"
	csrf := s.signIn()
	page := s.send(200, "GET", "/change?"+claim, "")
	if s.shows(page, `name="confirm" required`, "Deleted data does not return"); strings.Contains(page, "Undo it") {
		t.Errorf("it promises an undo: %s", page)
	}
	form := claim + csrf + "&apply=1&shown=" + hidden(page, "shown")
	s.send(409, "POST", "/change", form)
	s.send(409, "POST", "/v1/overrides", `{"action":"delete","kind":"pvc","name":"data"}`)
	if s.send(200, "POST", "/change", form+"&confirm=on"); len(s.reporter.Overrides()) != 1 {
		t.Error("the claim was not deleted")
	}
}

func TestARollbackAndItsReleaseArePreviewed(t *testing.T) {
	s := newSite(t)
	csrf, first := s.signIn(), s.reporter.Status().Sources[0].Revision
	s.land(strings.Replace(manifest, "app:1", "app:2", 1))
	shown := hidden(s.send(200, "GET", "/rollback?revision="+first, ""), "shown")
	s.land(strings.Replace(manifest, "app:1", "app:3", 1))
	page := s.send(200, "POST", "/rollback", "apply=1&revision="+first+csrf+"&shown="+shown)
	s.shows(page, "Nothing was applied", "app:3")
	s.shows(s.send(200, "POST", "/rollback", "apply=1&revision="+first+csrf+"&shown="+hidden(page, "shown")), "Rolled back to", `href="/release?source=default"`)

	page = s.send(200, "GET", "/release?source=default", "")
	s.shows(page, `<ins class="line">app:3`)
	s.land(strings.NewReplacer("app:1", "app:3", "replicas: 1", "replicas: 7").Replace(manifest))
	page = s.send(200, "POST", "/release", "apply=1&source=default"+csrf+"&shown="+hidden(page, "shown"))
	if s.shows(page, "Nothing was applied", `<ins class="line">7`); s.reporter.Status().Sources[0].Pin == nil {
		t.Fatal("the rollback has ended")
	}
	s.shows(s.send(200, "POST", "/release", "apply=1&source=default"+csrf+"&shown="+hidden(page, "shown")), "In sync with", "7 of 7")
}
