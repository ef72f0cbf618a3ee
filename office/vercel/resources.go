package vercel

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/connections"
)

// pageSize is what is asked for. Up to maxItems of a longer reply are read.
const (
	pageSize = 20
	maxItems = 100
)

// Team is a team that an account belongs to.
type Team struct {
	TeamID string `json:"teamId"`
	Slug   string `json:"slug"`
	Name   string `json:"name"`
}

// Project is a project, without its settings or variables.
type Project struct {
	ProjectID        string `json:"projectId"`
	Name             string `json:"name"`
	TeamID           string `json:"teamId,omitzero"`
	Framework        string `json:"framework,omitzero"`
	Repository       string `json:"repository,omitzero" doc:"The GitHub repository that it builds, as owner/name."`
	ProductionBranch string `json:"productionBranch,omitzero"`
}

// Resource returns the project as an account's restriction.
func (p Project) Resource() *connections.Resource {
	return &connections.Resource{Owner: p.TeamID, ID: p.ProjectID, Name: p.Name}
}

// Preview is a deployment outside production.
type Preview struct {
	DeploymentID string    `json:"deploymentId"`
	URL          string    `json:"url,omitzero" doc:"Absent until its upload is complete."`
	State        string    `json:"state" doc:"Such as BUILDING, READY or ERROR."`
	Branch       string    `json:"branch,omitzero"`
	Commit       string    `json:"commit,omitzero"`
	CreatedAt    time.Time `json:"createdAt"`
}

// Page is a part of one of Vercel's lists.
type Page[Item any] struct {
	Items      []Item `json:"items"`
	NextCursor string `json:"nextCursor,omitzero" doc:"Absent on the last page."`
	Complete   bool   `json:"complete" doc:"False if more may follow. With no nextCursor Vercel gave no way to page on: search, or name the one that you want."`
}

// pagination ends a reply. Its next is a number, a string or null.
type pagination struct {
	Next jsontext.Value `json:"next"`
}

// list reads one page of a list whose items are the member of that name, or
// the whole reply. show leaves an item out by returning false.
func list[Raw, Item any](ctx context.Context, c *Client, path, member string, query map[string]string, show func(Raw) (Item, bool)) (page Page[Item], err error) {
	query["limit"] = strconv.Itoa(pageSize)
	var items jsontext.Value
	if err := c.get(ctx, path, query, &items); err != nil {
		return page, err
	}
	var paging *pagination
	if members := map[string]jsontext.Value{}; json.Unmarshal(items, &members) == nil {
		items = members[member]
		_ = json.Unmarshal(members["pagination"], &paging) // without it the list is judged by its length
	}
	var raws []Raw
	if items.Kind() != '[' || json.Unmarshal(items, &raws) != nil {
		return page, errUnreadable
	}
	page.Complete = len(raws) < pageSize
	if paging != nil && len(raws) <= maxItems {
		if paging.Next.Kind() == '0' {
			page.NextCursor = paging.Next.String()
		} else {
			_ = json.Unmarshal(paging.Next, &page.NextCursor) // null is the end
		}
		if page.Complete = page.NextCursor == ""; len(page.NextCursor) > maxCursor {
			page.NextCursor = ""
		}
	}
	for _, raw := range raws[:min(len(raws), maxItems)] {
		if item, ok := show(raw); ok {
			page.Items = append(page.Items, item)
		}
	}
	return page, nil
}

// maxCursor is the longest cursor that is passed on, in bytes.
const maxCursor = 512

// Teams lists the account's teams.
func (c *Client) Teams(ctx context.Context, cursor string) (Page[Team], error) {
	return list(ctx, c, "/v2/teams", "teams", map[string]string{"until": cursor}, rawTeam.show)
}

type rawTeam struct {
	ID   string `json:"id"`
	Slug string `json:"slug"`
	Name string `json:"name"`
}

func (t rawTeam) show() (Team, bool) {
	return Team{t.ID, line(t.Slug), line(cmp.Or(t.Name, t.Slug))}, validName(t.ID)
}

