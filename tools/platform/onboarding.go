package platform

import (
	"context"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/onboarding"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/vercel"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// OnboardingDraftInput is the input of save_onboarding_draft.
type OnboardingDraftInput struct {
	ExpectedVersion int               `json:"expectedVersion" required:"true" min:"0" doc:"The draft's version as you read it, which is 0 before the first."`
	Changes         *onboarding.Patch `json:"patch" doc:"The fields to change. Empty text clears one. They may also stand beside expectedVersion."`
	onboarding.Patch
}

// OnboardingRevisionInput is a decision on what the caller has read.
type OnboardingRevisionInput struct {
	ExpectedRevision int `json:"expectedRevision" required:"true" min:"0" doc:"The revision as you read it, which is 0 before the first brief."`
}

// OnboardingBriefInput is the input of save_onboarding_brief.
type OnboardingBriefInput struct {
	OnboardingRevisionInput
	Brief *onboarding.Patch `json:"brief" doc:"The whole brief. Its fields may also stand beside expectedRevision."`
	onboarding.Patch
}

// OnboardingResourcesInput is the input of get_onboarding_vercel_resources.
type OnboardingResourcesInput struct {
	ConnectionID string `json:"connectionId" max:"64" doc:"From get_onboarding_accounts. Needed only if several are linked."`
	TeamID       string `json:"teamId" max:"128" doc:"List this team's projects. Without it you get the teams, and the projects of the account's default scope."`
	Search       string `json:"search" max:"100" doc:"Only projects whose names hold this."`
	Cursor       string `json:"cursor" max:"512" doc:"The nextCursor of the page before."`
	TeamsCursor  string `json:"teamsCursor" max:"512" doc:"The nextTeamsCursor of the page before."`
}

// OnboardingVerifyInput is the input of verify_onboarding_account_resource.
type OnboardingVerifyInput struct {
	OnboardingRevisionInput
	ProjectID    string           `json:"projectId" required:"true" max:"128" doc:"The project's id or name."`
	TeamID       string           `json:"teamId" max:"128" doc:"The id or slug of its team."`
	ConnectionID string           `json:"connectionId" max:"64" doc:"From get_onboarding_accounts. Needed only if several are linked."`
	Provider     connections.Kind `json:"provider" enum:"vercel" doc:"The only one whose resources are verified."`
}

// OnboardingStartInput is the input of start_onboarding_first_job.
type OnboardingStartInput struct {
	ExpectedRevision *int `json:"expectedRevision" min:"0" doc:"The revision as you read it."`
}

// OnboardingPrepareInput is the input of prepare_onboarding.
type OnboardingPrepareInput struct {
	OnboardingStartInput
	Consent  bool `json:"consent" required:"true" literal:"true" record:"true" doc:"The boolean true, once the owner has agreed to the guide's consent of this name."`
	Restrict bool `json:"restrictConnectionConsent" literal:"true" record:"true" doc:"For a site_preview: the boolean true, once the owner has separately agreed to restrict the Vercel account."`
}

// onboarder holds the handlers of the onboarding tools.
type onboarder struct{ *office.Office }

func onboardingTools(o *office.Office) []kit.Declaration {
	return slices.Concat(onboarder{o}.reads(), onboarder{o}.briefing(), onboarder{o}.working())
}

func (o onboarder) reads() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[kit.None, OnboardingGuide]{
			Name:  "get_onboarding_guide",
			Title: "The onboarding guide",
			Description: "Start here in a new workspace. Says what to do next, with the exact call or the page that a person opens, " +
				"which first jobs there are, and what the owner has to consent to.",
			Permission: policy.ConfigManage,
			Scope:      scopeRead,
			Read:       o.guide,
		},
		kit.Tool[kit.None, OnboardingStatus]{
			Name:        "get_onboarding_status",
			Title:       "Onboarding's status",
			Description: "Gives the approved brief, its revision, the first job's task and artifacts, what is ready, and apart from that what has been proved.",
			Permission:  policy.ConfigManage,
			Scope:       scopeRead,
			Read:        func(v *kit.View, _ *kit.None) (OnboardingStatus, error) { return o.status(v, nil) },
		},
		kit.Tool[kit.None, OnboardingDraft]{
			Name:        "get_onboarding_draft",
			Title:       "The draft of the brief",
			Description: "Gives the edits that nobody has approved, and their version.",
			Permission:  policy.ConfigManage,
			Scope:       scopeRead,
			Read:        func(v *kit.View, _ *kit.None) (OnboardingDraft, error) { return showDraft(onboarding.DraftOf(v)), nil },
		},
		kit.Tool[kit.None, OnboardingAccounts]{
			Name:        "get_onboarding_accounts",
			Title:       "The accounts that the job needs",
			Description: "Lists only the accounts that the approved job needs, whether each is connected, and where a person connects it.",
			Permission:  policy.ConfigManage,
			Scope:       scopeRead,
			Read: func(v *kit.View, _ *kit.None) (OnboardingAccounts, error) {
				p := o.Onboarding.Progress(v)
				return OnboardingAccounts{headOf(v, p), p.Accounts, showResource(p)}, nil
			},
		},
		kit.Tool[OnboardingResourcesInput, OnboardingResources]{
			Name:        "get_onboarding_vercel_resources",
			Title:       "Vercel's teams and projects",
			Description: "Asks Vercel which teams and projects a linked account can see. It selects and grants nothing, and may renew the stored authorization.",
			Permission:  policy.ConfigManage,
			Scope:       scopeRead,
			Outside:     true,
			Detached:    o.resources,
		},
	}
}

