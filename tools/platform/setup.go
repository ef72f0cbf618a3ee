package platform

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/tools/kit"
)

// EmployeeName says whom a result is about.
type EmployeeName struct {
	AgentID people.ID `json:"agentId"`
	Slug    string    `json:"slug"`
}

func nameEmployee(e staff.Employee) EmployeeName { return EmployeeName{e.ID, e.Slug} }

// ConfigsInput is the input of list_agent_configs.
type ConfigsInput struct {
	EmployeeInput
	Kind staff.Kind `json:"kind" enum:"charter,identity,voice,instructions,tools,people,routine" doc:"List this document's versions, newest first, in place of the latest of each."`
	PageInput
}

// WriteConfigInput is the input of write_agent_config.
type WriteConfigInput struct {
	EmployeeInput
	Kind            staff.Kind `json:"kind" required:"true" enum:"charter,identity,voice,instructions,tools,people,routine" doc:"Which document."`
	Content         *string    `json:"content" also:"body" max:"20000" doc:"The whole text, in Markdown. Empty text clears it; a cleared charter is the role's again."`
	RestoreVersion  int        `json:"restoreVersion" min:"1" doc:"In place of content: the earlier version to roll back to."`
	ExpectedVersion *int       `json:"expectedVersion" min:"0" doc:"The version that you read, which is 0 before the first."`
}

// Config is one version of an operating document.
type Config struct {
	EmployeeName
	Kind      staff.Kind `json:"kind"`
	Version   int        `json:"version" doc:"0 if it was never written."`
	Content   string     `json:"content"`
	Inherited bool       `json:"inherited,omitzero" doc:"The content is the charter of the role, or of the employee's file."`
	Author    string     `json:"author,omitzero"`
	Written   time.Time  `json:"updatedAt,omitzero"`
	Restores  int        `json:"restores,omitzero" doc:"The version that it rolled back to."`
}

func showConfig(v *kit.View, e staff.Employee, d *staff.Document) Config {
	text := e.Text(d)
	return Config{nameEmployee(e), d.Kind, d.Version, text, text != d.Content, people.Handle(v, d.Author), d.Written, d.Restores}
}

// AgentSkills is an employee's skills, by name.
type AgentSkills struct {
	EmployeeName
	Defaults  []string       `json:"defaults" doc:"From its role and its file."`
	Custom    []string       `json:"custom" doc:"From write_agent_file."`
	Overrides SkillOverrides `json:"overrides"`
	Effective []string       `json:"effective" doc:"Those that its runs are told."`
	Available []string       `json:"available" doc:"All that it could have."`
}

// SkillOverrides is how an employee's skills differ from its defaults.
type SkillOverrides struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
}

func showSkills(e staff.Employee, l staff.Loadout) AgentSkills {
	return AgentSkills{nameEmployee(e), l.Defaults, l.Custom, SkillOverrides{l.Added, l.Removed}, l.Effective, l.Available}
}

// SetSkillsInput is the input of set_agent_skills.
type SetSkillsInput struct {
	EmployeeInput
	Add    []string `json:"add" max:"100" doc:"Skills to give it, or to give back."`
	Remove []string `json:"remove" max:"100" doc:"Skills to take away, its role's too."`
}

// AgentFilesInput is the input of list_agent_files.
type AgentFilesInput struct {
	EmployeeInput
	PageInput
}

// WriteAgentFileInput is the input of write_agent_file.
type WriteAgentFileInput struct {
	EmployeeInput
	Path            string `json:"path" required:"true" max:"200" doc:"Under skills/ or scripts/. skills/<name>.md and skills/<name>/SKILL.md are skills."`
	Content         string `json:"content" required:"true" min:"1" maxbytes:"49152" doc:"The file's text."`
	ExpectedVersion *int   `json:"expectedVersion" min:"0" doc:"The version that you listed, or 0 to create the file only if it is new."`
}

// AgentFile is a custom file, without its content.
type AgentFile struct {
	EmployeeName
	Path    string    `json:"path"`
	Skill   string    `json:"skill,omitzero" doc:"The name of the skill that it is."`
	Version int       `json:"version"`
	Bytes   int64     `json:"bytes"`
	Author  string    `json:"author,omitzero"`
	Written time.Time `json:"updatedAt"`
}

func showAgentFile(v *kit.View, e staff.Employee, f *staff.File) AgentFile {
	return AgentFile{nameEmployee(e), f.Path, f.Skill(), f.Version, int64(f.Bytes), people.Handle(v, f.Author), f.Written}
}

func setupTools() []kit.Declaration {
	return []kit.Declaration{listAgentConfigs, writeAgentConfig, getAgentSkills, setAgentSkills, listAgentFiles, writeAgentFile}
}

