package policy

import (
	"slices"

	"github.com/officed/officed/perms"
)

// The built-in roles. Each has all that the one before it has, but for
// [Auditor], which builds on [Viewer].
const (
	Viewer   = "viewer"
	Member   = "member"
	Lead     = "lead"
	Approver = "approver"
	Admin    = "admin"
	Owner    = "owner"
	Auditor  = "auditor"
)

// The kinds of scope below the whole office.
const (
	DepartmentKind = "department"
	AgentKind      = "agent"
)

// DepartmentScope is the scope of one department.
func DepartmentScope(name string) perms.Scope { return perms.Scope{Kind: DepartmentKind, ID: name} }

// AgentScope is the scope of one agent.
func AgentScope(slug string) perms.Scope { return perms.Scope{Kind: AgentKind, ID: slug} }

// The permissions of people. To add one, add its constant here and its line to the table below.
const (
	AccountManage     perms.Permission = "account.manage"
	OfficeRead        perms.Permission = "office.read"
	AgentRead         perms.Permission = "agent.read"
	AgentChat         perms.Permission = "agent.chat"
	MailSend          perms.Permission = "mail.send"
	RunRead           perms.Permission = "run.read"
	ApprovalRead      perms.Permission = "approval.read"
	WorkspaceRead     perms.Permission = "workspace.read"
	FilesRead         perms.Permission = "files.read"
	FilesWrite        perms.Permission = "files.write"
	ChatRead          perms.Permission = "chat.read"
	ChatPost          perms.Permission = "chat.post"
	MemoryRead        perms.Permission = "memory.read"
	MemoryWrite       perms.Permission = "memory.write"
	TasksRead         perms.Permission = "tasks.read"
	TasksWrite        perms.Permission = "tasks.write"
	TasksReview       perms.Permission = "tasks.review"
	RunTranscriptRead perms.Permission = "run.transcript.read"
	RunKill           perms.Permission = "run.kill"
	AgentPause        perms.Permission = "agent.pause"
	ApprovalRequest   perms.Permission = "approval.request"
	HirePropose       perms.Permission = "hire.propose"
	ProposalRead      perms.Permission = "proposal.read"
	ApprovalDecide    perms.Permission = "approval.decide"
	PolicyMerge       perms.Permission = "policy.merge"
	BudgetRaise       perms.Permission = "budget.raise"
	LedgerRead        perms.Permission = "ledger.read"
	PeopleRead        perms.Permission = "people.read"
	PolicyRead        perms.Permission = "policy.read"
	PeopleManage      perms.Permission = "people.manage"
	OfficePause       perms.Permission = "office.pause"
	ConfigManage      perms.Permission = "config.manage"
	MemoryManage      perms.Permission = "memory.manage"
	SecretsManage     perms.Permission = "secrets.manage"
	FeedbackRead      perms.Permission = "feedback.read"
	OfficeOwn         perms.Permission = "office.own"
)

// Permission declares something that people may be allowed to do.
type Permission struct {
	Name perms.Permission
	// Description completes "This person may ...", with a capital letter.
	Description string
	// Roles are the lowest built-in roles that hold it. With none, only owners do.
	Roles []string
}

func allow(name perms.Permission, description string, roles ...string) Permission {
	return Permission{Name: name, Description: description, Roles: roles}
}

var permissions = []Permission{
	allow(AccountManage, "Manage their own account and tokens", Viewer),
	allow(OfficeRead, "See the overview and the list of agents", Viewer),
	allow(AgentRead, "See an agent's desk", Viewer),
	allow(AgentChat, "Chat with an agent", Member),
	allow(MailSend, "Send mail to an agent", Member),
	allow(RunRead, "See runs and their timelines", Member, Auditor),
	allow(ApprovalRead, "See requests for approval", Member, Auditor),
	allow(WorkspaceRead, "See the workspace on the platform endpoint", Member),
	allow(FilesRead, "Read shared folders", Member),
	allow(FilesWrite, "Write in shared folders", Member),
	allow(ChatRead, "Read their group chats", Member),
	allow(ChatPost, "Start group chats and post in them", Member),
	allow(MemoryRead, "Read shared memory", Member),
	allow(MemoryWrite, "Write drafts of shared memory", Member),
	allow(TasksRead, "See an agent's tasks", Member),
	allow(TasksWrite, "Create, change, move and comment on an agent's tasks", Member),
	allow(TasksReview, "Be asked to review tasks that others created, and remove evidence", Lead),
	allow(RunTranscriptRead, "Read an agent's transcripts, mail, vault and chats", Lead),
	allow(RunKill, "Stop a run", Lead),
	allow(AgentPause, "Pause and resume an agent", Lead),
	allow(ApprovalRequest, "Ask for an approval on an agent's behalf", Lead),
	allow(HirePropose, "Propose hiring, changing or retiring an agent", Lead),
	allow(ProposalRead, "See proposals about agents, and the role templates", Lead, Auditor),
	allow(ApprovalDecide, "Approve or deny requests", Approver),
	allow(PolicyMerge, "Merge proposals", Approver),
	allow(BudgetRaise, "Raise today's budget", Approver),
	allow(LedgerRead, "Search and verify the ledger", Admin, Auditor),
	allow(PeopleRead, "See people and their roles", Admin, Auditor),
	allow(PolicyRead, "Read the whole policy and every proposal", Admin, Auditor),
	allow(PeopleManage, "Add, change, suspend and remove people", Admin),
	allow(OfficePause, "Pause and resume the whole office", Admin),
	allow(ConfigManage, "Change the office's settings, templates and skills", Admin),
	allow(MemoryManage, "Activate memory, and read and write that of each agent", Admin),
	allow(SecretsManage, "Store and remove secrets and model keys", Admin),
	allow(FeedbackRead, "Read agents' private feedback", Admin),
	allow(OfficeOwn, "Hand over the office, and change commands, sandboxes and providers", Owner),
}

// Catalog holds the built-in permissions and roles. [Policy.Catalog] also has an embedder's.
var Catalog = perms.MustCatalog(catalogSpec(nil))

func catalogSpec(extra []Permission) perms.Spec {
	spec := perms.Spec{
		Scopes:      []string{DepartmentKind, AgentKind},
		LowerScopes: true,
		Everywhere:  "office-wide",
		Baseline:    []perms.Permission{AccountManage},
		Roles: []perms.RoleSpec{
			{Name: Viewer, Description: "Sees agents and what they are for"},
			{Name: Member, Inherits: Viewer, Description: "Works with agents"},
			{Name: Lead, Inherits: Member, Description: "Oversees agents and proposes hires"},
			{Name: Approver, Inherits: Lead, Description: "Decides requests and merges proposals"},
			{Name: Admin, Inherits: Approver, Description: "Manages people, settings and secrets"},
			{Name: Owner, Inherits: Admin, Description: "Owns the office"},
			{Name: Auditor, Inherits: Viewer, Description: "Reads the ledger, people and policy, and changes nothing"},
		},
	}
	for _, p := range slices.Concat(permissions, extra) {
		spec.Permissions = append(spec.Permissions, perms.PermissionSpec{Name: p.Name, Description: p.Description})
		for i := range spec.Roles {
			role := &spec.Roles[i]
			if slices.Contains(p.Roles, role.Name) || len(p.Roles) == 0 && role.Name == Owner {
				role.Permissions = append(role.Permissions, p.Name)
			}
		}
	}
	return spec
}
