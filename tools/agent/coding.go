package agent

import (
	"context"
	"iter"
	"time"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// CodingStartInput is the input of coding_start.
type CodingStartInput struct {
	Task         string              `json:"task" also:"prompt" required:"true" min:"1" max:"32000" doc:"The whole assignment. The session sees nothing of this conversation."`
	ConnectionID coding.ConnectionID `json:"connectionId" max:"64" doc:"Needed if several connections fit."`
	Repo         string              `json:"repo" max:"300" doc:"In place of connectionId: a connected repository, as owner/name."`
	Provider     string              `json:"provider" max:"32" doc:"claude-code or codex. Absent for the first that is enabled for you."`
	SessionID    coding.SessionID    `json:"sessionId" max:"64" doc:"A repository session that has ended, to give it a further task."`
}

// CodingSessionInput names one of the caller's coding sessions.
type CodingSessionInput struct {
	SessionID coding.SessionID `json:"sessionId" also:"id" required:"true" max:"64" doc:"From coding_start."`
}

// CodingStatusInput is the input of coding_status.
type CodingStatusInput struct {
	CodingSessionInput `json:",embed"`
	WaitSeconds        int `json:"waitSeconds" min:"0" max:"50" doc:"Wait up to this long for the session to end."`
}

// CodingSession is a session as its agent sees it.
type CodingSession struct {
	SessionID    coding.SessionID    `json:"sessionId"`
	Status       coding.Status       `json:"status" doc:"On a repository: queued, running, waiting (for a person), succeeded, failed or cancelled. Of a routine: firing, fired, uncertain or failed."`
	Reason       string              `json:"reason,omitzero"`
	Kind         coding.Kind         `json:"kind"`
	ConnectionID coding.ConnectionID `json:"connectionId"`
	Provider     coding.Provider     `json:"provider"`
	Repo         repos.Name          `json:"repo,omitzero"`
	URL          string              `json:"url,omitzero" doc:"Where a person follows a fired routine. The office learns no more of it."`
	RunID        runs.ID             `json:"runId,omitzero" doc:"Its live run, or else its last."`
	CostUSD      *money.USD          `json:"costUsd,omitzero" doc:"Charged to your budget. A routine's is not known."`
	Reply        string              `json:"reply,omitzero" doc:"The session's own report, from coding_status once it has succeeded."`
	CreatedAt    time.Time           `json:"createdAt"`
	EndedAt      time.Time           `json:"endedAt,omitzero"`
}

// CodingConnection is a place to which the caller can hand work.
type CodingConnection struct {
	ConnectionID coding.ConnectionID `json:"connectionId"`
	Kind         coding.Kind         `json:"kind"`
	Label        string              `json:"label"`
	Repo         repos.Name          `json:"repo,omitzero"`
}

// CodingList is the result of coding_list.
type CodingList struct {
	List[CodingSession] `json:",embed"`
	Connections         []CodingConnection `json:"connections"`
	Providers           []coding.Provider  `json:"providers" doc:"Those that are enabled for you."`
	TurnsLeft           int                `json:"turnsLeft" doc:"For the whole office, now."`
}

func showCodingSession(v *kit.View, s *coding.Session) CodingSession {
	p := s.Progress(v)
	out := CodingSession{
		SessionID: s.ID, Status: p.Status, Kind: s.Kind, ConnectionID: s.Connection, Provider: s.Provider, Repo: s.Repo,
		URL: s.URL, RunID: p.Run, Reason: p.Reason, CreatedAt: s.Created, EndedAt: s.Ended,
	}
	if s.Kind == coding.Repository {
		out.CostUSD = &p.Cost
	}
	return out
}

func codingTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[CodingStartInput, CodingSession]{
			Name:  "coding_start",
			Title: "Hand over coding work",
			Description: "Gives a task to Claude Code or Codex. On a repository it runs in your sandbox, on your budget, and you are woken at its end, so do not poll. " +
				"A routine is only fired: pass on its url, and never start it again if the status is uncertain.",
			Permission: policy.CapCodingStart,
			Target:     kit.Own[CodingStartInput](),
			Effect:     func(tx *kit.Tx, in *CodingStartInput) (kit.Act[CodingSession], error) { return startCoding(o, tx, in) },
		},
		codingStatus,
		kit.Tool[CodingSessionInput, CodingSession]{
			Name:        "coding_cancel",
			Title:       "Cancel a coding session",
			Description: "Ends one of your repository sessions. What it has pushed stays.",
			Permission:  policy.CapCodingStart,
			Target:      shared.OnCodingSession(policy.CapCodingStart, func(in *CodingSessionInput) coding.SessionID { return in.SessionID }),
			Destructive: true,
			Write: func(tx *kit.Tx, in *CodingSessionInput) (CodingSession, error) {
				s, _ := coding.GetSession(tx, in.SessionID)
				err := o.Coding.Cancel(tx, s)
				return showCodingSession(tx.View, s), err
			},
		},
		codingList,
	}
}

