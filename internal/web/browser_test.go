//go:build e2e

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

type step = chromedp.Action[chromedp.Void]

// browser returns functions that take steps in a real Chromium, and read text from it.
func (s *site) browser() (run func(...step), read func(chromedp.Action[string]) string) {
	program, err := exec.LookPath("chromium")
	s.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	s.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-back-forward-cache", true), // Back loads the page again, as it does once a browser has dropped its copy
	)...)
	s.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	s.Cleanup(cancel)
	run = func(steps ...step) {
		s.Helper()
		s.must(chromedp.Do(ctx, steps...))
	}
	return run, func(action chromedp.Action[string]) string {
		s.Helper()
		text, err := chromedp.Run(ctx, action)
		s.must(err)
		return text
	}
}

func see(text string) step {
	return chromedp.WaitVisible(`//main[contains(., "` + text + `")]`)
}

func press(label string) step {
	return chromedp.Click(`//*[self::a or self::button][normalize-space(.)="` + label + `"]`)
}

func TestAnOverrideBecomesACommit(t *testing.T) {
	s := newSite(t)
	run, read := s.browser()
	run(chromedp.Navigate(s.url+"/signin?token="+token), see("In sync with"))

	revision := s.push(strings.Replace(manifest, "app:1", "app:2", 1), "Upgrade")
	run(see("In sync with " + revision[:7])) // without a reload

	run(press("web"), see("Owners and owned"), press("Set env"), see("Change the env"),
		chromedp.SendKeys(chromedp.CSS("textarea[name=set]"), "DEBUG=1"), chromedp.SendKeys(chromedp.CSS("input[name=reason]"), "chasing a leak"),
		press("Preview"), see("What it will do"), press("Apply"), see("Overrides"),
		press("Drift"), see("1 field differs"), see("env[name=DEBUG]"), see("chasing a leak"),
		press("Export"), see("Back into git"))
	patch := read(chromedp.TextContent(chromedp.CSS("#patch")))
	run(press("Drift"), see("1 field differs"), chromedp.SendKeys(chromedp.CSS("input[name=q]"), "half a wor"))

	file := filepath.Join(t.TempDir(), "syncd.patch")
	s.must(os.WriteFile(file, []byte(patch), 0o600))
	s.repo.Git("apply", file)
	s.repo.Commit("Keep debugging")
	s.remote.Push()

	run(see("Nothing differs"))
	typed := read(chromedp.Value(chromedp.CSS("input[name=q]")))
	run(press("History"), see("the source now decides"))
	if typed != "half a wor" || len(s.reporter.Overrides()) != 0 {
		t.Errorf("the search box holds %q, and the overrides are %v", typed, s.reporter.Overrides())
	}
}

func TestAPageOutlivesItsObject(t *testing.T) {
	s := newSite(t)
	run, _ := s.browser()
	const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: %s}}\n"
	s.push(manifest+fmt.Sprintf(settings, "first"), "Add settings")
	s.send(200, "POST", "/v1/sync", "{}")
	run(chromedp.Navigate(s.url+"/object?kind=ConfigMap&namespace=default&name=settings"), see("MODE: first"))
	s.push(manifest, "Remove them")
	run(see("not found"))
	s.push(manifest+fmt.Sprintf(settings, "second"), "Add them again")
	run(see("MODE: second"))
}

func TestThePageUpdatesWhileItIsInUse(t *testing.T) {
	s := newSite(t)
	run, read := s.browser()
	script := func(code string) string { return read(chromedp.Evaluate[string](code)) }
	run(chromedp.Navigate(s.url+"/signin?token="+token), see("In sync with"), chromedp.Focus(chromedp.CSS(`a[href^="/pause"]`)))
	script(`getSelection().selectAllChildren(document.querySelector("h2 code")), ""`)
	s.push(manifest+"  bogus: 1\n", "Break it")
	run(see("was refused"))
	if focused := script(`document.activeElement.textContent`); focused != "Pause" {
		t.Errorf("the focus is on %.40q", focused)
	}

	// What has not changed stays selected.
	script(`getSelection().selectAllChildren(document.querySelector("td code")), ""`)
	s.send(200, "POST", "/v1/pause", `{"reason":"a quiet night"}`)
	run(see("a quiet night"))
	if selected := script(`getSelection().toString()`); selected != "app:1" {
		t.Errorf("the selection is %q", selected)
	}

	s.server.Close()
	run(chromedp.WaitVisible(chromedp.CSS("#offline")))
	if filter := script(`getComputedStyle(document.querySelector("main")).filter`); filter != "grayscale(1)" {
		t.Errorf("without its daemon the page keeps its colours: %s", filter)
	}
}

func TestApplyShowsWhatHasChangedSinceThePreview(t *testing.T) {
	s := newSite(t)
	run, _ := s.browser()
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":2}`)
	run(chromedp.Navigate(s.url+"/signin?token="+token), press("Drift"), press("Revert all"), see("What it will do"))
	s.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":20,"reason":"the sale"}`)
	run(press("Apply"), see("Nothing was applied"), see("the sale"), press("Apply"), see("Nothing differs"))
}
