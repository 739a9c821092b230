//go:build e2e

package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"syncd/internal/api"
)

func TestEachAppHasItsOwnButtons(t *testing.T) {
	s := newSiteWithApps(t, []string{"apps/*"})
	declare := func(app, fields string) {
		folder := filepath.Join(s.repo.Dir, "apps", app)
		s.must(os.MkdirAll(folder, 0o755))
		s.must(os.WriteFile(filepath.Join(folder, "c.yaml"), fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}", app, fields), 0o644))
	}
	states := func(want string) {
		t.Helper()
		if source := s.reporter.Status().Sources[0]; source.Apps.String() != want || source.Itself().State != api.Synced {
			t.Fatalf("the apps are %s, and the source itself is %s; want %s", source.Apps, source.Itself().State, want)
		}
	}
	declare("cart", "data: {A: one}")
	declare("mail", "data: {A: one}")
	first := s.push(manifest, "Add two apps")
	run, _ := s.browser()
	run(chromedp.Navigate(s.url+"/signin?token="+token), see("In sync with "+first[:7]+" in all 2 apps"))

	declare("cart", "data: {A: two}")
	declare("mail", "bogus: 1")
	second := s.push(manifest, "Change one, and break the other")
	run(see(second[:7]+" landed in 1 of 2 apps"), see("1 app needs attention"), see("bogus"))

	run(press("Apps"), see("Needs attention"), press("apps/cart"), see("Add two apps"), press("Roll back to this"), see("Roll back app apps/cart"),
		press("Apply"), see("Rolled back to "+first[:7]))
	states("1 refused, 1 pinned")
	run(press("Overview"), see("2 apps need attention"), press("Release the rollback"), see("of app apps/cart"), press("Apply"), see("In sync with"),
		press("Pause"), see("Pause app apps/cart"), chromedp.SendKeys(chromedp.CSS("input[name=reason]"), "a quiet night"), press("Pause"), see("It resumes"))
	states("1 refused, 1 paused")
	run(press("Overview"), see("2 apps need attention"), press("Resume"), see("1 app needs attention"))
	states("1 refused, 1 synced")

	declare("mail", "data: {A: one}")
	s.must(os.WriteFile(filepath.Join(s.repo.Dir, "apps", "cart", "c.yaml"), []byte("# nothing\n"), 0o644))
	s.push(manifest, "Mend one, and empty the other")
	run(see("What would go: ConfigMap cart"), press("Confirm and delete"), see("in all 2 apps"))
	states("2 synced")
}
