package stall

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASlowReaderGetsAllAndOneThatStopsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := net.Pipe()
		go func() {
			for range 10 {
				time.Sleep(Limit - time.Second)
				_, _ = client.Read(make([]byte, 1))
			}
		}()
		sent, err := conn{server}.Write(make([]byte, 10))
		assert.Equal(t, 10, sent)
		assert.NoError(t, err)

		start := time.Now()
		_, err = conn{server}.Write(make([]byte, 10))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, Limit, time.Since(start))
	})
}

func TestTheLongestIdleConnectionMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		note := LimitIdle(2)
		var conns []net.Conn
		arrive := func(states ...http.ConnState) {
			c, _ := net.Pipe()
			conns = append(conns, c)
			for _, state := range states {
				note(c, state)
			}
		}
		arrive(http.StateNew, http.StateActive)
		arrive(http.StateNew, http.StateActive, http.StateIdle)
		arrive(http.StateNew, http.StateClosed)
		arrive(http.StateNew)
		arrive(http.StateNew)
		synctest.Wait()
		var closed []int
		for i, c := range conns {
			if errors.Is(c.SetDeadline(time.Time{}), io.ErrClosedPipe) {
				closed = append(closed, i)
			}
		}
		assert.Equal(t, []int{1}, closed)
	})
}
