package admin

import (
	"iter"
	"time"

	"github.com/officed/officed/office/feedback"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/profiles"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/kit"
)

// Feedback is an agent's private note to the admins.
type Feedback struct {
	ID       feedback.ID       `json:"id"`
	Agent    string            `json:"agent"`
	Category feedback.Category `json:"category"`
	Message  string            `json:"message"`
	RunID    runs.ID           `json:"run_id,omitzero"`
	Created  time.Time         `json:"created_at"`
}

var feedbackList = kit.Tool[PageInput, List[Feedback]]{
	Name:        "feedback_list",
	Title:       "List feedback",
	Description: "Lists what agents have told the admins in private, newest first.",
	Permission:  policy.FeedbackRead,
	Read: func(v *kit.View, in *PageInput) (out List[Feedback], err error) {
		out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "feedback", Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *feedback.Feedback] { return feedback.List(v, after) },
			func(f *feedback.Feedback) Feedback {
				return Feedback{f.ID, people.Handle(v, f.From), f.Category, f.Message, f.Run, f.Created}
			})
		return out, err
	},
}

// Profile is what an agent says of itself.
type Profile struct {
	Status  string    `json:"status"`
	About   string    `json:"about"`
	Updated time.Time `json:"updated_at,omitzero"`
}

var profileShow = kit.Tool[AgentInput, Profile]{
	Name:        "profile_show",
	Title:       "An agent's profile",
	Description: "Shows what an agent says of itself.",
	Permission:  policy.AgentRead,
	Target:      kit.OnAgent(func(in *AgentInput) string { return in.Slug }),
	Read: func(v *kit.View, in *AgentInput) (Profile, error) {
		agent, _ := v.Agent(in.Slug)
		p := profiles.Of(v, agent.Account.ID)
		return Profile{p.Status, p.About, p.Updated}, nil
	},
}

func profileTools() []kit.Declaration { return []kit.Declaration{me, profileShow, feedbackList} }
