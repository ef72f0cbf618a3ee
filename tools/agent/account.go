package agent

import (
	"iter"
	"slices"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/feedback"
	"github.com/officed/officed/office/notifications"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/profiles"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Account is a person or an agent, as they are now.
type Account struct {
	AccountID people.ID      `json:"accountId"`
	Name      string         `json:"name" doc:"Names can change or repeat. Tell accounts apart by accountId."`
	Kind      people.Kind    `json:"kind" doc:"human or agent."`
	State     profiles.State `json:"state" doc:"active, paused, suspended or removed."`
	Handle    string         `json:"handle" doc:"A person's email, or an agent's slug."`
}

func showAccount(v *kit.View, a *people.Account) Account {
	return Account{a.ID, a.Name, a.Kind, profiles.StateOf(v, a), a.Handle}
}

// lookUpAccounts returns each account once, in the order of first mention.
func lookUpAccounts(v *kit.View, ids []people.ID) (accounts []Account) {
	seen := map[people.ID]bool{"": true}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		seen[id] = true
		if a, ok := people.Get(v, id); ok {
			accounts = append(accounts, showAccount(v, a))
		}
	}
	return accounts
}

// Colleague is an account with an agent's place in the office.
type Colleague struct {
	Account    `json:",embed"`
	Role       string `json:"role,omitzero"`
	Department string `json:"department,omitzero"`
	Manager    string `json:"manager,omitzero"`
}

func showColleague(v *kit.View, a *people.Account) Colleague {
	c := Colleague{Account: showAccount(v, a)}
	if def, ok := v.Policy.Agent(a.Handle); ok && a.Present() {
		c.Role, c.Department, c.Manager = def.Role, def.Department, def.Manager
	}
	return c
}

// AccountStatus is the result of account_status.
type AccountStatus struct {
	Colleague    `json:",embed"`
	WorkplaceID  string             `json:"workplaceId"`
	Runtime      string             `json:"runtime"`
	Autonomy     policy.Autonomy    `json:"autonomy"`
	Capabilities []perms.Permission `json:"capabilities" doc:"What you may do now, open windows included."`
	Charter      string             `json:"charter"`
	RunID        runs.ID            `json:"runId,omitzero" doc:"Set if you call from within a run."`
	Unread       int                `json:"unreadNotifications"`
}

var accountStatus = kit.Tool[kit.None, AccountStatus]{
	Name:        "account_status",
	Title:       "Your account",
	Description: "Shows who you are: your account and workplace ids, role, charter and capabilities.",
	Permission:  policy.CapAccountRead,
	Target:      kit.Own[kit.None](),
	Read: func(v *kit.View, _ *kit.None) (AccountStatus, error) {
		me, _ := v.AgentByID(v.Me.ID)
		out := AccountStatus{
			Colleague: showColleague(v, v.Me), WorkplaceID: v.WorkplaceID(), Runtime: me.Runtime, Autonomy: me.Autonomy,
			Capabilities: heldCapabilities(v, me.Agent), Charter: staff.CharterOf(v, me), RunID: v.Run, Unread: notifications.StatusOf(v, v.Me.ID).Unread,
		}
		return out, nil
	},
}

func heldCapabilities(v *kit.View, me *policy.Agent) []perms.Permission {
	held := slices.Clone(me.Capabilities)
	for _, w := range approvals.Windows(v, []people.ID{v.Me.ID}, "") {
		if !slices.Contains(held, w.Capability) && v.Can(w.Capability, perms.Anywhere()) {
			held = append(held, w.Capability)
		}
	}
	return held
}

// AccountsInput is the input of accounts_list.
type AccountsInput struct {
	Kind      people.Kind `json:"kind" enum:"agent,human" record:"true" doc:"Only accounts of this kind."`
	PageInput `json:",embed"`
}

