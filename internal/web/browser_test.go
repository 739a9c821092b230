//go:build e2e

package web_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

func (s *site) browser() func(...chromedp.Action) {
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
	return func(actions ...chromedp.Action) {
		s.Helper()
		s.must(chromedp.Run(ctx, actions...))
	}
}

func see(text string) chromedp.Action {
	return chromedp.WaitVisible(`//main[contains(., "` + text + `")]`)
}

func press(label string) chromedp.Action {
	return chromedp.Click(`//*[self::a or self::button][normalize-space(.)="` + label + `"]`)
}

func TestAnOverrideBecomesACommit(t *testing.T) {
	s := newSite(t)
	run := s.browser()
	run(chromedp.Navigate(s.url+"/signin?token="+token), see("In sync with"))

	revision := s.push(strings.Replace(manifest, "app:1", "app:2", 1), "Upgrade")
	run(see("In sync with " + revision[:7])) // without a reload

	var patch, typed string
	run(press("web"), press("Set env"),
		chromedp.SendKeys("textarea[name=set]", "DEBUG=1", chromedp.ByQuery), chromedp.SendKeys("input[name=reason]", "chasing a leak", chromedp.ByQuery),
		press("Preview"), see("What it will do"), press("Apply"), see("Overrides"),
		press("Drift"), see("1 field differs"), see("env[name=DEBUG]"), see("chasing a leak"),
		press("Export"), chromedp.TextContent("#patch", &patch, chromedp.ByQuery),
		press("Drift"), chromedp.SendKeys("input[name=q]", "half a wor", chromedp.ByQuery))

	file := filepath.Join(t.TempDir(), "syncd.patch")
	s.must(os.WriteFile(file, []byte(patch), 0o600))
	s.repo.Git("apply", file)
	s.repo.Commit("Keep debugging")
	s.remote.Push()

	run(see("Nothing differs"), chromedp.Value("input[name=q]", &typed, chromedp.ByQuery), press("History"), see("the source now decides"))
	if typed != "half a wor" || len(s.engine.Overrides()) != 0 {
		t.Errorf("the search box holds %q, and the overrides are %v", typed, s.engine.Overrides())
	}
}
