package secrets

import (
	"context"
	"log/slog"
)

// Logger returns a logger that redacts each message and attribute, and passes
// them on to another.
func (r *Redactor) Logger(next *slog.Logger) *slog.Logger {
	return slog.New(redactingHandler{next.Handler(), r})
}

type redactingHandler struct {
	slog.Handler
	by *Redactor
}

func (h redactingHandler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.by.Text(record.Message), record.PC)
	for a := range record.Attrs {
		clean.AddAttrs(h.attr(a))
	}
	return h.Handler.Handle(ctx, clean)
}

func (h redactingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redactingHandler{h.Handler.WithAttrs(h.attrs(attrs)), h.by}
}

func (h redactingHandler) WithGroup(name string) slog.Handler {
	return redactingHandler{h.Handler.WithGroup(name), h.by}
}

func (h redactingHandler) attrs(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = h.attr(a)
	}
	return clean
}

func (h redactingHandler) attr(a slog.Attr) slog.Attr {
	if a.Value = a.Value.Resolve(); a.Value.Kind() == slog.KindGroup {
		return slog.Attr{Key: a.Key, Value: slog.GroupValue(h.attrs(a.Value.Group())...)}
	}
	text := a.Value.String()
	if raw, ok := a.Value.Any().([]byte); ok {
		text = string(raw)
	}
	if clean := h.by.Text(text); clean != text {
		return slog.String(a.Key, clean)
	}
	return a
}
