package gatebench

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/cedar-policy/cedar-go"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
)

// desk is what agent_get returns. The peers serve the office's own results from memory.
type desk struct {
	Result struct {
		Slug         string    `json:"slug"`
		Name         string    `json:"name"`
		Role         string    `json:"role"`
		Department   string    `json:"department"`
		Status       string    `json:"status"`
		Manager      string    `json:"manager"`
		RunningRun   string    `json:"running_run"`
		SpendToday   float64   `json:"spend_today_usd"`
		Budget       float64   `json:"budget_usd_per_day"`
		Runtime      string    `json:"runtime"`
		Model        string    `json:"model,omitempty"`
		Autonomy     string    `json:"autonomy"`
		Capabilities []string  `json:"capabilities"`
		Charter      string    `json:"charter"`
		Runs         []deskRun `json:"runs"`
	} `json:"result"`
}

type deskRun struct {
	ID      string  `json:"id"`
	Agent   string  `json:"agent"`
	Status  string  `json:"status"`
	Cause   string  `json:"cause"`
	ChatID  string  `json:"chat_id"`
	Cost    float64 `json:"cost_usd"`
	Created string  `json:"created_at"`
	Ended   string  `json:"ended_at"`
}

type deskInput struct {
	Slug string `json:"slug"`
}

func stateless(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

// bareSDK is the ceiling for anything built on the SDK: a raw handler that
// checks nothing, records nothing, and sends a result that is already encoded.
func bareSDK(result []byte) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "bare"}, nil)
	text := string(result)
	server.AddTool(&mcp.Tool{Name: "agent_get", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, StructuredContent: json.RawMessage(result)}, nil
		})
	return stateless(server)
}

// stack is what a Go programmer would assemble without officed: the SDK's
// bearer middleware and typed handler, a cedar-go decision, and a Tessera
// append that is durable before the reply.
type stack struct {
	desks    map[string]desk
	tokens   map[[sha256.Size]byte]string
	policies *cedar.PolicySet
	entities cedar.EntityMap
	log      *tessera.Appender
}

func uid(kind, id string) cedar.EntityUID {
	return cedar.NewEntityUID(cedar.EntityType(kind), cedar.String(id))
}

// newStack gives Cedar the fastest form that the perms suite found: one policy,
// over scopes that were flattened ahead of time.
func newStack(desks map[string]desk, token string) (*stack, error) {
	policies, err := cedar.NewPolicySetFromBytes("policy.cedar",
		[]byte(`permit(principal, action, resource) when { resource.scopes.containsAny(principal.scopes) };`))
	s := &stack{desks: desks, tokens: map[[sha256.Size]byte]string{sha256.Sum256([]byte(token)): owner}, policies: policies, entities: cedar.EntityMap{}}
	add := func(id cedar.EntityUID, scopes ...cedar.Value) {
		s.entities[id] = cedar.Entity{UID: id, Attributes: cedar.NewRecord(cedar.RecordMap{"scopes": cedar.NewSet(scopes...)})}
	}
	add(uid("User", owner), cedar.String("*"))
	for slug, d := range desks {
		add(uid("Agent", slug), cedar.String("*"), cedar.String(d.Result.Department), cedar.String(slug))
	}
	return s, err
}

func (s *stack) handler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "stack"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "agent_get"}, s.agentGet)
	return auth.RequireBearerToken(s.verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(stateless(server))
}

func (s *stack) verify(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	user, ok := s.tokens[sha256.Sum256([]byte(token))]
	if !ok {
		return nil, auth.ErrInvalidToken
	}
	return &auth.TokenInfo{UserID: user}, nil
}

func (s *stack) agentGet(ctx context.Context, req *mcp.CallToolRequest, in deskInput) (*mcp.CallToolResult, desk, error) {
	user := req.Extra.TokenInfo.UserID
	decision, _ := cedar.Authorize(s.policies, s.entities, cedar.Request{
		Principal: uid("User", user), Action: uid("Action", "agent.read"), Resource: uid("Agent", in.Slug),
	})
	line, err := json.Marshal(struct {
		Time                  time.Time
		Actor, Action, Target string
		OK                    bool
	}{time.Now(), user, "agent_get", in.Slug, decision == cedar.Allow})
	if err == nil {
		_, err = s.log.Add(ctx, tessera.NewEntry(line))()
	}
	if err == nil && decision != cedar.Allow {
		err = errors.New("forbidden")
	}
	if err != nil {
		return nil, desk{}, err
	}
	return nil, s.desks[in.Slug], nil
}

// withLog gives the stack a new Tessera log in dir for the length of fn.
func (s *stack) withLog(dir string, batch int, fn func() error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	secret, _, err := note.GenerateKey(rand.Reader, "example.com/bench")
	if err != nil {
		return err
	}
	signer, err := note.NewSigner(secret)
	if err != nil {
		return err
	}
	driver, err := posix.New(ctx, posix.Config{Path: dir})
	if err != nil {
		return err
	}
	options := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(time.Second).
		WithBatching(uint(batch), 10*time.Millisecond)
	appender, shutdown, _, err := tessera.NewAppender(ctx, driver, options)
	if err != nil {
		return err
	}
	s.log = appender
	return errors.Join(fn(), shutdown(ctx))
}
