package meter

import (
	"bytes"
	"io"
	"net/http"
)

// A request stays in memory until it is answered. Those over largeRequest share
// largeRoom, or one run's lanes could hold half a gigabyte.
const (
	largeRequest = 2 << 20
	largeRoom    = 2 * maxRequestBytes
)

// waitForRoom returns once a request's body may be read, or fails if its caller leaves.
func (m *Meter) waitForRoom(r *http.Request) (release func(), err error) {
	size := min(r.ContentLength, maxRequestBytes)
	if size < 0 {
		start, err := io.ReadAll(io.LimitReader(r.Body, largeRequest+1))
		if err != nil {
			return nil, err
		}
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
		if len(start) > largeRequest {
			size = maxRequestBytes
		}
	}
	if size <= largeRequest {
		return func() {}, nil
	}
	return func() { m.room.Release(size) }, m.room.Acquire(r.Context(), size)
}