var accountsList = kit.Tool[AccountsInput, List[Colleague]]{
	Name:        "accounts_list",
	Title:       "List accounts",
	Description: "Lists who works here: agents by slug, then people by email.",
	Permission:  policy.CapAccountRead,
	Target:      kit.Anywhere[AccountsInput](),
	Read: func(v *kit.View, in *AccountsInput) (out List[Colleague], err error) {
		err = out.fill(session.Paginate(v,
			session.Page{Query: table.Key("accounts", string(in.Kind)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *people.Account] { return people.List(v, in.Kind, after) },
			func(a *people.Account) Colleague { return showColleague(v, a) }))
		return out, err
	},
}

// ProfileInput is the input of profile_show.
type ProfileInput struct {
	AccountID string `json:"accountId" max:"320" doc:"An account's id, slug or email. By default, your own."`
}

func (in *ProfileInput) account(v *kit.View) (*people.Account, bool) {
	if in.AccountID == "" {
		return v.Me, true
	}
	a, _ := v.Named(in.AccountID) // a removed account is still found by its id
	return a, a != nil
}

// ProfileUpdateInput is the input of profile_update.
type ProfileUpdateInput struct {
	Status *string `json:"status" max:"140" doc:"One line on what you are doing. The empty string clears it."`
	About  *string `json:"about" max:"2000" doc:"What others should come to you for. The empty string clears it."`
}

// Profile is an account with its own words on itself.
type Profile struct {
	Colleague `json:",embed"`
	Status    string    `json:"status"`
	About     string    `json:"about"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

func showProfile(v *kit.View, a *people.Account) Profile {
	p := profiles.Of(v, a.ID)
	return Profile{showColleague(v, a), p.Status, p.About, p.Updated}
}

var profileShow = kit.Tool[ProfileInput, Profile]{
	Name:        "profile_show",
	Title:       "A profile",
	Description: "Shows your profile, or another account's.",
	Permission:  policy.CapAccountRead,
	Target: kit.Finder[ProfileInput]{Kind: "account", Find: func(v *kit.View, in *ProfileInput) (tools.Target, error) {
		a, ok := in.account(v)
		if !ok {
			return tools.Target{Absent: true}, nil
		}
		return tools.Target{ID: a.Actor(), In: perms.Anywhere()}, nil
	}},
	Read: func(v *kit.View, in *ProfileInput) (Profile, error) {
		a, _ := in.account(v)
		return showProfile(v, a), nil
	},
}

var profileUpdate = kit.Tool[ProfileUpdateInput, Profile]{
	Name:        "profile_update",
	Title:       "Update your profile",
	Description: "Changes your status line or your about text. Your name and role are set by the office.",
	Permission:  policy.CapAccountManage,
	Target:      kit.Own[ProfileUpdateInput](),
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *ProfileUpdateInput) (Profile, error) {
		err := profiles.Update(tx, in.Status, in.About)
		return showProfile(tx.View, tx.Me), err
	},
}

// Workplace is the result of workplace_show.
type Workplace struct {
	WorkplaceID string    `json:"workplaceId"`
	Name        string    `json:"name"`
	URL         string    `json:"url,omitzero"`
	Timezone    string    `json:"timezone" doc:"Daily limits start again at its midnight."`
	Now         time.Time `json:"now"`
	Paused      bool      `json:"paused" doc:"While it is, agents can read but not write."`
	Agents      int       `json:"agents"`
	Humans      int       `json:"humans"`
}

func workplaceShow(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, Workplace]{
		Name:        "workplace_show",
		Title:       "The workplace",
		Description: "Shows the workplace: its name, time and size, and whether it is paused.",
		Permission:  policy.CapAccountRead,
		Target:      kit.Anywhere[kit.None](),
		Read: func(v *kit.View, _ *kit.None) (Workplace, error) {
			return Workplace{
				WorkplaceID: v.WorkplaceID(), Name: v.Policy.Office.Name, URL: o.URL, Timezone: v.Policy.Office.Location.String(), Now: v.Now(),
				Paused: runs.OfficePaused(v), Agents: len(v.Policy.Agents()), Humans: v.Policy.Access.Len(),
			}, nil
		},
	}
}

// FeedbackInput is the input of feedback_send.
type FeedbackInput struct {
	Message  string            `json:"message" also:"text,body" required:"true" min:"1" max:"8000" doc:"What you want the admins to know. For a failed call, give its request id, and no key."`
	Category feedback.Category `json:"category" default:"other" enum:"problem,idea,other" doc:"What sort of feedback it is."`
}

// FeedbackSent is the result of feedback_send.
type FeedbackSent struct {
	FeedbackID feedback.ID `json:"feedbackId"`
}

var feedbackSend = kit.Tool[FeedbackInput, FeedbackSent]{
	Name:        "feedback_send",
	Title:       "Send feedback",
	Description: "Sends a private note to the office's admins. It wakes nobody, and gets no reply.",
	Permission:  policy.CapFeedbackSend,
	Target:      kit.Own[FeedbackInput](),
	Write: func(tx *kit.Tx, in *FeedbackInput) (FeedbackSent, error) {
		f, err := feedback.Send(tx, in.Category, in.Message)
		if err != nil {
			return FeedbackSent{}, err
		}
		return FeedbackSent{f.ID}, nil
	},
}

func accountTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{accountStatus, accountsList, profileShow, profileUpdate, workplaceShow(o), feedbackSend}
}
