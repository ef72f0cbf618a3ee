package model

import (
	"bytes"
	"io"
	"net/http"
)

// These stop a server that ignores its allowance. Tokens average four bytes,
// and the event around each of them takes a few hundred.
const (
	// maxReplyBytes bounds what is kept of a reply, and maxStreamBytes what is read.
	maxReplyBytes  = 64 * maxOutput
	maxStreamBytes = 1024 * maxOutput
)

func errOverlong() error { return &http.MaxBytesError{Limit: maxReplyBytes} }

// kept counts the bytes that are held of one reply.
type kept int

// add fails once there are more than the reply's tokens can explain.
func (k *kept) add(bytes int) error {
	if *k += kept(bytes); *k > maxReplyBytes {
		return errOverlong()
	}
	return nil
}

// events is a stream that fails at an event over a size, which an SDK would hold whole.
type events struct {
	io.Reader
	limit int64
	// size is that of the event so far, and inLine says that its last line has begun.
	size   int64
	inLine bool
}

func (e *events) Read(p []byte) (int, error) {
	if e.size > e.limit {
		return 0, errOverlong()
	}
	n, err := e.Reader.Read(p)
	for line := range bytes.Lines(p[:n]) {
		e.size += int64(len(line))
		e.inLine = e.inLine || len(bytes.TrimRight(line, "\r\n")) > 0
		if line[len(line)-1] == '\n' {
			if !e.inLine {
				e.size = 0
			}
			e.inLine = false
		}
	}
	return n, err
}
