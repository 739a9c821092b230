// Command syncd keeps a system equal to the Kubernetes YAML in a git repository or a directory.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"syncd/internal/state"
)

// errReported ends the program with status 1 after a command has said why itself.
var errReported = errors.New("reported")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "syncd:", err)
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := runCommand()
	root.Use, root.Version = "syncd [SOURCE]", version()
	root.SilenceErrors, root.SilenceUsage, root.SuggestionsMinimumDistance = true, true, 2
	root.SetVersionTemplate("syncd {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, command.CommandPath())
	})
	root.Args = cobra.MatchAll(root.Args, refuseMistypedCommand)
	root.AddCommand(runCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), "syncd", version()) },
	})
	return root
}

// refuseMistypedCommand keeps a slip of the finger from starting a daemon on a folder of that name.
func refuseMistypedCommand(root *cobra.Command, args []string) error {
	for _, arg := range args {
		if _, err := os.Stat(arg); err != nil && len(root.SuggestionsFor(arg)) > 0 {
			return fmt.Errorf("%q is neither a command nor a folder; did you mean 'syncd %s'?", arg, root.SuggestionsFor(arg)[0])
		}
	}
	return nil
}

func version() string {
	info, _ := debug.ReadBuildInfo() // always there in a module build
	return fmt.Sprintf("%s (%s, store format %d)", info.Main.Version, info.GoVersion, state.FormatVersion)
}
