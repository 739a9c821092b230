//go:build e2e

package main

import "testing"

func TestScriptsWithRealPrograms(t *testing.T) { runScripts(t, "testdata/e2e") }
