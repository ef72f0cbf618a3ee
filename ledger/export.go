package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// chunkSize bounds how much is copied out in one read, so that a slow consumer holds no snapshot.
const chunkSize = 256 << 10

// chunks passes fn the lines after one seq and up to another, many at a time, each with its newline.
func (l *Ledger) chunks(ctx context.Context, after, last uint64, fn func(lines []byte) error) error {
	var buf []byte
	for after < last {
		buf = buf[:0]
		err := l.inspect(ctx, func(snap Snapshot) error {
			return scanEntries(snap, after+1, last, func(seq uint64, line []byte) bool {
				if seq != after+1 || len(line) > maxLineSize {
					return false
				}
				buf, after = append(append(buf, line...), '\n'), seq
				return len(buf) < chunkSize
			})
		})
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		} else if len(buf) == 0 {
			return errNoSuchEntry(after + 1)
		}
		if err := fn(buf); err != nil {
			return err
		}
	}
	return nil
}

// entries is chunks, decoded.
func (l *Ledger) entries(ctx context.Context, after, last uint64, fn func(Entry) error) error {
	return l.chunks(ctx, after, last, func(lines []byte) error {
		for line := range bytes.Lines(lines) {
			e, err := ParseEntry(line[:len(line)-1])
			if after++; err != nil {
				return errNoSuchEntry(after)
			}
			if err := fn(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// Export writes every entry as it is stored, one to a line, oldest first.
// To get an anchor that the export satisfies, call Anchor before Export.
func (l *Ledger) Export(ctx context.Context, w io.Writer) error {
	head, err := l.durableHead(ctx)
	if err != nil {
		return err
	}
	return l.chunks(ctx, 0, head.Seq, func(lines []byte) error {
		_, err := w.Write(lines)
		return err
	})
}

// ExportDir is Export for a ledger that is not open. It saves what can still
// be read of one that [Open] refuses, and changes nothing.
func ExportDir(ctx context.Context, cfg Config, w io.Writer) error {
	l, err := openReadOnly(cfg)
	if err != nil {
		return err
	}
	defer l.Close()
	return l.Export(ctx, w)
}

// ExportCSV writes every entry as a row, for reading in a spreadsheet. No cell
// can act as a formula, so the text may differ from the entry's: verify Export instead.
func (l *Ledger) ExportCSV(ctx context.Context, w io.Writer) error {
	head, err := l.durableHead(ctx)
	if err != nil {
		return err
	}
	out := csv.NewWriter(w)
	if err := out.Write([]string{"seq", "time", "actor", "action", "target", "data", "prev"}); err != nil {
		return err
	}
	err = l.entries(ctx, 0, head.Seq, func(e Entry) error {
		// Where the list separator is a semicolon, one inside data would start a cell.
		data := strings.ReplaceAll(string(e.Data), ";", `\u003b`)
		return out.Write([]string{
			strconv.FormatUint(e.Seq, 10), e.Time.Format(timeLayout),
			inertCell(e.Actor), inertCell(e.Action), inertCell(e.Target), inertCell(data), inertCell(e.Prev),
		})
	})
	out.Flush()
	return cmp.Or(err, out.Error())
}

var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[-=+@＝＋－＠])`)

// inertCell puts an apostrophe before what a spreadsheet would evaluate, and replaces control characters.
func inertCell(s string) string {
	s = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
	if s != "" && (s[0] == '{' || unicode.IsLetter(rune(s[0])) && s[0] < unicode.MaxASCII) && !strings.Contains(s, ";") {
		return s
	}
	return formulaStart.ReplaceAllString(s, "$1'$2")
}

// Follow yields the entries after a seq, oldest first, and then each new one
// once it is durable. It ends by yielding an error: the context's, or
// [ErrUnavailable] when the ledger closes. A slow consumer holds up nothing.
func (l *Ledger) Follow(ctx context.Context, afterSeq uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		appended, stop := l.Watch(topicEntries)
		defer stop()
		after := afterSeq
		for {
			head, err := l.durableHead(ctx)
			if err == nil {
				err = l.entries(ctx, after, head.Seq, func(e Entry) error {
					if after++; !yield(e, nil) {
						return errEnough
					}
					return nil
				})
			}
			if err == nil {
				select {
				case <-appended:
					continue
				case <-ctx.Done():
					err = ctx.Err()
				case <-l.life.Done():
					err = errClosed
				}
			}
			if !errors.Is(err, errEnough) {
				yield(Entry{}, err)
			}
			return
		}
	}
}
