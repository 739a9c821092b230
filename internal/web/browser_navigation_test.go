//go:build e2e

package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// shop has a Deployment with more Pods than a page lists, one with none, and a name with capitals.
var shop = strings.Replace(manifest, "replicas: 1", "replicas: 60", 1) + `          envFrom: [{configMapRef: {name: settings}}]
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: idle}, spec: {replicas: 0, selector: {matchLabels: {app: idle}},
  template: {metadata: {labels: {app: idle}}, spec: {containers: [{name: main, image: "idle:1", envFrom: [{configMapRef: {name: settings}}]}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {DATABASE_CONNECTION_TIMEOUT: ` + strings.Repeat("long ", 12) + strings.Repeat("x", 80) + `}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: OpsReader}}
---
` + strings.ReplaceAll(manifest, "web", "gone")

// visit is one browser on one daemon. Its cases run in order.
type visit struct {
	*site
	run  func(...step)
	read func(chromedp.Action[string]) string
}

func (v visit) open(path string) step { return chromedp.Navigate(v.url + path) }

// expect compares what a script's expression gives in the page.
func (v visit) expect(expression, want string) {
	v.Helper()
	got := v.read(chromedp.Evaluate[string]("String(" + expression + ")"))
	if got != want {
		v.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func fill(name, text string) step { return chromedp.SetValue(chromedp.CSS("[name="+name+"]"), text) }

func TestGettingAround(t *testing.T) {
	v := visit{site: newSite(t)}
	v.land(shop)
	v.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"gone","action":"delete","reason":"a leak"}`)
	v.send(201, "POST", "/v1/overrides", `{"kind":"deploy","name":"web","action":"scale","replicas":61,"reason":"the sale"}`)
	v.run, v.read = v.browser()
	v.searches()
	v.pagesAndLinks()
	v.keepsItsScrollPosition()
	v.signsInAndReturns()
	v.fitsAPhone()
	v.explainsErrors()
}

func (v visit) searches() {
	const names = `[...document.querySelectorAll("tbody td:first-child > a")].map((a) => a.textContent)`
	v.run(v.open("/objects"), fill("q", "OpsRead"), press("Search"), see("1 in all"))
	v.expect(names, "OpsReader")
	for typed, want := range map[string]string{"default/settings": "settings", "deploy/web": "web", "idle+deployment": "idle", "gone": "gone"} {
		v.run(v.open("/objects?q=" + typed))
		v.expect(names, want)
	}
	v.run(v.open("/workloads?q=gone"), see("missing"), v.open("/workloads?q=absent"), see("No workloads match"), v.open("/drift?q=Sale+web"))
	v.expect(`["the sale", "a leak"].map((reason) => document.body.textContent.split(reason).length - 1)`, "2,0")
}

func (v visit) pagesAndLinks() {
	v.run(v.open("/workloads?q=web"), press("and 56 more"), see("Owners and owned"))
	v.expect(`document.querySelector(".node[aria-current]").textContent`, "Deployment web this page")
	v.run(chromedp.Click(`//a[contains(@href, "ownedBy")][.="and 11 more"]`), see("1 to 50 of 61"), press("Next"), see("51 to 61 of 61"), press("Previous"), see("1 to 50 of 61"))
	v.run(v.open("/object?"+webQuery), chromedp.Click(`//a[contains(@href, "selectedBy")]`), see("1 to 50 of 61"))

	v.run(v.open("/workloads?q=idle"), press("idle"), see("a new Pod would start with"), press("ConfigMap settings, key DATABASE_CONNECTION_TIMEOUT"), see("Workloads that use it"))
	v.expect(`[...document.querySelectorAll("#users a")].map((a) => a.textContent)`, "idle,web")
}

func (v visit) keepsItsScrollPosition() {
	const pane, age = `[...document.querySelectorAll("pre.yaml")].at(-1)`, `document.querySelector("td span[title]").textContent`
	v.run(v.open("/object?" + webQuery))
	v.expect(`(window.age = `+age+`, `+pane+`.scrollTop = 40, `+pane+`.scrollTop)`, "40")
	v.read(chromedp.Poll[string](age + ` !== window.age && "ticked"`))
	v.expect(pane+".scrollTop", "40")
}

func (v visit) signsInAndReturns() {
	const address = "location.pathname + location.search"
	signIn := func() {
		v.run(chromedp.WaitVisible(chromedp.CSS("[name=token]")), fill("token", token), chromedp.Click(`//button[.="Sign in"]`))
	}
	v.run(v.open("/workloads?q=web"), press("Sign in"))
	signIn()
	v.run(see("Workloads"))
	v.expect(address, "/workloads?q=web")

	// The session ends in another tab while a form is being filled in.
	v.run(v.open("/change?action=env&group=apps&kind=Deployment&namespace=default&name=idle"), fill("set", "A=1\nB=2"), fill("reason", "a trial"), fill("ttl", "7m"))
	v.read(chromedp.Evaluate[string](`fetch("/signout", {method: "POST"}).then(() => "")`, chromedp.EvalAwaitPromise))
	v.run(press("Preview"))
	signIn()
	v.run(see("Change the env"))
	v.expect(`["set", "reason", "ttl"].map((name) => document.querySelector("main form")[name].value)`, "A=1\nB=2,a trial,7m")
	v.run(press("Preview"), see("What it will do"), press("Apply"), see("Overrides"))
	v.expect(`(history.back(), "")`, "")
	v.run(see("Change the env"))

	// A Pod's own page goes with it, so its owner's follows.
	for _, action := range []string{"Restart", "Delete"} {
		v.run(v.open("/objects?kind=Pod"), chromedp.Click(chromedp.CSS("tbody a")), see("this page"), press(action), see("What it will do"), press("Apply"), see("Owners and owned"))
		v.expect(`document.querySelector("h1").textContent`, "Deployment web")
	}
	v.send(201, "POST", "/v1/overrides", `{"kind":"cm","name":"settings","patch":{"data":{"NEW":"1"}}}`)
	v.run(v.open("/workloads?q=web"), chromedp.Click(`(//a[.="Restart"])[1]`), see("What it will do"), press("Apply"), see("Workloads"))
	v.expect(address, "/workloads?q=web")
}

func (v visit) fitsAPhone() {
	const idle = "/object?group=apps&kind=Deployment&namespace=default&name=idle"
	v.run(chromedp.EmulateViewport(375, 700))
	for _, path := range []string{"/", "/drift", "/workloads", "/history", idle} {
		v.run(v.open(path))
		v.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
		v.expect(`[...document.querySelectorAll("a, button, summary")].filter((e) => e.offsetHeight > 0 && e.offsetHeight < 28).map((e) => e.textContent)`, "")
	}
	v.expect(`[...document.querySelectorAll(".env th code")].every((name) => name.getClientRects().length === 1)`, "true")
	v.run(v.open("/object?kind=ConfigMap&namespace=default&name=settings"))
	v.expect(`[...document.querySelectorAll("pre.yaml")].map((pane) => pane.scrollWidth > pane.clientWidth)`, "true,true,true")
}

func (v visit) explainsErrors() {
	v.run(v.open("/nowhere"), see("address /nowhere not found"), v.open("/revert?override=99"), see("it may have ended"), see("Back to the overview"))
	v.remote.SetDown(true)
	v.run(v.open("/drift?q=sale"), press("Export"), see("try again once syncd can read them"))
	v.send(502, "GET", "/v1/patch", "")
}
