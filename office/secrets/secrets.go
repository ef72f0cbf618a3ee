// Package secrets keeps values encrypted at rest, and out of text.
//
// The key is the file keys/secrets.key in the office's folder, and never enters
// the database, so a copy of the database alone gives nothing away. A value is
// sealed with XChaCha20-Poly1305 under its name, and opens under no other.
//
// The file has one key, in hexadecimal. During a rotation it has a line for each
// key: the first seals, and all open.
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
	"sync/atomic"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/officed/officed/internal/text"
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
type Box struct {
	path string
	// ciphers has the sealing key first. A retired key stays until the process
	// ends, for those who still read an older snapshot.
	ciphers atomic.Pointer[[]cipher.AEAD]
	rotation
	concealed []concealment
	shared    bool
	// revision is the stored one that the box has caught up with.
	revision atomic.Pointer[string]
}

// Open reads the key of the office in dir, and creates one if there is none.
// The caller must hold the office's lock, as an open ledger does.
func Open(dir string) (*Box, error) {
	b := newBox(dir)
	err := b.readKeys()
	if errors.Is(err, fs.ErrNotExist) {
		err = b.addKey()
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// checkNotLost fails if secrets are stored and their key is gone. A new key
// would hide the loss, and split the secrets between two keys.
func checkNotLost(r ledger.Reader, dir string) error {
	path := filepath.Join(dir, KeyFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		for range r.Scan(space, ledger.Range{}) {
			return fmt.Errorf("%s is missing, and the stored secrets open only with it: put it back from a backup. "+
				"If it is lost for good, write a new key there with `openssl rand -hex 32`, and set each secret again", path)
		}
	}
	return nil
}

func newBox(dir string) *Box {
	b := &Box{path: filepath.Join(dir, KeyFile)}
	b.ciphers.Store(new([]cipher.AEAD))
	b.onFile.Store(new([]string))
	return b
}

func (b *Box) readKeys() error {
	saved, err := os.ReadFile(b.path)
	if err != nil {
		return fmt.Errorf("open the key for secrets: %w", err)
	}
	keys := strings.Fields(text.Saved(saved))
	ciphers := make([]cipher.AEAD, len(keys))
	for i, key := range keys {
		if ciphers[i], err = newCipher(key); err != nil {
			break
		}
	}
	if err != nil || len(ciphers) == 0 {
		return fmt.Errorf("%s does not hold 64 hexadecimal digits: restore it from a backup", b.path)
	}
	b.onFile.Store(&keys)
	b.ciphers.Store(&ciphers)
	return nil
}

func newCipher(hexKey string) (cipher.AEAD, error) {
	key, err := hex.DecodeString(hexKey)
	if err != nil {
		return nil, err
	}
	return chacha20poly1305.NewX(key)
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // It never fails.
	return b
}

// Seal encrypts a value, for a caller that stores the result itself, in the
// transaction in which it calls Seal. Such a caller gives [Box.Rotate] a [Pass].
func (b *Box) Seal(name string, value []byte) []byte {
	nonce := random(chacha20poly1305.NonceSizeX)
	return (*b.ciphers.Load())[0].Seal(nonce, nonce, value, []byte(name))
}

// Open decrypts what [Box.Seal] returned for the same name, or returns
// [ErrUnreadable].
func (b *Box) Open(name string, sealed []byte) ([]byte, error) {
	const n = chacha20poly1305.NonceSizeX
	if len(sealed) < n {
		return nil, ErrUnreadable
	}
	for _, aead := range *b.ciphers.Load() {
		if value, err := aead.Open(nil, sealed[:n], sealed[n:], []byte(name)); err == nil {
			return value, nil
		}
	}
	return nil, ErrUnreadable
}

// Put stores a value under a name, replacing any other. Each feature starts
// its names with a word of its own, as in "model/anthropic". The caller
// records the change.
func (b *Box) Put(tx *ledger.Tx, name, value string) {
	tx.Put(space, name, b.Seal(name, []byte(value)))
	b.changed(tx, name, value)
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
func (b *Box) Delete(tx *ledger.Tx, name string) {
	tx.Delete(space, name)
	b.changed(tx, name, "")
}

// Names returns the stored names that start with a prefix, in order and
// without that prefix.
func (b *Box) Names(r ledger.Reader, prefix string) []string {
	var names []string
	for name := range r.Scan(space, ledger.Range{Prefix: prefix}) {
		names = append(names, strings.TrimPrefix(name, prefix))
	}
	return names
}

// concealment has the values under a prefix redacted, from some length on.
type concealment struct {
	by       *Redactor
	prefix   string
	minBytes int
}

func (c concealment) set(name, value string) {
	if len(value) < c.minBytes {
		value = ""
	}
	c.by.set(name, value)
}

// Conceal has a redactor know each value of at least minBytes that is stored
// under a prefix, now and later. Call it before the box is shared.
func (b *Box) Conceal(r ledger.Reader, by *Redactor, prefix string, minBytes int) {
	c := concealment{by, prefix, minBytes}
	b.concealed = append(b.concealed, c)
	b.eachValue(r, prefix, c.set)
}

func (b *Box) eachValue(r ledger.Reader, prefix string, use func(name, value string)) {
	for name, sealed := range r.Scan(space, ledger.Range{Prefix: prefix}) {
		if value, err := b.Open(name, sealed); err == nil {
			use(name, string(value))
		}
	}
}

func (b *Box) changed(tx *ledger.Tx, name, value string) {
	for _, c := range b.concealed {
		if strings.HasPrefix(name, c.prefix) {
			tx.AfterCommit(func() { c.set(name, value) })
			if b.shared {
				revise(tx)
			}
		}
	}
}
