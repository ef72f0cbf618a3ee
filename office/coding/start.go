package coding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Request is work that the acting agent hands over. All but Task may be empty.
type Request struct {
	Task string
	// Connection or Repo chooses among the connections, unless there is just one.
	Connection ConnectionID
	Repo       string
	Provider   string
	// Session is one that has ended, to go on with.
	Session SessionID
}

// Start begins a turn. On a repository that is all there is to do. For a
// routine it returns a [Shot] too, to fire once the transaction has committed.
func (d *Desk) Start(tx *session.Tx, req Request) (*Session, *Shot, error) {
	agent, ok := tx.AgentByID(tx.MyID())
	switch {
	case !ok || tx.Thread.Kind == runs.CastKind:
		return nil, nil, fault.New(fault.Forbidden, "a coding session starts no other").Advise("Do the work here.").Because("nested")
	case strings.TrimSpace(req.Task) == "":
		return nil, nil, fault.New(fault.Invalid, "task: must not be blank")
	}
	s, err := continued(tx.View, &req)
	if err != nil {
		return nil, nil, err
	}
	c, err := choose(tx.View, req)
	if err != nil {
		return nil, nil, err
	}
	if s.Provider, err = provider(tx.View, c, req.Provider); err != nil {
		return nil, nil, err
	}
	taken, err := takeTurn(tx)
	if err != nil {
		return nil, nil, err
	}
	tx.Pin("the coding connection", c.Label+" ("+string(c.ID)+"), with "+string(s.Provider))
	s.Connection, s.Kind, s.Repo, s.From, s.Origin = c.ID, c.Kind, c.Repo, tx.Thread, tx.Origin
	s.Turns++
	if c.Kind == Routine {
		shot, err := d.aim(tx, s, c, req.Task, taken)
		return s, shot, err
	}
	return s, nil, d.open(tx, agent, s, c, req.Task)
}

// continued returns the session that a request goes on with, and holds the
// request to it. Without one it returns a new session.
func continued(v *session.View, req *Request) (*Session, error) {
	if req.Session == "" {
		return &Session{ID: table.NewID[SessionID](), Agent: v.MyID(), Created: v.Now()}, nil
	}
	s, ok := GetSession(v, req.Session)
	switch {
	case !ok || s.Agent != v.MyID() || !s.Visible(v):
		return nil, fault.New(fault.NotFound, "sessionId: you have no such session")
	case s.Kind == Routine:
		return nil, fault.New(fault.Conflict, "a routine can only be fired, and its session takes no more from here").Advise("Leave sessionId out to fire it anew.")
	case s.Live():
		return nil, fault.New(fault.Conflict, "the session has not ended").Advise("Wait until you are told of its end, or cancel it.")
	case req.Connection != "" && req.Connection != s.Connection:
		return nil, fault.New(fault.Invalid, "connectionId: must be the session's own, or absent")
	}
	req.Connection, req.Provider = s.Connection, cmp.Or(req.Provider, string(s.Provider))
	return s, nil
}

// choose returns the one active connection that fits a request. Among several,
// only those that the agent can use count.
func choose(v *session.View, req Request) (*Connection, error) {
	fitting := activeConnections(v)
	if req.Connection != "" {
		c, err := FindConnection(v, req.Connection)
		if err != nil {
			return nil, err
		} else if !c.Active() {
			return nil, fault.New(fault.Conflict, "that connection was revoked").Advise("coding_list shows those that you can use.")
		}
		fitting = []*Connection{c}
	}
	if req.Repo != "" {
		repo, err := readRepo(v, req.Repo)
		if err != nil {
			return nil, err
		}
		fitting = slices.DeleteFunc(fitting, func(c *Connection) bool { return c.Repo != repo })
	}
	if usable := Usable(v, v.MyID()); len(fitting) > 1 {
		// With none left, the refusal for any one says what the agent lacks.
		first := fitting[0]
		if fitting = slices.DeleteFunc(fitting, func(c *Connection) bool {
			return !slices.ContainsFunc(usable, func(u *Connection) bool { return u.ID == c.ID })
		}); len(fitting) == 0 {
			return first, nil
		}
	}
	switch len(fitting) {
	case 0:
		return nil, fault.New(fault.NotFound, "no such repository or routine is connected for coding").
			Advise("coding_list shows those that are. An admin connects others.")
	case 1:
		return fitting[0], nil
	}
	return nil, fault.New(fault.Invalid, "connectionId: %d connections fit, so name one", len(fitting)).Advise("coding_list shows them.")
}

// provider returns the one that is asked for, or else the agent's preferred one.
func provider(v *session.View, c *Connection, asked string) (p Provider, err error) {
	enabled := Enabled(v, v.MyID())
	if p = ClaudeCode; asked != "" {
		p, err = ParseProvider(asked)
	} else if c.Kind == Repository && len(enabled) > 0 {
		p = enabled[0]
	}
	switch {
	case err != nil:
		return "", err
	case c.Kind == Routine && p != ClaudeCode:
		return "", fault.New(fault.Invalid, "provider: a routine runs %s", ClaudeCode)
	case !slices.Contains(enabled, p):
		return "", fault.New(fault.Forbidden, "cloud coding with %s is not enabled for you", p).
			Advise("Ask an admin to enable it with set_agent_cloud_coding.").Because("coding_disabled")
	}
	return p, nil
}

// open queues the run of a turn on a repository.
func (d *Desk) open(tx *session.Tx, agent session.Agent, s *Session, c *Connection, task string) error {
	if most := LimitsOf(tx).Sessions; CountLive(tx) >= most {
		return fault.New(fault.Limit, "the office has as many coding sessions as it may have at once, %d", most).
			Advise("Start it when one has ended.").Because("coding_sessions")
	}
	if err := throughBinding(tx.View, s.Agent, c); c.Private && err != nil {
		return err
	}
	casting := runs.Casting{Thread: string(s.ID), Runtime: string(s.Provider), Model: s.Provider.model(tx.View, agent), Repo: string(s.Repo)}
	if err := d.with.Runs.Ready(tx, casting.Apply(agent)); err != nil {
		return err
	}
	runs.Cast(tx, casting)
	s.Outcome, s.Reason, s.Ended = "", "", time.Time{}
	save(tx, s, "started")
	_, err := d.with.Runs.Wake(tx, runs.Wake{
		Agent: agent, Thread: s.thread(), Cause: runs.Cause{Kind: causeKind, Ref: string(s.ID)}, Text: runs.Said(tx.View, task),
	})
	return err
}
