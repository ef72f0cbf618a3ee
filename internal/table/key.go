package table

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

var escaper = strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")

// Key joins parts into a key. Keys sort by their parts in turn, and
// Key(a) is a prefix of Key(a, b) and of no key with another first part.
func Key(parts ...string) string {
	size := len(parts)
	for _, part := range parts {
		size += len(part)
	}
	var key strings.Builder
	key.Grow(size)
	for _, part := range parts {
		key.WriteString(escape(part))
		key.WriteByte(0)
	}
	return key.String()
}

// Parts undoes [Key], for parts that hold neither the byte 0 nor 1.
func Parts(key string) []string { return strings.Split(strings.TrimSuffix(key, "\x00"), "\x00") }

// escape frees the byte 0 to end a part, and keeps the order of parts.
func escape(part string) string {
	if strings.IndexByte(part, 0) >= 0 || strings.IndexByte(part, 1) >= 0 {
		return escaper.Replace(part)
	}
	return part
}

// One is the result of an index function that has a single key.
func One(parts ...string) []string { return []string{Key(parts...)} }

// Number is a key part that sorts by n.
func Number(n uint64) string { return fmt.Sprintf("%016x", n) }

// Time is a key part that sorts by t, to the microsecond, from 1970 on.
func Time(t time.Time) string { return Number(uint64(max(t.UnixMicro(), 0))) }

// NewID returns a UUID that sorts behind those that this process made before.
func NewID[K ~string]() K { return K(uuid.Must(uuid.NewV7()).String()) }
