package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"strconv"
	"time"

	"go.uber.org/zap"

	"syncd/internal/access"
	"syncd/internal/config"
	"syncd/internal/kubeapi"
)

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
