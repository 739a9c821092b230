package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"syncd/internal/config"
)

// sshKeys returns the keys to log in with. A key file is the only one offered:
// a forge takes the first key that it knows, even if that is another repository's.
func sshKeys(ctx context.Context, r config.Remote) ([]ssh.Signer, error) {
	keyFile := r.SSHKeyFile
	if r.Given.SSHKey != "" {
		key, err := ssh.ParsePrivateKey([]byte(r.Given.SSHKey))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			key, err = ssh.ParsePrivateKeyWithPassphrase([]byte(r.Given.SSHKey), []byte(r.Token.Value))
		}
		if err != nil {
			return nil, errors.New("the SSH key of its Secret can't be read; give a private key, with its passphrase as the password if it has one")
		}
		return []ssh.Signer{key}, nil
	}
	if keyFile == "" {
		if keys := append(agentKeys(ctx), fileKeys()...); len(keys) > 0 {
			return keys, nil
		}
		return nil, errors.New("no SSH key found; set ssh_key_file to one without a passphrase, or add one to ssh-agent")
	}
	pem, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, fmt.Errorf("reading ssh_key_file: %w", err)
	}
	key, err := ssh.ParsePrivateKey(pem)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("ssh_key_file %s has a passphrase; use a key without one, or add it to ssh-agent and remove ssh_key_file", keyFile)
	} else if err != nil {
		return nil, fmt.Errorf("ssh_key_file %s holds no private key (%w); give the file that ssh-keygen wrote, not its .pub", keyFile, err)
	}
	return []ssh.Signer{key}, nil
}

// agentKeys returns the keys of ssh-agent, if one answers. They sign until ctx ends.
func agentKeys(ctx context.Context) []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	keys, _ := agent.NewClient(conn).Signers() // like ssh, go on to the key files
	return keys
}

// fileKeys returns those default key files that need no passphrase.
func fileKeys() (keys []ssh.Signer) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if pem, err := os.ReadFile(filepath.Join(home, ".ssh", name)); err == nil {
			if key, err := ssh.ParsePrivateKey(pem); err == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
