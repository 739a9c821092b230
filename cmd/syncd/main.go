// Command syncd keeps a system equal to the Kubernetes YAML in a git repository or a directory.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"syncd/internal/state"
)

var (
	// errReported ends the program with status 1 after a command has said why itself.
	errReported = errors.New("reported")
	// errDiffers ends it with status 2, which no failure has.
	errDiffers = errors.New("differs")
)

func main() {
	// Kubernetes' libraries log each retry and each connection's end as an error; syncd reports the real failures itself.
	// The logger is global and has no lock, so it is set before anything can use it.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := rootCommand().ExecuteContext(ctx); errors.Is(err, errDiffers) {
		os.Exit(2)
	} else if err != nil {
		if !errors.Is(err, errReported) {
			lines := strings.Split(err.Error(), "\n")
			for i, line := range lines {
				lines[i] = printable(line)
			}
			fmt.Fprintln(os.Stderr, "syncd:", strings.Join(lines, "\n"))
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := runCommand()
	root.Use, root.Version = "syncd [SOURCE]", version()
	root.SilenceErrors, root.SilenceUsage, root.SuggestionsMinimumDistance = true, true, 2
	root.SetVersionTemplate("syncd {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, command.CommandPath())
	})
	root.Args = cobra.MatchAll(root.Args, refuseMistypedCommand)
	root.Example += `

  syncd status                               did my push land?
  syncd drift                                what differs from git, and who did that?
  syncd override scale deploy/web 5 --ttl 30m --reason "traffic spike"`
	daemon := new(remote)
	addGroup(root, "Run the daemon:", runCommand())
	addGroup(root, "Check a change before it lands:", planCommand(), renderCommand())
	addGroup(root, "Ask the running daemon:", daemon.statusCommand(), daemon.appsCommand(), daemon.driftCommand(), daemon.envCommand(), daemon.historyCommand())
	addGroup(root, "Change what it runs:", daemon.syncCommand(), daemon.overrideCommand(), daemon.rollbackCommand())
	addGroup(root, "Keep the store safe:", backupCommand(), restoreCommand())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), "syncd", version()) },
	})
	return root
}

func addGroup(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		parent.AddCommand(command)
	}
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