var listAgentConfigs = kit.Tool[ConfigsInput, List[Config]]{
	Name:        "list_agent_configs",
	Title:       "An employee's documents",
	Description: "Returns the seven operating documents that make up an employee's prompt, or the versions of one.",
	Permission:  policy.ConfigManage,
	Scope:       scopeRead,
	Read: func(v *kit.View, in *ConfigsInput) (out List[Config], _ error) {
		e, err := staff.Find(v, in.AgentID)
		if err != nil {
			return out, err
		}
		scan := func(after string) iter.Seq2[string, *staff.Document] { return staff.Versions(v, e.ID, in.Kind, after) }
		if in.Kind == "" {
			var latest []*staff.Document
			for _, kind := range staff.Kinds() {
				latest = append(latest, staff.Latest(v, e.ID, kind))
			}
			scan = session.ScanSorted(latest, func(d *staff.Document) string { return strconv.Itoa(slices.Index(latest, d)) })
		}
		page := session.Page{Query: table.Key("configs", string(e.ID), string(in.Kind)), Limit: in.Limit, Cursor: in.Cursor}
		out.Items, out.NextCursor, err = session.Paginate(v, page, scan, func(d *staff.Document) Config { return showConfig(v, e, d) })
		return out, err
	},
}

var writeAgentConfig = kit.Tool[WriteConfigInput, Config]{
	Name:        "write_agent_config",
	Title:       "Write an employee's document",
	Description: "Stores a new version of an operating document, or rolls it back. The employee's next run is told it. A charter replaces the role's.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *WriteConfigInput) (Config, error) {
		var d *staff.Document
		e, err := staff.Find(tx.View, in.AgentID)
		switch {
		case err != nil:
		case (in.Content == nil) == (in.RestoreVersion == 0):
			err = fault.New(fault.Invalid, "content: give either this or restoreVersion")
		case in.Content == nil:
			d, err = staff.RestoreDocument(tx, e, in.Kind, in.RestoreVersion, in.ExpectedVersion)
		default:
			d, err = staff.WriteDocument(tx, e, in.Kind, *in.Content, in.ExpectedVersion)
		}
		if err != nil {
			return Config{}, err
		}
		return showConfig(tx.View, e, d), nil
	},
}

var getAgentSkills = kit.Tool[EmployeeInput, AgentSkills]{
	Name:        "get_agent_skills",
	Title:       "An employee's skills",
	Description: "Shows an employee's default skills, its overrides, the skills that it ends up with, and those available.",
	Permission:  policy.ConfigManage,
	Scope:       scopeRead,
	Read: func(v *kit.View, in *EmployeeInput) (AgentSkills, error) {
		e, err := staff.Find(v, in.AgentID)
		if err != nil {
			return AgentSkills{}, err
		}
		return showSkills(e, staff.Skills(v, e)), nil
	},
}

var setAgentSkills = kit.Tool[SetSkillsInput, AgentSkills]{
	Name:        "set_agent_skills",
	Title:       "Set an employee's skills",
	Description: "Adds skills to those of an employee's role, or takes some away. Skills that you do not name stay as they are.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *SetSkillsInput) (AgentSkills, error) {
		e, err := staff.Find(tx.View, in.AgentID)
		if err != nil {
			return AgentSkills{}, err
		}
		l, err := staff.SetSkills(tx, e, in.Add, in.Remove)
		return showSkills(e, l), err
	},
}

var listAgentFiles = kit.Tool[AgentFilesInput, List[AgentFile]]{
	Name:        "list_agent_files",
	Title:       "An employee's custom files",
	Description: "Lists an employee's custom files with version and size. Their content is never returned.",
	Permission:  policy.ConfigManage,
	Scope:       scopeRead,
	Read: func(v *kit.View, in *AgentFilesInput) (out List[AgentFile], _ error) {
		e, err := staff.Find(v, in.AgentID)
		if err != nil {
			return out, err
		}
		out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: table.Key("agent.files", string(e.ID)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *staff.File] { return staff.Files(v, e.ID, after) },
			func(f *staff.File) AgentFile { return showAgentFile(v, e, f) })
		return out, err
	},
}

var writeAgentFile = kit.Tool[WriteAgentFileInput, AgentFile]{
	Name:        "write_agent_file",
	Title:       "Write an employee's custom file",
	Description: "Creates or replaces a skill, a reference or a script of one employee. Its runs are told its skills, and can read the rest.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *WriteAgentFileInput) (AgentFile, error) {
		e, err := staff.Find(tx.View, in.AgentID)
		if err != nil {
			return AgentFile{}, err
		}
		f, err := staff.WriteFile(tx, e, in.Path, in.Content, in.ExpectedVersion)
		if err != nil {
			return AgentFile{}, err
		}
		return showAgentFile(tx.View, e, f), nil
	},
}