func startCoding(o *office.Office, tx *kit.Tx, in *CodingStartInput) (kit.Act[CodingSession], error) {
	s, shot, err := o.Coding.Start(tx, coding.Request{Task: in.Task, Connection: in.ConnectionID, Repo: in.Repo, Provider: in.Provider, Session: in.SessionID})
	if err != nil {
		return nil, err
	}
	if shot == nil {
		started := showCodingSession(tx.View, s)
		return func(context.Context) (kit.Finish[CodingSession], error) {
			return func(*kit.Tx) (CodingSession, error) { return started, nil }, nil
		}, nil
	}
	return func(ctx context.Context) (kit.Finish[CodingSession], error) {
		return func(tx *kit.Tx) (CodingSession, error) {
			shot.Record(tx)
			return showCodingSession(tx.View, s), nil
		}, shot.Fire(ctx)
	}, nil
}

var codingStatus = kit.Tool[CodingStatusInput, CodingSession]{
	Name:        "coding_status",
	Title:       "A coding session's status",
	Description: "Shows where one of your coding sessions stands, and its report once it has succeeded.",
	Permission:  policy.CapCodingStart,
	Target:      shared.OnCodingSession(policy.CapCodingStart, func(in *CodingStatusInput) coding.SessionID { return in.SessionID }),
	Read: func(v *kit.View, in *CodingStatusInput) (CodingSession, error) {
		s, _ := coding.GetSession(v, in.SessionID)
		out := showCodingSession(v, s)
		if s.Outcome == coding.Succeeded {
			out.Reply = text.Cut(runs.Reply(v, s.Run), coding.MaxReplyBytes)
		}
		return out, nil
	},
	Wait: func(v *kit.View, in *CodingStatusInput, out CodingSession) (string, time.Duration) {
		if s, _ := coding.GetSession(v, in.SessionID); s.Live() || out.Status == coding.Firing {
			return s.Target(), time.Duration(in.WaitSeconds) * time.Second
		}
		return "", 0
	},
}

var codingList = kit.Tool[PageInput, CodingList]{
	Name:        "coding_list",
	Title:       "Your cloud coding",
	Description: "Lists the connections to which you can hand coding work, and your sessions, newest first.",
	Permission:  policy.CapCodingStart,
	Target:      kit.Own[PageInput](),
	Read: func(v *kit.View, in *PageInput) (out CodingList, err error) {
		out.Providers, out.TurnsLeft = coding.Enabled(v, v.MyID()), max(0, coding.LimitsOf(v).Turns-coding.TurnsUsed(v))
		for _, c := range coding.Usable(v, v.MyID()) {
			out.Connections = append(out.Connections, CodingConnection{c.ID, c.Kind, c.Label, c.Repo})
		}
		err = out.fill(session.Sift(v, session.Page{Query: "coding", Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *coding.Session] {
				return coding.Sessions(v, []people.ID{v.MyID()}, after)
			},
			func(s *coding.Session) bool { return s.Visible(v) },
			func(s *coding.Session) CodingSession { return showCodingSession(v, s) }))
		return out, err
	},
}

// ofNoUse reports whether a tool could do nothing for a run, which would pay
// for its description in each turn.
func ofNoUse(v *kit.View, needs perms.Permission) bool {
	inSession := v.Thread.Kind == runs.CastKind
	switch needs {
	case policy.CapCodingStart:
		return inSession || len(coding.Enabled(v, v.MyID())) == 0
	case policy.CapReposRead, policy.CapReposWrite:
		me, ok := v.Policy.Agent(v.Me.Handle)
		return ok && !inSession && len(me.ReadRepos)+len(me.WriteRepos) == 0
	}
	return false
}
