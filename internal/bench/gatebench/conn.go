package gatebench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"
)

// A conn makes tools/call requests on one kept-alive connection. It shares the
// cores with the server, so it does as little as it can, and the same for all.
type conn struct {
	net.Conn
	in      *bufio.Reader
	head    []byte
	request []byte
	reply   bytes.Buffer
}

// endpoint is an MCP server on loopback.
type endpoint struct{ addr, path, token string }

// serve serves h on loopback until stop is called.
func serve(h http.Handler) (addr string, stop func() error, err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: h, ReadHeaderTimeout: time.Minute}
	go server.Serve(l) //nolint:errcheck // a failure shows in the calls
	return l.Addr().String(), server.Close, nil
}

// connect opens n connections for the length of fn.
func (e endpoint) connect(n int, fn func([]*conn) error) error {
	head := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: 2025-11-25\r\nContent-Length: ", e.path, e.addr, e.token)
	conns := make([]*conn, n)
	for i := range conns {
		c, err := net.Dial("tcp", e.addr)
		if err != nil {
			return err
		}
		defer c.Close()
		conns[i] = &conn{Conn: c, in: bufio.NewReaderSize(c, 16<<10), head: head}
	}
	return fn(conns)
}

func message(tool, arguments string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

// call fails unless the tool succeeds. The reply is valid until the next call.
func (c *conn) call(message []byte) ([]byte, error) {
	c.request = strconv.AppendInt(append(c.request[:0], c.head...), int64(len(message)), 10)
	c.request = append(append(c.request, "\r\n\r\n"...), message...)
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	if err := c.readReply(); err != nil {
		return nil, err
	}
	reply := c.reply.Bytes()
	if !bytes.Contains(reply, []byte(`"structuredContent":{"result":`)) {
		return nil, fmt.Errorf("%s failed: %.400s", message, reply)
	}
	return reply, nil
}

func (c *conn) readReply() error {
	length := int64(-1)
	for {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return err
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			break
		}
		if value, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			if length, err = strconv.ParseInt(string(value), 10, 64); err != nil {
				return err
			}
		}
	}
	c.reply.Reset()
	if length >= 0 {
		_, err := io.CopyN(&c.reply, c.in, length)
		return err
	}
	_, err := c.reply.ReadFrom(httputil.NewChunkedReader(c.in))
	_, end := c.in.ReadSlice('\n')
	return errors.Join(err, end)
}
