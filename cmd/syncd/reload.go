package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/sync"
)

// reloader reads the configuration again at each SIGHUP.
type reloader struct {
	flags   config.Flags
	hangups chan os.Signal
}

// catchHangups keeps SIGHUP from ending the program, for good. One that comes before run waits for it.
func catchHangups(flags config.Flags) *reloader {
	r := &reloader{flags, make(chan os.Signal, 1)}
	signal.Notify(r.hangups, syscall.SIGHUP)
	return r
}

func (r *reloader) run(ctx context.Context, started *config.Config, engine *sync.Engine, log *zap.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.hangups:
		}
		next, err := config.Load(r.flags)
		if err != nil {
			log.Error("the configuration was not reloaded; nothing was changed", zap.Error(err))
			continue
		}
		before := engine.Sources()
		engine.Inputs().Configure(next.Mirrors, next.Credentials)
		engine.Reload(next.Sources)
		if names := needRestart(started, next); names != nil {
			log.Warn("these settings have changed, and need a restart: " + strings.Join(names, ", "))
		}
		log.Info("reloaded the sources: " + sourceChanges(before, next.Sources))
	}
}

// sourceChanges reads "apps added, infra removed".
func sourceChanges(before, after []config.Source) string {
	named := func(name string) func(config.Source) bool {
		return func(s config.Source) bool { return s.Name == name }
	}
	var changes []string
	for _, s := range after {
		if i := slices.IndexFunc(before, named(s.Name)); i < 0 {
			changes = append(changes, s.Name+" added")
		} else if !reflect.DeepEqual(before[i], s) {
			changes = append(changes, s.Name+" changed")
		}
	}
	for _, s := range before {
		if !slices.ContainsFunc(after, named(s.Name)) {
			changes = append(changes, s.Name+" removed")
		}
	}
	return cmp.Or(strings.Join(changes, ", "), "none changed")
}

// needRestart names the changed settings that a reload doesn't take. It walks the fields, so that a new one can't be forgotten.
func needRestart(started, next *config.Config) (names []string) {
	keys := map[string]string{"KubeListen": "kube_listen", "Tokens": "token"}
	for field, was := range reflect.ValueOf(*started).Fields() {
		if field.IsExported() && !slices.Contains([]string{"File", "Sources", "Mirrors", "Credentials"}, field.Name) &&
			!reflect.DeepEqual(was.Interface(), reflect.ValueOf(*next).FieldByIndex(field.Index).Interface()) {
			names = append(names, cmp.Or(keys[field.Name], strings.ToLower(field.Name)))
		}
	}
	return names
}
