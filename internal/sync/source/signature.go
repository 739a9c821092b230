package source

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// requireSignature returns a ContentError unless a key that the files list now has signed the commit.
func requireSignature(o *objects, id plumbing.Hash, files []string) error {
	listed, err := readSigners(files)
	if err != nil {
		return err
	}
	var c object.Commit
	if err := o.decode(id, &c); err != nil {
		return err
	}
	unsigned := &plumbing.MemoryObject{}
	if err := c.EncodeWithoutSignature(unsigned); err != nil {
		return err
	}
	payload, err := unsigned.Reader()
	if err != nil {
		return err
	}
	defer payload.Close()
	switch signature := c.PGPSignature; { // the field holds any kind
	case signature == "":
		err = errors.New("the commit is not signed; push one signed by a key in signed_by (git commit -S)")
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		err = listed.verifySSH(payload, signature)
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		err = listed.verifyPGP(payload, signature)
	default:
		err = errors.New("the commit's signature is neither SSH nor PGP; push one signed by a key in signed_by")
	}
	if err != nil {
		return &ContentError{Revision: revisionOf(&c), Reason: err.Error()}
	}
	return nil
}

func (s signers) verifySSH(payload io.Reader, armoured string) error {
	signature, err := sshsig.Unarmor([]byte(armoured))
	if err != nil {
		return errUnreadableSignature
	}
	fingerprint := ssh.FingerprintSHA256(signature.PublicKey)
	key := "SSH key " + fingerprint
	if sshsig.Verify(payload, signature, signature.PublicKey, signature.HashAlgorithm, sshNamespace) != nil {
		return badSignature(key)
	}
	if _, ok := signature.PublicKey.(*ssh.Certificate); ok {
		return errors.New("the commit is signed with an SSH certificate, which is not supported; sign with a plain key in signed_by")
	}
	refusal := unlistedKey(key)
	for _, signer := range s.ssh {
		switch {
		case ssh.FingerprintSHA256(signer.key) != fingerprint:
		case !signer.signs:
			refusal = unfitKey(key, "is not listed for signing commits")
		case !signer.validAt(time.Now()):
			refusal = unfitKey(key, "is outside its valid-after and valid-before")
		default:
			return nil
		}
	}
	return refusal
}

func (s signers) verifyPGP(payload io.Reader, armoured string) error {
	issuer, ok := pgpIssuer(armoured)
	if !ok {
		return errUnreadableSignature
	}
	key := "PGP key " + issuer
	switch _, err := openpgp.CheckArmoredDetachedSignature(s.pgp, payload, strings.NewReader(armoured), nil); {
	case err == nil:
		return nil
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return unlistedKey(key)
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return unfitKey(key, "is revoked")
	case errors.Is(err, pgperrors.ErrKeyExpired):
		return unfitKey(key, "has expired")
	case errors.Is(err, pgperrors.ErrSignatureExpired):
		return fmt.Errorf("the commit's signature by %s has expired or is dated in the future; check both clocks, or sign again", key)
	}
	return badSignature(key)
}

// pgpIssuer returns the fingerprint that a signature names, or for an old one the key's ID.
func pgpIssuer(armoured string) (string, bool) {
	block, err := armor.Decode(strings.NewReader(armoured))
	if err != nil {
		return "", false
	}
	first, err := packet.Read(block.Body)
	switch signature, ok := first.(*packet.Signature); {
	case err != nil || !ok || signature.IssuerKeyId == nil:
		return "", false
	case len(signature.IssuerFingerprint) > 0:
		return fmt.Sprintf("%X", signature.IssuerFingerprint), true
	default:
		return fmt.Sprintf("%016X", *signature.IssuerKeyId), true
	}
}

var errUnreadableSignature = errors.New("the commit's signature can't be read; push a commit signed by a key in signed_by")

func unlistedKey(key string) error {
	return fmt.Errorf("the commit is signed by %s, which is not in signed_by; add it if you trust it, or push a commit signed by a listed key", key)
}

func unfitKey(key, why string) error {
	return fmt.Errorf("the commit is signed by %s, which %s; update it in signed_by, or push a commit signed by another listed key", key, why)
}

func badSignature(key string) error {
	return fmt.Errorf("the commit does not match its signature by %s; find out who altered it, then push a newly signed one", key)
}
