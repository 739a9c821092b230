package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"syncd/internal/api"
	"syncd/internal/client"
	"syncd/internal/config"
)

// remote is the flags of a command against the running daemon, and once it runs, that daemon.
type remote struct {
	*client.Client
	folder         config.Flags
	server, output string
	namespace      string
	source, app    string
	reason, ttl    string
	dryRun, yes    bool
	confirm        bool
}

// action is what a command does once the daemon is found.
type action func(ctx context.Context, args []string) error

// command gives a command its action, and the flags that find the daemon.
func (r *remote) command(command *cobra.Command, act action) *cobra.Command {
	set := command.Flags()
	set.StringVarP(&r.output, "output", "o", "table", "print as `FORMAT`: table or json")
	set.StringVar(&r.folder.State, "state", "", "use the daemon whose state folder is `DIR` (default .syncd)")
	set.StringVar(&r.folder.Config, "config", "", "take the state folder from `FILE` (default ./config.toml)")
	set.StringVar(&r.server, "server", "", "use the daemon at `URL`, with the token in $SYNCD_TOKEN (default $SYNCD_SERVER)")
	completeFlag(command, "output", cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp))
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if r.output != "table" && r.output != "json" {
			return fmt.Errorf("--output is %q; write table or json", r.output)
		}
		if err := r.connect(); err != nil {
			return err
		}
		return act(command.Context(), args)
	}
	return command
}

func (r *remote) connect() error {
	server := cmp.Or(r.server, os.Getenv("SYNCD_SERVER"))
	folder, err := config.StateFolder(r.folder)
	if err != nil && (server == "" || r.folder.Config != "") { // a named server doesn't depend on ./config.toml
		return err
	}
	if err != nil {
		folder = os.DevNull
	}
	r.Client, err = client.Find(folder, server, os.Getenv("SYNCD_TOKEN"))
	return err
}

func (r *remote) namespaceFlag(command *cobra.Command) {
	command.Flags().StringVarP(&r.namespace, "namespace", "n", "", "look in `NAMESPACE`")
	completeFlag(command, "namespace", r.completion(r.namespaces))
}

// sourceAndAppFlags refuses an empty --app, since an unset shell variable must not mean every app.
func (r *remote) sourceAndAppFlags(command *cobra.Command) {
	r.sourceFlag(command)
	command.Flags().StringVar(&r.app, "app", "", "only the app `NAME`, as 'syncd apps' lists it")
	completeFlag(command, "app", r.completion(r.appNames))
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("app") && r.app == "" {
			return errors.New("--app is empty; 'syncd apps' lists the names")
		}
		return nil
	}
}

func (r *remote) sourceFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.source, "source", "", "only the source `NAME`")
	completeFlag(command, "source", r.completion(r.sourceNames))
}

func (r *remote) previewFlags(command *cobra.Command) {
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "show what would happen, and change nothing")
	command.Flags().BoolVarP(&r.yes, "yes", "y", false, "don't ask on a terminal")
}

func (r *remote) confirmFlag(command *cobra.Command) {
	command.Flags().BoolVar(&r.confirm, "confirm", false, "allow deleting what can't be brought back, such as a claim's data")
}

func (r *remote) reasonFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.reason, "reason", "", "tell the team why, in `TEXT`")
}

func (r *remote) ttlFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.ttl, "ttl", "", "end after `DURATION`, such as 30m or 1d (default the daemon's override.ttl)")
}

// checkTTL finds a bad --ttl before a question is asked or an editor opened.
func (r *remote) checkTTL() error {
	_, err := api.ParseSpan(r.ttl)
	if r.ttl != "" && err != nil {
		return fmt.Errorf("--ttl: %w", err)
	}
	return nil
}

func (r *remote) checkReason() error {
	if strings.TrimSpace(r.reason) == "" && !r.dryRun {
		return errNoReason
	}
	return nil
}

// selection reads KIND/NAME.
func (r *remote) selection(arg string) (api.Selection, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return api.Selection{}, fmt.Errorf("%q is not KIND/NAME, such as deploy/web; a namespace goes after -n", arg)
	}
	return api.Selection{Source: r.source, App: r.app, Kind: kind, Namespace: r.namespace, Name: name}, nil
}

// print writes a value as JSON, or has it written for people.
func (r *remote) print(value any, forPeople func(out io.Writer)) error {
	if r.output == "json" {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	out := bufio.NewWriter(os.Stdout)
	forPeople(out)
	return out.Flush()
}

var errDeclined = errors.New("nothing was changed")

// asks reports whether there is a terminal to ask on, and a wish to be asked.
func (r *remote) asks() bool { return !r.yes && onTerminal() && term.IsTerminal(int(os.Stdin.Fd())) }

// ask shows a preview and waits for a yes, if there is a terminal to ask on.
func (r *remote) ask(ctx context.Context, preview func(out io.Writer)) error {
	if !r.asks() {
		return nil
	}
	preview(os.Stderr)
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() { // a read can't be interrupted, and ends with the program
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	}
	return errDeclined
}

// takes checks the number of arguments, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see '%s --help'", command.UseLine(), command.CommandPath())
		}
		return nil
	}
}
