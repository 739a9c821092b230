package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"syncd/internal/client"
	"syncd/internal/config"
	"syncd/internal/state"
)

func backupCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use: "backup FILE", Short: "Copy the store to a file, whether or not the daemon runs",
		Long:    "Backup writes one whole commit of the store to FILE, and checks it. The file holds Secrets unencrypted.",
		Example: "  syncd backup syncd-backup.db --state /var/lib/syncd",
	}, func(ctx context.Context, folder, file string) (string, error) {
		return "backed up to " + file, backup(ctx, folder, file)
	})
}

func restoreCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use: "restore FILE", Short: "Make a backup the store of a daemon that is stopped",
		Example: "  syncd restore syncd-backup.db --state /var/lib/syncd",
	}, func(_ context.Context, folder, file string) (string, error) {
		kept, err := state.Restore(file, folder)
		if kept != "" {
			return fmt.Sprintf("restored %s; the store that was there is now %s", file, kept), err
		}
		return "restored " + file, err
	})
}

// storeCommand makes a command that works on the state folder itself, and says what it did.
func storeCommand(command *cobra.Command, act func(ctx context.Context, folder, file string) (string, error)) *cobra.Command {
	var flags config.Flags
	command.Flags().StringVar(&flags.State, "state", "", "use the state folder `DIR` (default .syncd)")
	command.Flags().StringVar(&flags.Config, "config", "", "take the state folder from `FILE` (default ./config.toml)")
	command.Args = takes(1, 1)
	command.RunE = func(command *cobra.Command, args []string) error {
		folder, err := config.StateFolder(flags)
		if err != nil {
			return err
		}
		done, err := act(command.Context(), folder, args[0])
		if err == nil {
			fmt.Fprintln(command.OutOrStdout(), done)
		}
		return err
	}
	return command
}

// backup has a running daemon leave its copy in the state folder, since the JSON API hands out no Secret.
func backup(ctx context.Context, folder, file string) error {
	store := filepath.Join(folder, state.FileName)
	live, err := os.Stat(store)
	if err != nil {
		return fmt.Errorf("there is no store in %s; name the state folder with --state or --config", folder)
	} else if target, err := os.Stat(file); err == nil && (os.SameFile(live, target) || !target.Mode().IsRegular()) {
		return fmt.Errorf("%s is the store itself, or no regular file; name the file to write", file)
	}
	if err := state.Copy(store, file); !errors.As(err, new(*state.InUseError)) {
		return err
	}
	daemon, err := client.Find(folder, "", "")
	if err != nil {
		return err
	}
	name, err := daemon.Backup(ctx)
	if err != nil {
		return err
	}
	left := filepath.Join(folder, filepath.Base(name))
	defer os.Remove(left)
	err = state.Copy(left, file)
	if damage, ok := errors.AsType[*state.DamageError](err); ok {
		damage.Path = store // of which it is a faithful copy
	}
	return err
}
