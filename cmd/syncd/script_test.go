package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"syncd": main}) }

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func runScripts(t *testing.T, folder string) { runScriptsWith(t, folder, func(*testscript.Params) {}) }

func runScriptsWith(t *testing.T, folder string, adjust func(*testscript.Params)) {
	project, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	params := testscript.Params{
		Dir: folder,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PROJECT", project)
			env.Setenv("HOME", env.WorkDir)
			for _, name := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
				env.Setenv(name+"_NAME", "test")
				env.Setenv(name+"_EMAIL", "test@example.com")
			}
			address, err := freeAddress()
			env.Setenv("ADDR", address)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"http": request, "await": await, "replace": replace, "capture": capture,
			"awaitfile": awaitFile, "receive": receive, "hang": hang, "certify": certify,
		},
	}
	adjust(&params)
	testscript.Run(t, params)
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// request is "http CODE METHOD PATH [signed] [Header:value] [body=TEXT]". The reply goes to stdout.
func request(ts *testscript.TestScript, _ bool, args []string) {
	code, body, err := call(ts, args[1], args[2], args[3:])
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), body)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("got %d, want %s: %s", code, args[0], body)
	}
}

// await is "await PATH REGEXP": it waits until the reply matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[1])
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		_, body, err := call(ts, http.MethodGet, args[0], nil)
		if err == nil && pattern.MatchString(body) {
			fmt.Fprint(ts.Stdout(), body)
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match; last reply: %s %v", body, err)
		}
	}
}

func call(ts *testscript.TestScript, method, path string, options []string) (int, string, error) {
	r, err := http.NewRequest(method, "http://"+ts.Getenv("ADDR")+path, nil)
	ts.Check(err)
	for _, option := range options {
		name, value, _ := strings.Cut(option, ":")
		switch body, isBody := strings.CutPrefix(option, "body="); {
		case option == "signed":
			r.Header.Set("Authorization", "Bearer "+strings.TrimSpace(ts.ReadFile(".syncd/token")))
		case isBody:
			r.Body = io.NopCloser(strings.NewReader(body))
		case name == "Host":
			r.Host = value
		default:
			r.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}

// capture is "capture NAME REGEXP": it sets a variable to the first group's match in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("the output has no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// replace is "replace FILE OLD NEW".
func replace(ts *testscript.TestScript, _ bool, args []string) {
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[1]) {
		ts.Fatalf("%s doesn't hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, args[1], args[2], 1)), 0o644))
}
