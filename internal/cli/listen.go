package cli

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/officed/officed/internal/stall"
)

const (
	// certificateLife is how long a certificate is used before its files are read again.
	certificateLife = time.Minute
	// mostIdle bounds the memory and the files of connections that ask for nothing.
	mostIdle = 4096
)

// bind listens, and returns the office's public URL.
func (s serving) bind(log *slog.Logger) (listener net.Listener, url string, err error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	switch {
	case err != nil:
		return nil, "", usage("--listen: %v", err)
	case !address.IP.IsLoopback() && s.tlsCert == "" && !s.plainHTTP:
		return nil, "", usage("--listen %s reaches beyond this machine: give --tls-cert and --tls-key, or --plain-http if a proxy adds TLS", s.listen)
	}
	scheme, files := "http", &certificate{certFile: s.tlsCert, keyFile: s.tlsKey, log: log}
	if s.tlsCert != "" {
		if scheme, err = "https", files.read(); err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	if listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if listener = stall.Listener(listener); s.tlsCert != "" {
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: files.current, NextProtos: []string{"h2", "http/1.1"}})
	}
	if s.url != "" {
		return listener, s.url, nil
	}
	bound := *listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return listener, scheme + "://" + bound.String(), nil
}

// certificate follows two files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu     sync.Mutex // guards what follows
	pair   *tls.Certificate
	readAt time.Time
}

func (c *certificate) read() error {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if c.readAt = time.Now(); err == nil {
		c.pair = &pair
	}
	return err
}

func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= certificateLife {
		if err := c.read(); err != nil {
			c.log.Error("the certificate's files cannot be used, so the last good one stays", "error", err)
		}
	}
	return c.pair, nil
}

// newHTTPServer returns a server that no slow client can hold. Handlers of
// uploads lift its ReadTimeout, and its listener drops clients that stop reading.
func newHTTPServer(h http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: h, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: stall.Limit, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ConnState: stall.LimitIdle(mostIdle), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}
