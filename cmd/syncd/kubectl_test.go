//go:build e2e

package main

import "testing"

func TestKubectl(t *testing.T) { runScripts(t, "testdata/kubectl") }
