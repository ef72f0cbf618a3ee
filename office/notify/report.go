package notify

import (
	"fmt"
	"strings"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// maxDetail keeps a notice, even with each byte escaped, within the 3,000
// characters of a Slack text.
const maxDetail = 500

// notice is one event in words.
type notice struct {
	// Type is "approval", "test" or the kind of an alert.
	Type  string `json:"type"`
	ID    string `json:"id,omitzero"`
	Agent string `json:"agent,omitzero"`
	// Headline is the office's own text. Detail may be an agent's.
	Headline string `json:"headline"`
	Detail   string `json:"detail"`
	URL      string `json:"url"`
}

// report is one message.
type report struct {
	office, url string
	notices     []notice
	dropped     int
}

// report words the events of a digest on which the viewer can still act. The
// office itself can act on all that are open.
func (n *Notifier) report(v *session.View, d *digest) report {
	r := report{office: v.Policy.Office.Name, url: n.cfg.URL, dropped: d.Dropped}
	for _, e := range d.Events {
		if a, ok := approvals.Get(v, e.Approval); ok && waitsFor(v, a) {
			r.notices = append(r.notices, n.ofApproval(v, a))
		} else if a, ok := alerts.Get(v, e.Alert); ok && !a.Dismissed && v.Can(toActOn(a), v.TargetOf(a.Agent)) {
			r.notices = append(r.notices, n.ofAlert(v, a))
		}
	}
	return r
}

func waitsFor(v *session.View, a *approvals.Approval) bool {
	if v.Me == nil {
		return a.Status == approvals.Pending
	}
	return approvals.MayDecide(v, a) == nil && v.Can(policy.ApprovalRead, v.TargetOf(a.Agent))
}

func (n *Notifier) ofApproval(v *session.View, a *approvals.Approval) notice {
	agent := people.Handle(v, a.Agent)
	return notice{"approval", string(a.ID), agent, agent + " is waiting for a decision", oneLine(a.Title), n.cfg.URL + "/approvals/" + string(a.ID)}
}

func (n *Notifier) ofAlert(v *session.View, a *alerts.Alert) notice {
	agent := people.Handle(v, a.Agent)
	headline := agent + " needs a look"
	switch a.Kind {
	case alerts.Budget:
		headline = agent + " is running out of budget"
	case alerts.Breaker:
		headline = "The loop breaker paused " + agent
	case alerts.Backup:
		return notice{string(a.Kind), string(a.ID), "", "A backup or repair failed", oneLine(a.Text), n.cfg.URL + "/settings/backups"}
	}
	return notice{string(a.Kind), string(a.ID), agent, headline, oneLine(a.Text), n.cfg.URL + "/agents/" + agent}
}

func (n *Notifier) sample(v *session.View) report {
	return report{office: v.Policy.Office.Name, url: n.cfg.URL, notices: []notice{{
		Type: "test", Headline: "This is a test", URL: n.cfg.URL + "/",
		Detail: "Waiting approvals, budget warnings and tripped breakers will arrive here.",
	}}}
}

func oneLine(s string) string { return text.Cut(text.VisibleLine(s), maxDetail) }

func (r report) empty() bool { return len(r.notices)+r.dropped == 0 }

func (r report) subject() string {
	if len(r.notices) == 1 && r.dropped == 0 {
		return r.office + ": " + r.notices[0].Headline
	}
	return r.office + ": several things need a look"
}

// rest speaks of the events that found no room.
func (r report) rest() string {
	return fmt.Sprintf("Earlier notices left out: %d. They may still need someone.", r.dropped)
}

func (r report) text() string {
	var b strings.Builder
	for _, n := range r.notices {
		fmt.Fprintf(&b, "%s\n> %s\n%s\n\n", n.Headline, n.Detail, n.URL)
	}
	if r.dropped > 0 {
		fmt.Fprintf(&b, "%s\n%s/\n\n", r.rest(), r.url)
	}
	fmt.Fprintf(&b, "-- \nYou get this because your role in %s lets you act on it. Opening a link decides nothing.\n", r.office)
	return b.String()
}

// payload is the body of a post: a Slack message, with the notices as data for
// any other receiver.
type payload struct {
	Text        string   `json:"text"`
	Mrkdwn      bool     `json:"mrkdwn"`
	UnfurlLinks bool     `json:"unfurl_links"`
	UnfurlMedia bool     `json:"unfurl_media"`
	Blocks      []block  `json:"blocks"`
	Events      []notice `json:"events"`
	Omitted     int      `json:"omitted,omitzero"`
}

type block struct {
	Type string    `json:"type"`
	Text blockText `json:"text"`
}

type blockText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitzero"`
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func linkBlock(url, label string) block {
	return block{"section", blockText{"mrkdwn", "<" + slackEscaper.Replace(url) + "|" + slackEscaper.Replace(label) + ">", true}}
}

func (r report) payload() payload {
	p := payload{Text: slackEscaper.Replace(r.subject()), Events: r.notices, Omitted: r.dropped}
	for _, n := range r.notices {
		p.Blocks = append(p.Blocks, linkBlock(n.URL, n.Headline))
		if n.Detail != "" {
			p.Blocks = append(p.Blocks, block{"section", blockText{Type: "plain_text", Text: slackEscaper.Replace(n.Detail)}})
		}
	}
	if r.dropped > 0 {
		p.Blocks = append(p.Blocks, linkBlock(r.url+"/", r.rest()))
	}
	return p
}
