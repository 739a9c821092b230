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
	if typed != "half a wor" || len(s.engine.Overrides()) != 0 {
		t.Errorf("the search box holds %q, and the overrides are %v", typed, s.engine.Overrides())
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
