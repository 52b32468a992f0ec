package control

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
)

// The listener opens with the product's name and the protocol's version.
const (
	product = "shufflebench"
	version = 1
)

const nonceBytes = 32

// Reasons for which a handshake fails, other than the connection's own.
var (
	ErrSecret  = errors.New("the two sides do not hold the same secret")
	ErrForeign = errors.New("the other side is not a shufflebench process")
	ErrVersion = errors.New("the other side runs another version of shufflebench")
)

// Derive returns a key that depends on the secret and on every part.
func Derive(secret []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, secret)
	for _, part := range parts {
		mac.Write(AppendPart(nil, part))
	}
	return mac.Sum(nil)
}

// Challenge is the listener's side of a handshake in which each side proves
// that it holds the secret, without sending it. The dialer proves it first,
// and every message has a fixed size. The caller sets the deadline.
func Challenge(conn io.ReadWriter, secret []byte) error {
	ours := nonce()
	if _, err := conn.Write(slices.Concat([]byte(product), []byte{version}, ours)); err != nil {
		return err
	}
	answer := make([]byte, nonceBytes+sha256.Size)
	if _, err := io.ReadFull(conn, answer); err != nil {
		return err
	}
	theirs, proof := answer[:nonceBytes], answer[nonceBytes:]
	if !hmac.Equal(proof, Derive(secret, []byte("dialer"), ours, theirs)) {
		// A proof of zeros tells the dialer why it is being dropped.
		_, _ = conn.Write(make([]byte, sha256.Size))
		return ErrSecret
	}
	_, err := conn.Write(Derive(secret, []byte("listener"), ours, theirs))
	return err
}

// Answer is the dialer's side of Challenge.
func Answer(conn io.ReadWriter, secret []byte) error {
	greeting := make([]byte, len(product)+1+nonceBytes)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return err
	}
	if string(greeting[:len(product)]) != product {
		return ErrForeign
	}
	if greeting[len(product)] != version {
		return ErrVersion
	}
	theirs, ours := greeting[len(product)+1:], nonce()
	if _, err := conn.Write(slices.Concat(ours, Derive(secret, []byte("dialer"), theirs, ours))); err != nil {
		return err
	}
	proof := make([]byte, sha256.Size)
	if _, err := io.ReadFull(conn, proof); err != nil {
		return err
	}
	if !hmac.Equal(proof, Derive(secret, []byte("listener"), theirs, ours)) {
		return ErrSecret
	}
	return nil
}

func nonce() []byte {
	b := make([]byte, nonceBytes)
	_, _ = rand.Read(b) // documented never to fail
	return b
}
