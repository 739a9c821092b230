package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"syncd/internal/access"
	"syncd/internal/client"
	"syncd/internal/config"
	"syncd/internal/hook"
	"syncd/internal/image"
	"syncd/internal/kubeapi"
	"syncd/internal/metrics"
	"syncd/internal/notify"
	"syncd/internal/podman"
	"syncd/internal/web"
)

// serve runs the daemon until the context ends.
func (d *daemon) serve(ctx context.Context, settings *config.Config, reload *reloader, log *zap.Logger) error {
	engine, runtime := d.engine, d.startRuntime(settings, log)
	tokens, err := access.Load(settings)
	if err != nil {
		return err
	}
	secure, err := pageTLS(settings, log)
	if err != nil {
		return err
	}
	listener, err := listen(settings.Listen, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	var kubeListener net.Listener
	if d.embedded != nil { // a cluster has an API of its own
		if kubeListener, err = listenForKubectl(settings, tokens, log); err != nil {
			return err
		}
		defer kubeListener.Close()
		log.Info("for kubectl: export KUBECONFIG=" + filepath.Join(settings.State, kubeapi.KubeconfigFile))
	}
	notifier := notify.New(settings.Notify, engine, d.reporter, log)
	routes := d.routes(settings, runtime, log, web.Options{
		Tokens: tokens, Metrics: metrics.New(engine, d.reporter, notifier), Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
	})
	address := "http://" + reachable(listener)
	if secure != nil {
		address, listener = "https://"+reachable(listener), tls.NewListener(listener, secure)
	}
	defer announce(settings.State, address, tokens[0].Token, log)()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { paceDaemon(ctx, settings.Target.Kind, engine.Starting); return nil })
	group.Go(func() error { engine.Run(ctx); return nil })
	group.Go(func() error { d.overrides.Run(ctx); return nil })
	group.Go(func() error { notifier.Run(ctx); return nil })
	group.Go(func() error { reload.run(ctx, settings, engine, log); return nil })
	group.Go(func() error { return serveHTTP(ctx, listener, routes, log) })
	if runtime != nil {
		group.Go(func() error { runtime.Run(ctx); return nil })
	}
	if kubeListener != nil {
		group.Go(func() error {
			return serveHTTP(ctx, kubeListener, kubeapi.New(d.overrides, d.reporter, d.store, tokens), log)
		})
	}
	err = group.Wait()
	log.Info("stopped")
	return err
}

func (d *daemon) routes(settings *config.Config, runtime *podman.Runtime, log *zap.Logger, options web.Options) http.Handler {
	options.Engine, options.Reporter, options.Overrides, options.Backup = d.engine, d.reporter, d.overrides, d.backup
	options.Images = image.NewResolver(settings.Images.Env, settings.Images.Lookup)
	if runtime != nil {
		options.Images.Local = runtime.ImageEnv
	}
	routes := http.NewServeMux()
	routes.Handle(hook.Route, hook.New(d.engine, log)) // its signature stands for a token, and a push can be large
	routes.Handle("/", web.New(options))
	return routes
}

// announce tells people and commands where the page is.
func announce(folder, address, token string, log *zap.Logger) (withdraw func()) {
	withdraw, err := client.Announce(folder, address)
	if err != nil { // a full disk is no reason not to serve
		log.Warn(err.Error() + "; commands need --server to find this daemon")
		withdraw = func() {}
	}
	log.Info("status page at "+address, zap.String("state", folder))
	if onTerminal() { // a log file is no place for a token
		fmt.Fprintf(os.Stderr, "\n  Open %s/signin?token=%s\n\n", address, token)
	}
	return withdraw
}
