package officed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/web"
	"github.com/officed/officed/office"
	"github.com/officed/officed/tools"
)

// routedSecrets is how many credentials a hub remembers the office of.
const routedSecrets = 1 << 16

// Hub serves several offices at one URL. Each has its own policy, store, keys,
// ledger and admission, and is whole at /w/<id>/. MCP and API calls at the root
// go to the office that issued their credential.
type Hub struct {
	// URL has no slash at its end.
	URL string
	// Servers are in the order of their folders.
	Servers []*Server

	dirs    []string
	base    string
	handler http.Handler
	byID    map[string]*Server
	issuers *lru.Cache[[sha256.Size]byte, *Server]
}

// OpenHub opens the office in each folder, as [Open] does, or none. cfg holds
// what they share, so its Dir and Store must be empty.
func OpenHub(cfg Config, dirs ...string) (_ *Hub, err error) {
	if cfg.Dir != "" || cfg.Store != nil || len(dirs) == 0 {
		return nil, errors.New("a hub takes at least one folder, and a Config with no Dir or Store")
	}
	h := &Hub{dirs: slices.Clone(dirs), byID: map[string]*Server{}}
	if h.URL, h.base, err = cfg.public(); err != nil {
		return nil, err
	}
	if h.issuers, err = lru.New[[sha256.Size]byte, *Server](routedSecrets); err != nil {
		return nil, err
	}
	for _, cfg.Dir = range dirs {
		if err := h.open(cfg); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", cfg.Dir, err), h.Close())
		}
	}
	if h.handler, err = cfg.front(h.URL, h.Servers, http.HandlerFunc(h.route)); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Hub) open(cfg Config) error {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default()).With("dir", cfg.Dir)
	s, err := open(cfg, h)
	if err != nil {
		return err
	}
	h.Servers, h.byID[s.Office.ID] = append(h.Servers, s), s
	return nil
}

// place returns the URL of the office with an id, before that office starts work.
func (h *Hub) place(id string) (string, error) {
	if twin := h.byID[id]; twin != nil {
		return "", fault.New(fault.Conflict, "it is a copy of the office in %s", twin.Office.Dir).Advise("Serve only one of them.")
	}
	return h.URL + office.PathPrefix + id, nil
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.handler.ServeHTTP(w, r) }

func (h *Hub) route(w http.ResponseWriter, r *http.Request) {
	path := web.Below(h.base, r.URL.Path)
	if rest, ok := strings.CutPrefix(path, office.PathPrefix); ok {
		id, _, _ := strings.Cut(rest, "/")
		if s := h.byID[id]; s != nil {
			s.serveAt(w, r, rest[len(id):])
			return
		}
	}
	switch trimmed := strings.TrimSuffix(path, "/"); {
	case trimmed == "/healthz":
		healthy(w, r)
	case trimmed == "/readyz":
		readiness(h.Ready)(w, r)
	case isEndpoint(path):
		h.issuer(r).serveAt(w, r, path)
	default:
		web.ServeLobby(w, r, path)
	}
}

// serveAt answers a request as if it were for a path below the office's URL.
func (s *Server) serveAt(w http.ResponseWriter, r *http.Request, path string) {
	moved := *r.URL
	moved.Path, moved.RawPath = s.base+path, ""
	r = r.WithContext(r.Context())
	r.URL = &moved
	s.ServeHTTP(w, r)
}

// issuer returns the office that knows a request's credential. Failing that it
// returns one that cannot tell, or else the first: each refuses in its own words.
func (h *Hub) issuer(r *http.Request) *Server {
	secret, refuser := tools.GitToken(r), h.Servers[0]
	if secret == "" {
		return refuser
	}
	digest := sha256.Sum256([]byte(secret))
	if s, ok := h.issuers.Get(digest); ok {
		return s
	}
	for _, s := range h.Servers {
		switch issued, err := (admission.Authority{Office: s.Office}).Issued(r.Context(), secret); {
		case err != nil:
			refuser = s
		case issued:
			h.issuers.Add(digest, s)
			return s
		}
	}
	return refuser
}

// Ready returns nil if each office is [Server.Ready]. Its error names none.
func (h *Hub) Ready(ctx context.Context) error {
	return cmp.Or(h.each(func(s *Server) error { return s.Ready(ctx) })...)
}

// Drain is [Server.Drain] for each office.
func (h *Hub) Drain() {
	for _, s := range h.Servers {
		s.Drain()
	}
}

// Close closes all offices, side by side.
func (h *Hub) Close() error { return errors.Join(h.each((*Server).Close)...) }

func (h *Hub) each(do func(*Server) error) []error {
	errs := make([]error, len(h.Servers))
	var all sync.WaitGroup
	for i, s := range h.Servers {
		all.Go(func() { errs[i] = do(s) })
	}
	all.Wait()
	return errs
}
