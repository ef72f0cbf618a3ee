package matrix_test

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/officed/officed"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/grants"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

// script has paragraphs that each work in a new world, and after those above. A line is
//
//	[!] [@CALLER] TABLE.TOOL [FIELD: VALUE, ...] [-> VARIABLE=PATH ...]
//
// with its arguments in YAML, or one of [chores] with its one argument. The caller is
// an email, a slug, a token or a cookie, and else the owner or ada. $task and the like are
// the near side's records. "!" marks a call that can get no further here than
// its handler's conflict.
//
//go:embed testdata/calls.txt
var script string

var stepLine = regexp.MustCompile(`^(! )?(?:@(\S+) )?(\S+)(.*?)(?: -> (.*))?$`)

type step struct {
	conflicts           bool
	caller, verb, given string
	keeps               []string
	// tool has no Name in a chore.
	tool tools.Info
	// plain means that the arguments are the world's.
	plain bool
}

// paragraphs returns the script's, after one with each read that it leaves out.
func paragraphs(t *testing.T) [][]step {
	all, err := officed.Config{}.Describe()
	require.NoError(t, err)
	byVerb := map[string]tools.Info{}
	for _, tool := range all {
		tool.TargetKind = firstKind(tool)
		byVerb[tool.Table+"."+tool.Name] = tool
	}
	left, list := maps.Clone(byVerb), [][]step{nil, nil}
	for line := range strings.Lines(script) {
		m, last := stepLine.FindStringSubmatch(strings.TrimSpace(line)), &list[len(list)-1]
		if m == nil {
			list = append(list, nil)
		} else if m[3] != "#" {
			require.True(t, byVerb[m[3]].Name != "" || chores[m[3]] != nil, "there is no %s", m[3])
			*last = append(*last, step{conflicts: m[1] != "", caller: m[2], verb: m[3], given: strings.TrimSpace(m[4]), keeps: strings.Fields(m[5]), tool: byVerb[m[3]]})
			delete(left, m[3])
		}
	}
	for _, tool := range all {
		verb := tool.Table + "." + tool.Name
		if tool, ok := left[verb]; ok {
			require.Equal(t, tools.KindRead, tool.Kind, "add a call of %s to testdata/calls.txt", verb)
			list[0] = append(list[0], step{verb: verb, tool: tool, plain: true})
		}
	}
	return list
}

// stage is a world in which every tool can succeed, and whose every commit is seen.
type stage struct {
	*world
	*watched
	t       *testing.T
	outside *outside
	vars    map[string]string
}

func newStage(t *testing.T, x *outside) *stage {
	s := &stage{t: t, outside: x, watched: &watched{t: t}}
	s.world = newWorldWith(t, s.config())
	s.server = s.Server
	s.WritePolicy("office.yaml", x.settings)
	s.WritePolicy("roles/host.yaml", "name: Host\ncharter: Does all.\ncapabilities: [mail.send, mail.external, chat.post, files.write, files.share, tasks.write, tasks.create, invitations.create]\n")
	s.WritePolicy("agents/ada.yaml", "name: Ada\nrole: host\ndepartment: engineering\nmanager: owner@example.com\nruntime: demo\nautonomy: unrestricted\nwrite_repos: [acme/api]\n")
	require.Empty(t, s.Office.Office.Policy.Problems())
	s.Gate.Drain() // so that no call waits
	s.vars = maps.Clone(x.vars)
	maps.Copy(s.vars, s.near.ids)
	return s
}

// runners stand in for the runtimes that a first job and a coding session take.
var runners = map[string]runs.Runner{
	policy.RuntimeModel: officetest.RunnerFunc(func(context.Context, *runs.Job) (string, error) { return "Done.", nil }),
	policy.RuntimeClaudeCode: officetest.RunnerFunc(func(ctx context.Context, _ *runs.Job) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	}),
}

func (s *stage) expand(text string) string {
	return os.Expand(text, func(name string) string {
		require.Contains(s.t, s.vars, name)
		return s.vars[name]
	})
}

// ready returns the call that a step stands for now.
func (s *stage) ready(st step) call {
	c := call{tool: st.tool, token: s.expand(st.caller), valid: args{}}
	if !strings.HasPrefix(st.caller, "$") {
		handle := officetest.Owner
		if st.tool.Table == agent.Name {
			handle = s.near.slug
		}
		c.token = s.Token(credentials.Kind(st.tool.Table), cmp.Or(st.caller, handle))
	}
	if st.plain {
		c.valid = s.near.arguments(s.t, st.tool)
	} else {
		require.NoError(s.t, yaml.Unmarshal([]byte("{"+s.expand(st.given)+"}"), &c.valid), st.verb)
	}
	return c
}

// take takes a step, which must get as far as the script says.
func (s *stage) take(st step) {
	var result []byte
	if chore := chores[st.verb]; chore != nil {
		var err error
		result, err = json.Marshal(chore(s, s.expand(st.given)))
		require.NoError(s.t, err)
		synctest.Wait()
	} else {
		c := s.ready(st)
		var f *tools.Error
		result, f = s.try(c, c.valid)
		if st.conflicts {
			require.Equal(s.t, tools.Conflict, f.Code, "%s: %s", st.verb, f.Message)
		} else if f.Code != "" {
			s.t.Errorf("%s is never reached: %s. Mend its call in testdata/calls.txt.", st.verb, f.Message)
		}
	}
	for _, keep := range st.keeps {
		name, at, _ := strings.Cut(keep, "=")
		value := gjson.GetBytes(result, at)
		require.True(s.t, value.Exists(), "%s gave no %s: %s", st.verb, at, result)
		s.vars[name] = value.String()
	}
}

// chores are the steps that take a browser, a mailbox or an editor, not a tool.
var chores = map[string]func(s *stage, given string) any{
	"sign_in": func(s *stage, link string) any {
		cookie, err := s.Office.Office.SignIn.ByLink(s.t.Context(), path.Base(link), "test")
		require.NoError(s.t, err)
		return args{"cookie": cookie}
	},
	"smtp_setting": func(s *stage, line string) any {
		s.WritePolicy("office.yaml", s.outside.settings+"  "+line+"\n")
		return nil
	},
	"consent": func(s *stage, email string) any {
		require.NoError(s.t, s.Office.Office.Store.Update(s.t.Context(), "test", func(tx *session.Tx) error {
			tx.Me, _ = tx.Account(email)
			return grants.Give(tx, grants.Consent{Scopes: []string{credentials.ScopeWorkspaceRead}}, "code")
		}))
		return nil
	},
	"invitation": func(s *stage, to string) any {
		for {
			if mail := s.outside.smtp.Next(); mail.To == to {
				return args{"code": regexp.MustCompile(`ofi_\w+`).FindString(mail.Text)}
			}
		}
	},
	"visit": func(s *stage, address string) any {
		r, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil)
		require.NoError(s.t, err)
		reply, err := http.DefaultTransport.RoundTrip(r)
		require.NoError(s.t, err)
		defer reply.Body.Close()
		to, err := reply.Location()
		require.NoError(s.t, err)
		return to.Query()
	},
}
