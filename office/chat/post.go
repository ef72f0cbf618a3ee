package chat

import (
	"regexp"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Chats posts in the chats of one office, and is the channel of their threads.
type Chats struct{ runs *runs.Runs }

// New returns the chats of an office.
func New(r *runs.Runs) *Chats {
	cs := &Chats{r}
	r.Register(ThreadKind, channel{cs})
	return cs
}

// Status is how far a message has come with one agent.
type Status string

// The statuses of a message.
const (
	// Queued means that a run will answer it.
	Queued Status = "queued"
	// Delivered means that an external agent has a notification.
	Delivered Status = "delivered"
	// Refused means that the agent was not woken.
	Refused Status = "refused"
)

// Woken is what a message did to an agent that it addresses.
type Woken struct {
	Agent  session.Agent
	Status Status
	// Run is empty where the message waits behind a live run or a pause.
	Run runs.ID
	// Refusal says why the status is [Refused].
	Refusal error
}

// Reason is the text of the refusal, or "".
func (w Woken) Reason() string {
	if w.Refusal == nil {
		return ""
	}
	return w.Refusal.Error()
}

// Sent is a message that was posted.
type Sent struct {
	Entry *Entry
	Woken []Woken
}

// Post adds the actor's message to a chat, and wakes the agents that it
// addresses: the other member of a chat of two, or those that it mentions. In
// a direct thread it fails if the agent cannot be woken; in a group it says so.
func (cs *Chats) Post(tx *session.Tx, c *Chat, message string) (Sent, error) {
	switch {
	case !TakesPart(tx.View, c):
		return Sent{}, errNoMember
	case strings.TrimSpace(message) == "":
		return Sent{}, fault.New(fault.Invalid, "the message is blank")
	}
	message = tx.RedactTyped(message)
	toAgent := c.Kind == Direct && tx.IsHuman()
	if toAgent {
		if err := listening(tx.View, c.Agent()); err != nil {
			return Sent{}, err
		}
		if c.Title == "" {
			c.Title = titleOf(message)
		}
	}
	sent := cs.say(tx, c, &Entry{Kind: Message, Text: message}, nil)
	if toAgent && sent.Woken[0].Refusal != nil {
		return Sent{}, sent.Woken[0].Refusal
	}
	// A mention hands work to another agent, which is more than an answer.
	if len(c.Members) == 2 || len(sent.Woken) == 0 {
		tx.Replies(c.Thread())
	}
	return sent, nil
}

func listening(v *session.View, id people.ID) error {
	agent, ok := v.AgentByID(id)
	if !ok {
		return fault.New(fault.Conflict, "%s has left the office", people.Handle(v, id)).Advise("Write to another agent.")
	}
	if err := mayWake(v, agent); err != nil || !agent.Account.Stopped {
		return err
	}
	return fault.New(fault.Conflict, "%s is paused", agent.Slug).Advise("Ask a lead to resume the agent, or send mail, which waits.")
}

// mayWake refuses without naming the department of an agent that the actor
// knows only from a chat.
func mayWake(v *session.View, agent session.Agent) error {
	err := runs.MayWake(v, agent, policy.AgentChat)
	if err != nil && v.IsHuman() && !v.Can(policy.AgentRead, agent.Target()) {
		return fault.New(fault.Forbidden, "waking %s takes %s on that agent", agent.Slug, policy.AgentChat)
	}
	return err
}

// say adds the actor's words to a chat. It wakes those whom they address and
// the askers whom they answer, each once, and notifies every external member.
func (cs *Chats) say(tx *session.Tx, c *Chat, e *Entry, askers []people.ID) Sent {
	others := c.agentsBut(tx.View, tx.Me.ID)
	e.Author, e.Via, e.Run = tx.Me.ID, tx.Via, tx.Run
	e.Names = c.addressed(tx.View, e, others)
	c.add(tx, e)
	if me := c.member(e.Author); tx.Thread == c.Thread() {
		me.Posted = e.Position
		if e.Kind == Reply && me.Told == e.Position-1 {
			me.Told = e.Position
		}
	}
	tx.Record("chat.sent", c.Target(), struct {
		Agent    string    `json:"agent,omitzero"`
		Kind     EntryKind `json:"kind"`
		Position uint64    `json:"position"`
		Bytes    int       `json:"bytes"`
		Run      runs.ID   `json:"run,omitzero"`
	}{c.slug(tx.View), e.Kind, e.Position, len(e.Text), e.Run})

	sent := Sent{Entry: e}
	for _, agent := range others {
		if id := agent.Account.ID; slices.Contains(e.Names, id) || slices.Contains(askers, id) {
			sent.Woken = append(sent.Woken, cs.wake(tx, c, e, agent))
		} else if runs.External(agent) {
			cs.wake(tx, c, e, agent)
		}
	}
	c.save(tx)
	return sent
}

func (cs *Chats) wake(tx *session.Tx, c *Chat, e *Entry, agent session.Agent) Woken {
	if err := mayWake(tx.View, agent); err != nil {
		return Woken{Agent: agent, Status: Refused, Refusal: err}
	}
	me, woken := c.member(agent.Account.ID), Woken{Agent: agent, Status: Delivered}
	w := runs.Wake{Agent: agent, Thread: c.Thread(), Cause: runs.Cause{Kind: ThreadKind, Ref: e.ref(), By: e.Author}}
	if !runs.External(agent) {
		w.Text, woken.Status = c.telling(tx, me, e), Queued
	}
	run, err := cs.runs.Wake(tx, w)
	if err != nil {
		return Woken{Agent: agent, Status: Refused, Refusal: err}
	}
	if me.Told = e.Position; run != nil {
		woken.Run = run.ID
	}
	return woken
}

func (c *Chat) slug(v *session.View) string {
	if c.Kind != Direct {
		return ""
	}
	return people.Handle(v, c.Agent())
}

// agentsBut returns the members that are agents and still in the office, but for one.
func (c *Chat) agentsBut(v *session.View, but people.ID) (agents []session.Agent) {
	for _, m := range c.Members {
		if m.Account == but {
			continue
		}
		if a, ok := v.AgentByID(m.Account); ok {
			agents = append(agents, a)
		}
	}
	return agents
}

// addressed picks the agents that an entry asks for an answer. A reply never
// asks without a mention, or two agents could not end a conversation.
func (c *Chat) addressed(v *session.View, e *Entry, agents []session.Agent) (ids []people.ID) {
	all := len(c.Members) == 2 && e.Kind == Message
	var slugs []string
	if !all && len(agents) > 0 {
		slugs = mentions(e.Text)
		all = v.IsHuman() && slices.Contains(slugs, everyone)
	}
	for _, a := range agents {
		if all || slices.Contains(slugs, a.Slug) {
			ids = append(ids, a.Account.ID)
		}
	}
	return ids
}

// everyone is the mention with which a person addresses all of a group's agents.
const everyone = "all"

var (
	// quoted matches Markdown's code and block quotes, where a mention is only shown.
	quoted = regexp.MustCompile("(?s:```.*?```)|`[^`\n]*`|(?m:^ {0,3}>.*)")
	// mention takes in what follows a slug without a break, so that an address
	// or a package's name is not taken for a slug that it starts with.
	mention = regexp.MustCompile(`(?:^|[^a-zA-Z0-9@/.+-])@([a-zA-Z0-9]+(?:[-_./@]+[a-zA-Z0-9]+)*)`)
)

func mentions(text string) (slugs []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, m := range mention.FindAllStringSubmatch(quoted.ReplaceAllLiteralString(text, " "), -1) {
		slugs = append(slugs, strings.ToLower(m[1]))
	}
	return slugs
}
