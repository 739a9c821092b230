package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

var errCredentials = errors.New("the Docker credentials can't be read; check ~/.docker/config.json and the credential program that it names")

// fetch reads the image's manifest and configuration, and none of its layers.
// Of a multi-platform image it takes linux/amd64.
func fetch(ctx context.Context, ref name.Reference) ([]string, error) {
	auth, err := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
	if err != nil {
		return nil, errCredentials // the cause may quote the file
	}
	// Someone is waiting for a page, and a failure is soon asked about again.
	image, err := remote.Image(ref, remote.WithContext(ctx), remote.WithAuth(auth), remote.WithUserAgent("syncd"),
		remote.WithRetryStatusCodes(), remote.WithRetryPredicate(func(error) bool { return false }))
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	return file.Config.Env, nil
}

// explain rewords a failed look-up. It never repeats a URL or a reply's body,
// either of which may hold a credential.
func explain(err error, ref name.Reference, deadline time.Duration) error {
	registry := ref.Context().RegistryStr()
	if reply, ok := errors.AsType[*transport.Error](err); ok {
		switch reply.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Errorf("%s refused access: the image is private or does not exist; run `docker login %s` as the user that runs syncd", registry, registry)
		case http.StatusNotFound:
			return fmt.Errorf("%s has no such image; check its name and tag", registry)
		case http.StatusTooManyRequests:
			return fmt.Errorf("%s is limiting requests; wait, or run `docker login %s`", registry, registry)
		}
		return fmt.Errorf("%s answered %d %s", registry, reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	if errors.Is(err, errCredentials) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer within %s", registry, deadline)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("%s can't be reached: its name does not resolve", registry)
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s has a certificate that is not trusted: %w", registry, cause.Err)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s can't be reached: %w", registry, cause.Err)
	}
	if cause, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s can't be reached: %w", registry, cause.Err)
	}
	return fmt.Errorf("%s did not return a container image for linux/amd64", registry)
}
