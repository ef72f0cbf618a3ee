package admin

import (
	"slices"
	"strings"
	"sync"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// maxProblems bounds each list of problems in policy_status.
const maxProblems = 200

// PolicyStatus is the result of policy_status.
type PolicyStatus struct {
	OK          bool             `json:"ok" doc:"Every file is in force."`
	Problems    []policy.Problem `json:"problems" doc:"The first 200 faults of files whose last good version stays in force."`
	Warnings    []policy.Problem `json:"warnings" doc:"The first 200 lines that are valid but have no effect."`
	People      int              `json:"people"`
	Agents      int              `json:"agents"`
	Departments []string         `json:"departments"`
	Files       []string         `json:"files" doc:"The files in force, other than agents'."`
	TwoPerson   bool             `json:"two_person"`
}

// ExplainInput is the input of policy_explain.
type ExplainInput struct {
	PersonInput
	Permission perms.Permission `json:"permission" required:"true" max:"100" doc:"Such as agent.chat."`
	Target     string           `json:"target" max:"80" doc:"An agent's slug or a department, bare or as agent:ada or department:sales. The whole office, if left out."`
}

// Explanation is the result of policy_explain.
type Explanation struct {
	Allowed     bool   `json:"allowed"`
	Explanation string `json:"explanation" doc:"Yes or no, and which line decides."`
	Line        int    `json:"line,omitzero" doc:"The line of access.yaml that allows it."`
}

// PolicyFileInput names a file of the policy.
type PolicyFileInput struct {
	File string `json:"file" required:"true" max:"100" doc:"Such as office.yaml, roles/engineer.yaml or skills/clear-reports.md."`
}

// PolicyFile is a file as it is in force.
type PolicyFile struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// PolicyProposeInput is the input of policy_propose.
type PolicyProposeInput struct {
	PolicyFileInput
	Text   string `json:"text" max:"200000" doc:"The file's whole new text."`
	Remove bool   `json:"remove" record:"true" doc:"Remove the file, in place of giving a text."`
	ProposeInput
}

func policyTools(o *office.Office) []kit.Declaration {
	var summary policySummary
	return []kit.Declaration{
		kit.Tool[kit.None, PolicyStatus]{
			Name:        "policy_status",
			Title:       "Check the policy",
			Description: "Says whether every policy file is in force, and what is wrong with file and line if not.",
			Permission:  policy.PolicyRead,
			Read: func(v *kit.View, _ *kit.None) (PolicyStatus, error) {
				status, problems := summary.of(v.Policy), o.Policy.Problems()
				status.OK, status.Problems = len(problems) == 0, problems[:min(len(problems), maxProblems)]
				return status, nil
			},
		},
		kit.Tool[ExplainInput, Explanation]{
			Name:        "policy_explain",
			Title:       "Explain a permission",
			Description: "Says whether a person holds a permission on a target, and which line of access.yaml decides.",
			Permission:  policy.PolicyRead,
			Read:        explain,
		},
		kit.Tool[PolicyFileInput, PolicyFile]{
			Name:        "policy_file",
			Title:       "Read a policy file",
			Description: "Returns the version of a policy file that is in force.",
			Permission:  policy.PolicyRead,
			Read: func(v *kit.View, in *PolicyFileInput) (out PolicyFile, err error) {
				data := v.Policy.File(in.File)
				if data == nil {
					return out, fault.New(fault.NotFound, "no such file is in force")
				}
				out.File = in.File
				out.Text, err = policy.Text(data)
				return out, err
			},
		},
		kit.Tool[PolicyProposeInput, Proposed]{
			Name:        "policy_propose",
			Title:       "Propose a policy file",
			Description: "Proposes a whole new text for office.yaml, access.yaml, a role template or a skill.",
			Permission:  policy.ConfigManage,
			Effect: func(tx *kit.Tx, in *PolicyProposeInput) (kit.Act[Proposed], error) {
				put := proposals.PutFile{File: in.File}
				if in.Remove == (in.Text != "") {
					return nil, fault.New(fault.Invalid, "text: give either a text or remove: true")
				} else if !in.Remove {
					put.Contents = []byte(in.Text)
				}
				return shared.Propose(o, tx, put, in.Reason, in.Merge, presenter{o}.proposed)
			},
		},
	}
}

// policySummary keeps the status of one policy, which takes a pass over all its agents.
type policySummary struct {
	mu     sync.Mutex
	policy *policy.Policy
	status PolicyStatus
}

func (s *policySummary) of(p *policy.Policy) PolicyStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.policy != p {
		s.policy, s.status = p, policyStatus(p)
	}
	return s.status
}

func policyStatus(p *policy.Policy) PolicyStatus {
	warnings := p.Warnings()
	files := slices.DeleteFunc(slices.Collect(p.FileNames()), func(file string) bool { return strings.HasPrefix(file, policy.AgentsDir+"/") })
	slices.Sort(files)
	return PolicyStatus{
		Warnings: warnings[:min(len(warnings), maxProblems)],
		People:   p.Access.Len(), Agents: len(p.Agents()), Departments: p.Departments(), Files: files, TwoPerson: p.Office.TwoPerson,
	}
}

func explain(v *kit.View, in *ExplainInput) (Explanation, error) {
	if catalog := v.Policy.Catalog(); !catalog.Has(in.Permission) {
		var known []string
		for _, p := range catalog.Permissions() {
			known = append(known, string(p.Name))
		}
		return Explanation{}, fault.New(fault.Invalid, "permission: there is no such permission%s", yamlfile.Suggest(string(in.Permission), known))
	}
	target, err := explainedTarget(v.Policy, in)
	if err != nil {
		return Explanation{}, err
	}
	d := v.Policy.Access.Check(strings.TrimSpace(in.Email), in.Permission, target, v.Now())
	if a, ok := v.Account(in.Email); ok && a.Stopped && d.Allowed {
		return Explanation{Explanation: "no: " + a.Handle + " is suspended, whatever their roles"}, nil
	}
	grant, _ := d.Grant()
	return Explanation{d.Allowed, d.Explain(), grant.Line}, nil
}

func explainedTarget(p *policy.Policy, in *ExplainInput) (perms.Target, error) {
	switch {
	case in.Permission == policy.AccountManage:
		return perms.Anywhere(), nil
	case in.Target == "":
		return perms.At(), nil
	}
	kind, name, qualified := strings.Cut(in.Target, ":")
	if !qualified {
		name = kind
	}
	name, _ = policy.DepartmentName(name)
	agent, isAgent := p.Agent(name)
	isAgent = isAgent && (!qualified || kind == policy.AgentKind)
	isDepartment := p.Exists(policy.DepartmentScope(name)) && (!qualified || kind == policy.DepartmentKind)
	switch {
	case isAgent && isDepartment:
		return perms.At(), fault.New(fault.Invalid, "target: write agent:%s or department:%s, as there are both", name, name)
	case isAgent:
		return agent.Target(), nil
	case isDepartment:
		return perms.At(policy.DepartmentScope(name)), nil
	case in.Target == "office":
		return perms.At(), nil
	}
	return perms.At(), fault.New(fault.NotFound, "target: there is no such agent or department")
}
