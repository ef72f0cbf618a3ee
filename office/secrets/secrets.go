// Package secrets keeps values encrypted at rest.
//
// The key is the file keys/secrets.key in the office's folder, and never enters
// the database, so a copy of the database alone gives nothing away. A value is
// sealed with XChaCha20-Poly1305 under its name, and opens under no other.
package secrets

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/ledger"
)

// KeyFile is where the key lies within an office's folder.
const KeyFile = "keys/secrets.key"

const space = "secrets"

var (
	// ErrNotFound means that nothing is stored under a name.
	ErrNotFound = errors.New("no such secret")
	// ErrUnreadable means that a value was altered, or sealed under another
	// name or key.
	ErrUnreadable = errors.New("the secret does not open with " + KeyFile + ": restore that file, or set the secret again")
)

// Box seals and opens the secrets of one office. It is safe for concurrent use.
type Box struct{ aead cipher.AEAD }

// Open reads the key of the office in dir, and creates one if there is none.
// The caller must hold the office's lock, as an open ledger does.
func Open(dir string) (*Box, error) {
	path := filepath.Join(dir, KeyFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = fmt.Appendf(nil, "%x\n", random(chacha20poly1305.KeySize))
		err = durable.WriteFile(path, text)
	}
	if err != nil {
		return nil, fmt.Errorf("open the key for secrets: %w", err)
	}
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != chacha20poly1305.KeySize {
		return nil, fmt.Errorf("%s does not hold 64 hexadecimal digits: restore it from a backup", path)
	}
	aead, err := chacha20poly1305.NewX(key)
	return &Box{aead}, err
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // It never fails.
	return b
}

// Seal encrypts a value, for a caller that stores the result itself.
func (b *Box) Seal(name string, value []byte) []byte {
	nonce := random(b.aead.NonceSize())
	return b.aead.Seal(nonce, nonce, value, []byte(name))
}

// Open decrypts what [Box.Seal] returned for the same name, or returns
// [ErrUnreadable].
func (b *Box) Open(name string, sealed []byte) ([]byte, error) {
	n := b.aead.NonceSize()
	if len(sealed) < n {
		return nil, ErrUnreadable
	}
	value, err := b.aead.Open(nil, sealed[:n], sealed[n:], []byte(name))
	if err != nil {
		return nil, ErrUnreadable
	}
	return value, nil
}

// Put stores a value under a name, replacing any other. Each feature starts
// its names with a word of its own, as in "model/anthropic". The caller
// records the change.
func (b *Box) Put(tx *ledger.Tx, name, value string) {
	tx.Put(space, name, b.Seal(name, []byte(value)))
}

// Get returns the value under a name, or [ErrNotFound] or [ErrUnreadable].
func (b *Box) Get(r ledger.Reader, name string) (string, error) {
	sealed := r.Get(space, name)
	if sealed == nil {
		return "", ErrNotFound
	}
	value, err := b.Open(name, sealed)
	return string(value), err
}

// Has reports whether a value is stored under a name.
func (b *Box) Has(r ledger.Reader, name string) bool { return r.Get(space, name) != nil }

// Delete removes the value under a name, if there is one.
func (b *Box) Delete(tx *ledger.Tx, name string) { tx.Delete(space, name) }

// Names returns the stored names that start with a prefix, in order and
// without that prefix.
func (b *Box) Names(r ledger.Reader, prefix string) []string {
	var names []string
	for name := range r.Scan(space, ledger.Range{Prefix: prefix}) {
		names = append(names, strings.TrimPrefix(name, prefix))
	}
	return names
}
