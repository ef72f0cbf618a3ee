package policy

import (
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office/money"
)

// Office is office.yaml, with its defaults filled in. Callers must not change it.
type Office struct {
	Name string
	// Location sets the day that budgets count.
	Location *time.Location
	// Budget is what the whole office may spend in a day.
	Budget money.USD
	// TwoPerson stops admins and owners from approving what they set off.
	TwoPerson bool
	// MaxRuns and MaxRunsPerAgent bound the runs that are running at once.
	MaxRuns, MaxRunsPerAgent int
	// TranscriptDays is how long a transcript is kept after its run ends.
	TranscriptDays int
	// Providers always has anthropic and openai.
	Providers map[string]Provider
	// DepartmentBudgets holds the daily budgets of the departments that have one.
	DepartmentBudgets map[string]money.USD
	Mail              Mail
	// SMTP is nil if the office sends no email.
	SMTP *SMTP
	// Files bounds what files take, and how long the trash keeps them.
	Files FileLimits
	// Gateway says how custom MCP servers are reached.
	Gateway Gateway
	Vercel  Vercel
	// Backups says when the office backs itself up, and for whom.
	Backups Backups
	// Forge is nil if the office has none.
	Forge *Forge

	departments []string // those that exist even with no agent
	defaults    layer
}

// API is the protocol that a provider speaks.
type API string

// The protocols of providers.
const (
	APIAnthropic       API = "anthropic"
	APIOpenAIChat      API = "openai-chat"
	APIOpenAIResponses API = "openai-responses"
)

// Provider is a service that runs models.
type Provider struct {
	API API
	// BaseURL has no slash at its end.
	BaseURL string
	// Prices are those that office.yaml gives, by model.
	Prices map[string]Price
}

// Price is what a million tokens cost. CacheRead defaults to Input, and
// CacheWrite to a quarter more, which is what providers bill.
type Price struct {
	Input, Output, CacheRead, CacheWrite money.USD
	// Context is the size of the model's window in tokens, or zero.
	Context int
}

func newOffice() Office {
	return Office{
		MaxRuns: 64, MaxRunsPerAgent: 4, TranscriptDays: 90,
		Location: time.UTC, Budget: 50 * money.Dollar, Providers: maps.Clone(builtInProviders),
		Files:             defaultFiles,
		DepartmentBudgets: map[string]money.USD{}, defaults: layer{file: OfficeFile},
		Mail: defaultMail, Gateway: defaultGateway, Vercel: defaultVercel,
	}
}

var builtInProviders = map[string]Provider{
	"anthropic": {API: APIAnthropic, BaseURL: "https://api.anthropic.com"},
	"openai":    {API: APIOpenAIResponses, BaseURL: "https://api.openai.com/v1"},
}

// To add a key, add its field to [Office], its default to newOffice and its line here.
var officeMapping = newMapping(keys[Office]{
	"name":               func(o *Office, v value) { o.Name = readName(v) },
	"timezone":           func(o *Office, v value) { o.Location = readLocation(v) },
	"budget_usd_per_day": func(o *Office, v value) { o.Budget = readMoney(v) },
	"two_person":         func(o *Office, v value) { o.TwoPerson = v.Bool() },
	"defaults":           func(o *Office, v value) { defaultsMapping.read(&o.defaults, v) },
	"mail":               func(o *Office, v value) { mailMapping.read(&o.Mail, v) },
	"smtp":               func(o *Office, v value) { o.SMTP = readSMTP(v) },
	"files":              func(o *Office, v value) { filesMapping.read(&o.Files, v) },
	"mcp_servers":        func(o *Office, v value) { gatewayMapping.read(&o.Gateway, v) },
	"forge":              func(o *Office, v value) { o.Forge = readForge(v) },
	"backups":            (*Office).readBackups,
	"vercel":             func(o *Office, v value) { vercelMapping.read(&o.Vercel, v) },
	"transcript_days":    (*Office).readTranscriptDays,
	"departments":        (*Office).readDepartments,
	"providers":          (*Office).readProviders,

	"max_concurrent_runs":           func(o *Office, v value) { o.MaxRuns = readCount(v) },
	"max_concurrent_runs_per_agent": func(o *Office, v value) { o.MaxRunsPerAgent = readCount(v) },
}, "name")