func (o onboarder) briefing() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[OnboardingDraftInput, OnboardingDraft]{
			Name:        "save_onboarding_draft",
			Title:       "Save a draft of the brief",
			Description: "Changes some fields of the draft, and keeps the rest. It approves no job.",
			Permission:  policy.ConfigManage,
			Scope:       scopeOnboarding,
			Write: func(tx *kit.Tx, in *OnboardingDraftInput) (OnboardingDraft, error) {
				patch, err := either("patch", in.Changes, in.Patch)
				if err != nil {
					return OnboardingDraft{}, err
				}
				d, err := onboarding.SaveDraft(tx, in.ExpectedVersion, patch)
				if err != nil {
					return OnboardingDraft{}, err
				}
				return showDraft(d), nil
			},
		},
		kit.Tool[OnboardingBriefInput, OnboardingStatus]{
			Name:        "save_onboarding_brief",
			Title:       "Approve the brief",
			Description: "Saves the whole brief that the member agreed to, taking nothing from the draft. Once the job has started it cannot change.",
			Permission:  policy.ConfigManage,
			Scope:       scopeOnboarding,
			Write: func(tx *kit.Tx, in *OnboardingBriefInput) (OnboardingStatus, error) {
				brief, err := either("brief", in.Brief, in.Patch)
				if err == nil {
					err = onboarding.SaveBrief(tx, in.ExpectedRevision, brief)
				}
				return o.status(tx.View, err)
			},
		},
		kit.Tool[OnboardingVerifyInput, OnboardingStatus]{
			Name:        "verify_onboarding_account_resource",
			Title:       "Verify a Vercel project",
			Description: "Checks exactly one project at Vercel, and selects it for a site preview. It gives no employee access, and deploys nothing.",
			Permission:  policy.ConfigManage,
			Scope:       scopeOnboarding,
			Outside:     true,
			Effect:      o.verify,
		},
	}
}

