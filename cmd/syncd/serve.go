package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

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
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/web"
)

// serve runs the daemon until the context ends.
func serve(ctx context.Context, settings *config.Config, store *state.Store, engine *sync.Engine, runtime *podman.Runtime, reload *reloader, log *zap.Logger) error {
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
	if !store.Read().Mirrors() { // a cluster has an API of its own
		if kubeListener, err = listenForKubectl(settings, tokens, log); err != nil {
			return err
		}
		defer kubeListener.Close()
		log.Info("for kubectl: export KUBECONFIG=" + filepath.Join(settings.State, kubeapi.KubeconfigFile))
	}
	images := image.NewResolver(settings.Images.Env, settings.Images.Lookup)
	if runtime != nil {
		images.Local = runtime.ImageEnv
	}
	notifier := notify.New(settings.Notify, engine, store, log)
	routes := http.NewServeMux()
	routes.Handle(hook.Route, hook.New(engine, log)) // its signature stands for a token, and a push can be large
	routes.Handle("/", web.New(web.Options{
		Engine: engine, Tokens: tokens, Images: images,
		Metrics: metrics.New(engine, notifier), Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
	}))
	address := "http://" + reachable(listener)
	if secure != nil {
		address, listener = "https://"+reachable(listener), tls.NewListener(listener, secure)
	}
	withdraw, err := client.Announce(settings.State, address)
	if err != nil { // a full disk is no reason not to serve
		log.Warn(err.Error() + "; commands need --server to find this daemon")
	} else {
		defer withdraw()
	}
	log.Info("status page at "+address, zap.String("state", settings.State))
	if onTerminal() { // a log file is no place for a token
		fmt.Fprintf(os.Stderr, "\n  Open %s/signin?token=%s\n\n", address, tokens[0].Token)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { startRoomy(ctx); return nil })
	group.Go(func() error { engine.Run(ctx); return nil })
	group.Go(func() error { notifier.Run(ctx); return nil })
	group.Go(func() error { reload.run(ctx, settings, engine, log); return nil })
	group.Go(func() error { return serveHTTP(ctx, listener, routes, log) })
	if runtime != nil {
		group.Go(func() error { runtime.Run(ctx); return nil })
	}
	if kubeListener != nil {
		group.Go(func() error { return serveHTTP(ctx, kubeListener, kubeapi.New(engine, store, tokens), log) })
	}
	err = group.Wait()
	log.Info("stopped")
	return err
}

func listen(address, flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s HOST:PORT", err, flag)
	}
	return listener, nil
}

// listenForKubectl opens the Kubernetes API's port and writes the kubeconfig. The
// default port is often taken by a second syncd, which is no reason not to sync.
func listenForKubectl(settings *config.Config, tokens access.Tokens, log *zap.Logger) (net.Listener, error) {
	listener, err := listen(settings.KubeListen, "--kube-listen")
	if err != nil && settings.KubeListen == config.DefaultKubeListen {
		log.Warn(err.Error() + "; until then a free port serves, which the kubeconfig names")
		listener, err = listen("127.0.0.1:0", "--kube-listen")
	}
	if err != nil {
		return nil, err
	}
	secure, err := kubeapi.Credentials(settings.State, reachable(listener), tokens[0].Token)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return tls.NewListener(listener, secure), nil
}

// reachable returns the address at which this machine reaches a listener.
func reachable(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return "127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return address.String()
}

func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *zap.Logger) error {
	server := &http.Server{
		Handler: handler, ErrorLog: stdlog.New(newServerLog(log), "", 0), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
