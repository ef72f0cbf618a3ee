package live

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/stamp"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
)

// The cache spares a start the reading and parsing of files that are as an
// earlier start found them. It is a seal, and then [policy.Policy.Parsed]. The
// seal is a digest of all that the result rests on: this program, its options,
// each working file's stamp and each stored file's contents. After any change
// the cache is ignored, and written again. Removing it costs only time.

// cacheFrom is the number of people and agents below which parsing takes a few milliseconds.
const cacheFrom = 500

// programStart tells the running program from one that has since replaced its file.
var programStart = time.Now()

// fromCache returns the policy of the stored files if the working files are
// known to be the same, and valid. Otherwise it returns nil.
func (l *Policy) fromCache(stamps repo.Stamps, stored policy.Files) *policy.Policy {
	cached, err := os.ReadFile(l.cfg.Cache)
	if err != nil || len(cached) < sha256.Size {
		return nil
	}
	seal, parsed := cached[:sha256.Size], cached[sha256.Size:]
	if !bytes.Equal(seal, l.seal(stamps, stored, parsed)) {
		return nil
	}
	p, _ := policy.ParseAgain(stored, l.cfg.Options, parsed) // a whole parse will say what is wrong
	return p
}

// cache keeps a policy that was parsed from files that were read after they had these stamps.
func (l *Policy) cache(stamps repo.Stamps, p *policy.Policy) {
	if l.cfg.Cache == "" {
		return
	} else if p.Access.Len()+len(p.Agents()) < cacheFrom {
		_ = os.Remove(l.cfg.Cache) // there seldom is one
		return
	}
	parsed, err := p.Parsed()
	if seal := l.seal(stamps, p.Files(), parsed); err == nil && seal != nil {
		err = durable.WriteFile(l.cfg.Cache, append(seal, parsed...))
	}
	if err != nil {
		l.cfg.Logger.Debug("the parsed policy could not be cached", "error", err)
	}
}

// seal returns nil unless stamps vouch for the program and for exactly these files.
func (l *Policy) seal(stamps repo.Stamps, files policy.Files, parsed []byte) []byte {
	path, err := os.Executable()
	if err != nil || len(stamps) != len(files) {
		return nil
	}
	program, err := stamp.Of(path)
	if err != nil || program.Age(programStart) < 0 {
		return nil
	}
	digest := sha256.New()
	w := bufio.NewWriter(digest)
	fmt.Fprintf(w, "%v %#v\n", program, l.cfg.Options)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s := stamps[name]
		if s == (stamp.Stamp{}) {
			return nil
		}
		entry := binary.AppendUvarint(s.Append(w.AvailableBuffer()), uint64(len(name)))
		entry = binary.AppendUvarint(append(entry, name...), uint64(len(files[name])))
		_, _ = w.Write(entry) // a hash takes everything
		_, _ = w.Write(files[name])
	}
	_, _ = w.Write(parsed)
	_ = w.Flush()
	return digest.Sum(nil)
}
