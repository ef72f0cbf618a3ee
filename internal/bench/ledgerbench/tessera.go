package ledgerbench

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"time"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
)

const origin = "example.com/bench"

// withTessera opens a new Tessera log in dir for the length of fn, and returns its verifier key.
func withTessera(ctx context.Context, dir string, batch int, fn func(*tessera.Appender) error) (key string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	secret, key, err := note.GenerateKey(rand.Reader, origin)
	if err != nil {
		return "", err
	}
	signer, err := note.NewSigner(secret)
	if err != nil {
		return "", err
	}
	driver, err := posix.New(ctx, posix.Config{Path: dir})
	if err != nil {
		return "", err
	}
	opts := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(time.Second).
		WithBatching(uint(batch), 50*time.Millisecond).WithPushback(1 << 20)
	appender, shutdown, _, err := tessera.NewAppender(ctx, driver, opts)
	if err != nil {
		return "", err
	}
	return key, errors.Join(fn(appender), shutdown(ctx))
}

func fillTessera(ctx context.Context, dir string, size int, lines [][]byte) (key string, err error) {
	const batch = 4096
	return withTessera(ctx, dir, batch, func(a *tessera.Appender) error {
		for done := 0; done < size; done += batch {
			futures := make([]tessera.IndexFuture, min(batch, size-done))
			for i := range futures {
				futures[i] = a.Add(ctx, tessera.NewEntry(lines[(done+i)%len(lines)]))
			}
			for _, future := range futures {
				if _, err := future(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// fsckWorkers are the settings to try; the fastest counts.
func fsckWorkers() []int { return []int{1, runtime.GOMAXPROCS(0), 4 * runtime.GOMAXPROCS(0)} }

func runFsck(ctx context.Context, dir, key string, workers int) error {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return err
	}
	return fsck.New(origin, verifier, client.FileFetcher{Root: dir}, leafHashes, fsck.Opts{N: uint(workers)}).Check(ctx)
}

func leafHashes(raw []byte) ([][]byte, error) {
	var bundle api.EntryBundle
	if err := bundle.UnmarshalText(raw); err != nil {
		return nil, err
	}
	hashes := make([][]byte, len(bundle.Entries))
	for i, entry := range bundle.Entries {
		hashes[i] = rfc6962.DefaultHasher.HashLeaf(entry)
	}
	return hashes, nil
}
