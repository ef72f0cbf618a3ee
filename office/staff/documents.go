package staff

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Kind names one of an agent's operating documents.
type Kind string

// The kinds of document.
const (
	Charter      Kind = "charter"
	Identity     Kind = "identity"
	Voice        Kind = "voice"
	Instructions Kind = "instructions"
	Tools        Kind = "tools"
	People       Kind = "people"
	Routine      Kind = "routine"
)

// Kinds returns all kinds, in the order in which a run reads them.
func Kinds() []Kind { return []Kind{Charter, Identity, Voice, Instructions, Tools, People, Routine} }

var headings = map[Kind]string{
	Charter: "Your charter", Identity: "Who you are", Voice: "Your voice", Instructions: "Your instructions",
	Tools: "How to use your tools", People: "The people you work with", Routine: "Your routine",
}

// Document is one version of an operating document. Version 0 is one that was
// never written.
type Document struct {
	Agent   people.ID `json:"agent"`
	Kind    Kind      `json:"kind"`
	Version int       `json:"version"`
	Content string    `json:"content"`
	Author  people.ID `json:"author,omitzero"`
	Written time.Time `json:"written"`
	// Restores is the earlier version that this one brought back.
	Restores int `json:"restores,omitzero"`
}

func documentKey(agent people.ID, kind Kind, version int) string {
	return table.Key(string(agent), string(kind), table.Number(uint64(version))) //nolint:gosec // versions are positive
}

var documents = table.New("staff.documents", func(d *Document) string { return documentKey(d.Agent, d.Kind, d.Version) })

// Versions yields the versions of a document, newest first.
func Versions(r ledger.Reader, agent people.ID, kind Kind, after string) iter.Seq2[string, *Document] {
	return documents.Scan(r, table.Under(table.Key(string(agent), string(kind))).Backward().From(after))
}

// Latest returns the newest version of a document.
func Latest(r ledger.Reader, agent people.ID, kind Kind) *Document {
	if d, ok := table.First(Versions(r, agent, kind, "")); ok {
		return d
	}
	return &Document{Agent: agent, Kind: kind}
}

// Text returns what the employee reads for a document. An empty charter stands
// for that of the policy.
func (e Employee) Text(d *Document) string {
	if d.Kind == Charter && d.Content == "" {
		return e.Charter
	}
	return d.Content
}

// CharterOf returns the charter that is in force for an agent.
func CharterOf(r ledger.Reader, a session.Agent) string {
	return employeeOf(a).Text(Latest(r, a.Account.ID, Charter))
}

// WriteDocument stores a new version, unless the content is that of the latest.
func WriteDocument(tx *session.Tx, e Employee, kind Kind, content string, expectedVersion *int) (*Document, error) {
	return putDocument(tx, e, &Document{Kind: kind, Content: text.Markdown(content)}, expectedVersion)
}

// RestoreDocument stores the content of an earlier version as a new one.
func RestoreDocument(tx *session.Tx, e Employee, kind Kind, version int, expectedVersion *int) (*Document, error) {
	old, ok := documents.Get(tx, documentKey(e.ID, kind, version))
	if !ok {
		return nil, fault.New(fault.NotFound, "restoreVersion: the %s document has no version %d", kind, version)
	}
	return putDocument(tx, e, &Document{Kind: kind, Content: old.Content, Restores: version}, expectedVersion)
}

func putDocument(tx *session.Tx, e Employee, d *Document, expectedVersion *int) (*Document, error) {
	last := Latest(tx, e.ID, d.Kind)
	d.Content = tx.RedactTyped(d.Content)
	if err := session.Expect(expectedVersion, last.Version); err != nil || d.Content == last.Content {
		return last, err
	}
	d.Agent, d.Version, d.Author, d.Written = e.ID, last.Version+1, tx.MyID(), tx.Now()
	documents.Put(tx.Store, d)
	tx.Record("agent.document.written", e.inLedger(), struct {
		Kind     Kind `json:"kind"`
		Version  int  `json:"version"`
		Bytes    int  `json:"bytes"`
		Restores int  `json:"restores,omitzero"`
	}{d.Kind, d.Version, len(d.Content), d.Restores})
	return d, nil
}
