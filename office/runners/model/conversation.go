package model

import (
	"slices"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/runs"
)

const (
	// bytesPerToken is a cautious guess. A provider's refusal corrects it.
	bytesPerToken = 3
	// maxPromptTokens keeps prompts affordable where the window is larger.
	maxPromptTokens = 160_000
	// minTextBytes is the least to which a text is cut.
	minTextBytes = 1000
	// framingBytes stands for what an API wraps around each part.
	framingBytes = 32

	removed = "[The office removed this result to make room. Call again if you still need it.]"
	omitted = "\n[The office cut the middle of this message to make room.]\n> "
)

// conversation is what a model is sent, in a form that suits any API.
type conversation struct {
	system string
	tools  []runs.Tool
	// messages start with one that is not the model's, and then alternate.
	messages []message
	// task is the index of the message that the run answers. What follows it
	// is pairs of calls and their results.
	task int
}

// message is the model's text and calls, or else a text for it, or results.
type message struct {
	mine    bool
	text    string
	calls   []call
	results []result
	// native is the reply as its API would have it sent back, with the model's
	// reasoning. That is valid only for the same model behind the same prompt.
	native any
	// nativeBytes is the size of that reasoning.
	nativeBytes int
	echo        echo
}

type call struct{ id, name, args string }

type result struct {
	id, text string
	failed   bool
}

func newConversation(system string, tools []runs.Tool, prompt runs.Prompt) *conversation {
	c := &conversation{system: system, tools: tools}
	for turns := slices.Concat(prompt.History, prompt.New); len(turns) > 0; {
		n := slices.IndexFunc(turns, func(t runs.Turn) bool { return t.Mine != turns[0].Mine })
		if n < 0 {
			n = len(turns)
		}
		if !turns[0].Mine || len(c.messages) > 0 {
			c.messages = append(c.messages, message{mine: turns[0].Mine, text: join(turns[:n])})
		}
		turns = turns[n:]
	}
	c.task = len(c.messages) - 1
	return c
}

func join(turns []runs.Turn) string {
	var joined []byte
	for i, turn := range turns {
		if i > 0 {
			joined = append(joined, "\n\n"...)
		}
		joined = append(joined, turn.Text...)
	}
	return string(joined)
}

func (m *message) size() int {
	n := framingBytes + len(m.text) + m.nativeBytes + m.echo.size
	for _, c := range m.calls {
		n += framingBytes + len(c.name) + len(c.args)
	}
	for _, r := range m.results {
		n += framingBytes + len(r.text)
	}
	return n
}

// fixedSize is that of the part which [conversation.fit] cannot shorten.
func (c *conversation) fixedSize() int {
	n := len(c.system)
	for _, t := range c.tools {
		n += framingBytes + len(t.Name) + len(t.Description) + len(t.InputSchema)
	}
	return n
}

func (c *conversation) size() int {
	n := c.fixedSize()
	for i := range c.messages {
		n += c.messages[i].size()
	}
	return n
}

func (c *conversation) forgetNative() {
	for i := range c.messages {
		c.messages[i].native, c.messages[i].nativeBytes = nil, 0
	}
}

// fit shortens the conversation to a number of bytes, and reports whether it
// could. It takes what matters least first: earlier runs, then old results,
// then old calls, and last the middle of the newest texts.
func (c *conversation) fit(room int) bool {
	if c.size() <= room {
		return true
	}
	c.forgetNative()
	// Each change costs the provider's cache, so it makes room for some turns.
	goal := room * 3 / 4
	for c.task > 0 && c.size() > goal {
		c.messages, c.task = c.messages[2:], c.task-2
	}
	for i := c.task + 2; i < len(c.messages)-1 && c.size() > goal; i += 2 {
		for j, r := range c.messages[i].results {
			if len(r.text) > len(removed) {
				c.messages[i].results[j].text = removed
			}
		}
	}
	for len(c.messages) > 3 && c.size() > room {
		c.messages = slices.Delete(c.messages, 1, 3)
	}
	for limit := room / 2; c.size() > room; limit /= 2 {
		if limit < minTextBytes {
			return false
		}
		for i := range c.messages {
			c.messages[i].cut(limit)
		}
	}
	return true
}

// cut bounds each text of a message. The end of one goes on as a quoted line,
// so that no cut can turn someone's words into a header.
func (m *message) cut(limit int) {
	if len(m.text) > limit {
		half := (limit - len(omitted)) / 2
		m.text = text.Cut(m.text, half) + omitted + text.Tail(m.text, half)
	}
	if m.echo.size > limit {
		m.echo = echo{}
	}
	for i, c := range m.calls {
		if len(c.args) > limit {
			m.calls[i].args = noArguments
		}
	}
	for i, r := range m.results {
		if len(r.text) > limit {
			m.results[i].text = text.Cut(r.text, limit-len(shortened)) + shortened
		}
	}
}