type rawProject struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	AccountID string `json:"accountId"`
	Framework string `json:"framework"`
	Link      struct {
		Type             string `json:"type"`
		Org              string `json:"org"`
		Repo             string `json:"repo"`
		ProductionBranch string `json:"productionBranch"`
	} `json:"link"`
}

const teamPrefix = "team_"

func (p rawProject) show() (Project, bool) {
	out := Project{ProjectID: p.ID, Name: p.Name, Framework: line(p.Framework), ProductionBranch: line(p.Link.ProductionBranch)}
	if strings.HasPrefix(p.AccountID, teamPrefix) && validName(p.AccountID) {
		out.TeamID = p.AccountID
	}
	if strings.HasPrefix(p.Link.Type, "github") && validName(p.Link.Org) && validName(p.Link.Repo) {
		out.Repository = p.Link.Org + "/" + p.Link.Repo
	}
	return out, validName(p.ID) && validName(p.Name)
}

// Projects lists those of a team, or with none of the account's default scope.
func (c *Client) Projects(ctx context.Context, team, search, cursor string) (Page[Project], error) {
	team, err := c.teamID(ctx, team)
	if err != nil {
		return Page[Project]{}, err
	}
	return list(ctx, c, "/v10/projects", "projects", map[string]string{"teamId": team, "search": search, "from": cursor}, rawProject.show)
}

// teamID returns the id of a team that is named by its id or its slug.
func (c *Client) teamID(ctx context.Context, team string) (string, error) {
	if team != "" && !validName(team) {
		return "", fault.New(fault.Invalid, "teamId: must be a team's id, such as team_abc123, or its slug")
	} else if team == "" || strings.HasPrefix(team, teamPrefix) {
		return team, nil
	}
	var reply rawTeam
	if err := c.get(ctx, "/v2/teams/"+team, nil, &reply); err != nil {
		return "", err
	} else if !validName(reply.ID) {
		return "", errUnreadable
	}
	return reply.ID, nil
}

// Project returns exactly the project with an id or a name, if it belongs to the team that is given.
func (c *Client) Project(ctx context.Context, team, project string) (Project, error) {
	if !validName(project) {
		return Project{}, fault.New(fault.Invalid, "projectId: must be a project's id, such as prj_abc123, or its name")
	}
	team, err := c.teamID(ctx, team)
	if err != nil {
		return Project{}, err
	}
	var reply rawProject
	if err := c.get(ctx, "/v9/projects/"+project, map[string]string{"teamId": team}, &reply); err != nil {
		return Project{}, err
	}
	p, ok := reply.show()
	if !ok {
		return Project{}, errUnreadable
	} else if team != "" && reply.AccountID != team || p.ProjectID != project && !strings.EqualFold(p.Name, project) {
		return Project{}, errNotFound
	}
	p.TeamID = cmp.Or(team, p.TeamID)
	return p, nil
}

type rawDeployment struct {
	UID        string `json:"uid"`
	URL        string `json:"url"`
	ProjectID  string `json:"projectId"`
	Target     string `json:"target"`
	ReadyState string `json:"readyState"`
	CreatedAt  int64  `json:"createdAt"`
	Meta       struct {
		Branch string `json:"githubCommitRef"`
		Commit string `json:"githubCommitSha"`
	} `json:"meta"`
}

var hostShape = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,252}$`)

// Previews lists a project's deployments outside production, newest first.
func (c *Client) Previews(ctx context.Context, of *connections.Resource, branch, cursor string) (Page[Preview], error) {
	query := map[string]string{"projectId": of.ID, "teamId": of.Owner, "target": "preview", "branch": branch, "until": cursor}
	return list(ctx, c, "/v7/deployments", "deployments", query, func(d rawDeployment) (Preview, bool) {
		p := Preview{line(d.UID), "", line(d.ReadyState), line(d.Meta.Branch), line(d.Meta.Commit), time.UnixMilli(min(max(d.CreatedAt, 0), 1<<45)).UTC()}
		if hostShape.MatchString(d.URL) {
			p.URL = "https://" + d.URL
		}
		return p, d.ProjectID == of.ID && d.Target != "production"
	})
}