func (o onboarder) working() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[OnboardingPrepareInput, OnboardingStatus]{
			Name:  "prepare_onboarding",
			Title: "Prepare the first job",
			Description: "Hires and sets up one employee for the approved job, as the guide's consents describe. Ask the owner first. " +
				"It starts no work. Where a second person must agree, the hire waits as a proposal.",
			Permission: policy.OfficeOwn,
			Scope:      scopeOnboarding,
			Idempotent: true,
			Effect:     o.prepare,
		},
		kit.Tool[OnboardingRevisionInput, OnboardingStatus]{
			Name:  "cancel_onboarding_preparation",
			Title: "Cancel the preparation",
			Description: "Undoes a preparation before its job starts: withdraws a hire that waits, or pauses the employee, " +
				"takes its account away and puts that account's restriction back.",
			Permission: policy.OfficeOwn,
			Scope:      scopeOnboarding,
			Write: func(tx *kit.Tx, in *OnboardingRevisionInput) (OnboardingStatus, error) {
				return o.status(tx.View, o.Onboarding.Cancel(tx, in.ExpectedRevision))
			},
		},
		kit.Tool[OnboardingStartInput, OnboardingStatus]{
			Name:  "start_onboarding_first_job",
			Title: "Start the first job",
			Description: "Gives the prepared employee the job as a task, or retries that same task after it failed. " +
				"A job that runs or has a result is left alone, and one whose outcome is uncertain is never sent again.",
			Permission: policy.ConfigManage,
			Scope:      scopeOnboarding,
			Write: func(tx *kit.Tx, in *OnboardingStartInput) (OnboardingStatus, error) {
				return o.status(tx.View, o.Onboarding.Start(tx, in.ExpectedRevision))
			},
		},
	}
}

// either returns the fields of a brief, which come in an object or beside it.
func either(object string, inside *onboarding.Patch, beside onboarding.Patch) (onboarding.Patch, error) {
	if inside == nil {
		return beside, nil
	} else if beside != (onboarding.Patch{}) {
		return beside, fault.New(fault.Invalid, "%s: give all fields inside it, or all beside it", object)
	}
	return *inside, nil
}

func (o onboarder) resources(v *kit.View, in *OnboardingResourcesInput) (func(context.Context) (OnboardingResources, error), error) {
	a, err := connections.Pick(connections.List(v, vercel.Kind), in.ConnectionID)
	if err != nil {
		return nil, err
	}
	client, err := o.Vercel.Open(v, a)
	return func(ctx context.Context) (OnboardingResources, error) {
		teams, err := vercel.Page[vercel.Team]{Complete: true}, error(nil)
		if in.TeamID == "" && in.Cursor == "" {
			// A token for one project may not list teams.
			if teams, err = client.Teams(ctx, in.TeamsCursor); err != nil && !fault.Is(err, fault.Forbidden) {
				return OnboardingResources{}, err
			}
		}
		projects, err := client.Projects(ctx, in.TeamID, in.Search, in.Cursor)
		if fault.Is(err, fault.Forbidden) && len(teams.Items) > 0 { // a team's token has no default scope
			err = nil
		}
		return showProjects(a.ID, teams, projects), err
	}, err
}

func (o onboarder) verify(tx *kit.Tx, in *OnboardingVerifyInput) (kit.Act[OnboardingStatus], error) {
	if err := onboarding.MaySelect(tx, in.ExpectedRevision); err != nil {
		return nil, err
	}
	return shared.OnVercelProject(o.Office, tx, in.ConnectionID, in.TeamID, in.ProjectID, func(tx *kit.Tx, a *connections.Account, p vercel.Project) (OnboardingStatus, error) {
		return o.status(tx.View, onboarding.Select(tx, in.ExpectedRevision, a, p))
	})
}

func (o onboarder) prepare(tx *kit.Tx, in *OnboardingPrepareInput) (kit.Act[OnboardingStatus], error) {
	if !in.Consent {
		return nil, fault.New(fault.Invalid, "consent: must be true").Advise("Show the owner the guide's consents, and call again if they agree.").Because("consent")
	}
	hire, err := o.Onboarding.Prepare(tx, in.ExpectedRevision, in.Restrict)
	if err != nil {
		return nil, err
	}
	show := func(v *kit.View, _ *proposals.Proposal) OnboardingStatus {
		return showStatus(v, o.Onboarding.Progress(v))
	}
	if hire != nil && hire.Status == proposals.Opening {
		return shared.Land(o.Office, tx, hire, show), nil
	}
	return func(context.Context) (kit.Finish[OnboardingStatus], error) {
		return func(tx *kit.Tx) (OnboardingStatus, error) { return show(tx.View, nil), nil }, nil
	}, nil
}
