package gitwire

import (
	"bytes"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/officed/officed/internal/text"
)

const (
	maxReportBytes = 1 << 20
	maxReasonBytes = 500
	statusOK       = "ok"
)

// Report is the answer to a push.
type Report struct {
	status packp.ReportStatus
	// remarks are what git prints after "remote:".
	remarks bytes.Buffer
}

// ReadReport reads a forge's answer to what [Push.Encode] made.
func ReadReport(r io.Reader) (*Report, error) {
	report := new(Report)
	bands := sideband.NewDemuxer(sideband.Sideband64k, io.LimitReader(r, maxReportBytes))
	bands.Progress = &report.remarks
	// All is read first, since a forge's remarks may follow the statuses.
	statuses, err := io.ReadAll(bands)
	if err != nil {
		return nil, err
	}
	return report, report.status.Decode(bytes.NewReader(statuses))
}

// Refusal returns the report that turns a whole push down.
func (p *Push) Refusal(reason, advice string) *Report {
	report := &Report{status: packp.ReportStatus{UnpackStatus: statusOK}}
	report.remarks.WriteString(reason + "\n" + advice + "\n")
	for _, u := range p.Updates {
		if validRef(u.Ref) {
			report.status.CommandStatuses = append(report.status.CommandStatuses,
				&packp.CommandStatus{ReferenceName: plumbing.ReferenceName(u.Ref), Status: oneLine(reason)})
		}
	}
	return report
}

func oneLine(s string) string { return text.Cut(text.OneLine(s), maxReasonBytes) }

// Applied reports whether an update was made.
func (r *Report) Applied(u Update) bool {
	return r.status.UnpackStatus == statusOK && slices.ContainsFunc(r.status.CommandStatuses, func(s *packp.CommandStatus) bool {
		return string(s.ReferenceName) == u.Ref && s.Status == statusOK
	})
}

// WantsReport reports whether the client reads what became of each ref.
func (p *Push) WantsReport() bool { return p.asks("report-status") || p.asks("report-status-v2") }

// Answer writes a report in the form that the push asked for.
func (p *Push) Answer(w io.Writer, r *Report) error {
	var statuses bytes.Buffer
	if p.WantsReport() {
		if err := r.status.Encode(&statuses); err != nil {
			return err
		}
	}
	if !p.asks(sideBand) {
		_, err := statuses.WriteTo(w)
		return err
	}
	bands := sideband.NewMuxer(sideband.Sideband, w) // the longer band's packets can overflow a pkt-line
	if _, err := bands.WriteChannel(sideband.ProgressMessage, r.remarks.Bytes()); err != nil {
		return err
	}
	if _, err := statuses.WriteTo(bands); err != nil {
		return err
	}
	return pktline.NewEncoder(w).Flush()
}

// WriteError ends a fetch with a reason that git prints.
func WriteError(w io.Writer, reason string) error {
	return (&pktline.ErrorLine{Text: oneLine(reason)}).Encode(w)
}