const maxTranscriptDays = 36_500

func (o *Office) readTranscriptDays(v value) {
	if o.TranscriptDays = readCount(v); o.TranscriptDays > maxTranscriptDays {
		v.Errorf("transcript_days can be at most %d", maxTranscriptDays)
	}
}

func readLocation(v value) *time.Location {
	name := v.Word()
	if strings.EqualFold(name, "UTC") {
		return time.UTC
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		v.Errorf("%s is not a time zone such as UTC or Europe/Paris", yamlfile.Quote(name))
		return time.UTC
	}
	return location
}

// eachNamed visits a mapping whose keys are names, as clean spells them.
func eachNamed(v value, what, rule string, clean func(string) (string, bool), visit func(name string, v value)) {
	lines := map[string]int{}
	for _, e := range v.Entries() {
		name, ok := clean(e.Key)
		if first, twice := lines[name]; !ok {
			e.Value.Errorf("%s %s, not %s", what, rule, yamlfile.Quote(e.Key))
		} else if twice {
			e.Value.Errorf("%s is already on line %d", yamlfile.Quote(name), first)
		} else {
			lines[name] = e.Value.Line()
			visit(name, e.Value)
		}
	}
}

func (o *Office) readDepartments(v value) {
	eachNamed(v, "a department", DepartmentRule, DepartmentName, func(name string, v value) {
		o.departments = append(o.departments, name)
		if budget := v.Fields("budget_usd_per_day").Get("budget_usd_per_day"); budget.Present() {
			o.DepartmentBudgets[name] = readMoney(budget)
		}
	})
}

func (o *Office) readProviders(v value) {
	eachNamed(v, "a provider's name", SlugRule, cleanSlug, func(name string, v value) {
		provider, known := builtInProviders[name]
		if fields := providerMapping.read(&provider, v); !known {
			fields.Require("api")
			fields.Require("base_url")
		}
		o.Providers[name] = provider
	})
}

var providerMapping = newMapping(keys[Provider]{
	"api": func(p *Provider, v value) {
		p.API = API(v.OneOf(string(APIAnthropic), string(APIOpenAIChat), string(APIOpenAIResponses)))
	},
	"base_url": func(p *Provider, v value) { p.BaseURL = readBaseURL(v) },
	"prices":   func(p *Provider, v value) { p.Prices = readPrices(v) },
})

// readBaseURL never quotes the text, which could hold a password.
func readBaseURL(v value) string {
	text := v.Word()
	switch u, err := url.Parse(text); {
	case text == "":
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "":
		v.Errorf("base_url must be an address that starts with https:// or http://")
	case u.User != nil || strings.ContainsAny(text, "?#"):
		v.Errorf("base_url cannot hold a password, a query or a fragment; store a key with `officed model key`")
	}
	return strings.TrimRight(text, "/")
}

func readPrices(v value) map[string]Price {
	prices := map[string]Price{}
	for _, e := range v.Entries() {
		f := e.Value.Fields("input", "output", "cache_read", "cache_write", "context_tokens")
		p := Price{Input: readMoney(f.Require("input")), Output: readMoney(f.Require("output"))}
		p.CacheRead, p.CacheWrite = p.Input, p.Input+(p.Input+3)/4
		if v := f.Get("cache_read"); v.Present() {
			p.CacheRead = readMoney(v)
		}
		if v := f.Get("cache_write"); v.Present() {
			p.CacheWrite = readMoney(v)
		}
		if v := f.Get("context_tokens"); v.Present() {
			p.Context = readCount(v)
		}
		prices[e.Key] = p
	}
	return prices
}
