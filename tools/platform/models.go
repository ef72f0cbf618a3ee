package platform

import (
	"maps"
	"slices"
	"time"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/kit"
)

// Models is the result of list_models.
type Models struct {
	Items   []Model  `json:"items"`
	NeedKey []string `json:"providersWithoutKey" doc:"Their models are listed once set_model_provider_key has stored a key."`
}

// Model is a model that a run can use, with its price for a million tokens.
type Model struct {
	Model   string    `json:"model" doc:"As provider/model."`
	Input   money.USD `json:"inputUsd"`
	Output  money.USD `json:"outputUsd"`
	Context int       `json:"contextTokens,omitzero"`
}

// RoutingInput is the input of set_workspace_model_routing.
type RoutingInput struct {
	Primary  string `json:"primary" also:"primaryModel" required:"true" max:"264" doc:"From list_models. Empty text clears the routing."`
	Fallback string `json:"fallback" also:"fallbackModel" max:"264" doc:"A model of another provider, for when the primary's is down. None, if left out."`
}

// ModelRouting says which models serve the employees whose files name none.
type ModelRouting struct {
	meter.Routing
	InUse    string   `json:"inUse,omitzero" doc:"The primary, or else the built-in default. Absent until a key is stored."`
	Problems []string `json:"problems,omitempty" doc:"Why one of the two cannot be used now."`
}

func showRouting(v *kit.View) ModelRouting {
	out := ModelRouting{Routing: meter.RoutingOf(v), InUse: meter.DefaultModel(v)}
	check := func(field, model string) {
		if _, err := meter.Runnable(v, field, model); err != nil {
			out.Problems = append(out.Problems, err.Error())
		}
	}
	check("primary", out.Primary)
	check("fallback", out.Fallback)
	return out
}

// ProviderKeyInput is the input of set_model_provider_key.
type ProviderKeyInput struct {
	Provider string `json:"provider" required:"true" max:"63" doc:"anthropic, openai, or one that office.yaml adds."`
	Key      string `json:"key" also:"apiKey" required:"true" max:"4096" doc:"The provider's API key. Nothing shows it again."`
}

// ProviderKey says that a provider's key is stored.
type ProviderKey struct {
	Provider string    `json:"provider"`
	Set      time.Time `json:"setAt"`
}

// Settings is the result of get_workspace_settings.
type Settings struct {
	ModelRouting  ModelRouting     `json:"modelRouting"`
	ProviderKeys  []ProviderKey    `json:"providerKeys"`
	CostGuardrail tasks.Guardrail  `json:"costGuardrail"`
	Budget        money.USD        `json:"budgetUsdPerDay"`
	MaxRuns       int              `json:"maxConcurrentRuns"`
	MaxRunsEach   int              `json:"maxConcurrentRunsPerAgent"`
	Resources     RuntimeResources `json:"runtimeResources"`
	TwoPerson     bool             `json:"twoPerson" doc:"A change to an employee's file waits for a second person."`
}

func modelTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{getWorkspaceSettings(o), listModels, setModelRouting, kit.Tool[ProviderKeyInput, ProviderKey]{
		Name:        "set_model_provider_key",
		Title:       "Store a provider's key",
		Description: "Stores a model provider's API key, encrypted, in place of any other. No employee and no tool can read it.",
		Permission:  policy.SecretsManage,
		Scope:       scopeSecrets,
		Idempotent:  true,
		Write: func(tx *kit.Tx, in *ProviderKeyInput) (ProviderKey, error) {
			key, err := o.Meter.SetKey(tx, in.Provider, in.Key)
			if err != nil {
				return ProviderKey{}, err
			}
			return ProviderKey(*key), nil
		},
	}}
}

func getWorkspaceSettings(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, Settings]{
		Name:        "get_workspace_settings",
		Title:       "The workspace's settings",
		Description: "Shows the model routing, which providers have keys, and the limits on spending, runs, memory and CPU.",
		Permission:  policy.ConfigManage,
		Scope:       scopeRead,
		Read: func(v *kit.View, _ *kit.None) (Settings, error) {
			p := &v.Policy.Office
			out := Settings{
				ModelRouting: showRouting(v), CostGuardrail: tasks.GuardrailOf(v), Resources: showResources(o, v),
				Budget: p.Budget, MaxRuns: p.MaxRuns, MaxRunsEach: p.MaxRunsPerAgent, TwoPerson: p.TwoPerson,
			}
			for _, key := range meter.Keys(v) {
				out.ProviderKeys = append(out.ProviderKeys, ProviderKey(*key))
			}
			return out, nil
		},
	}
}

var listModels = kit.Tool[kit.None, Models]{
	Name:        "list_models",
	Title:       "List models",
	Description: "Lists the models that employees can run on now, with prices for a million tokens.",
	Permission:  policy.ConfigManage,
	Scope:       scopeRead,
	Read: func(v *kit.View, _ *kit.None) (out Models, _ error) {
		o := &v.Policy.Office
		for _, provider := range slices.Sorted(maps.Keys(o.Providers)) {
			if !meter.Keyed(v, provider) {
				out.NeedKey = append(out.NeedKey, provider)
				continue
			}
			for _, id := range meter.Priced(o, provider) {
				price, _ := meter.PriceOf(o, provider, id)
				out.Items = append(out.Items, Model{provider + "/" + id, price.Input, price.Output, price.Context})
			}
		}
		return out, nil
	},
}

var setModelRouting = kit.Tool[RoutingInput, ModelRouting]{
	Name:        "set_workspace_model_routing",
	Title:       "Set the model routing",
	Description: "Sets the primary model, and a fallback at another provider, of the employees that have no model of their own or from their role.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *RoutingInput) (ModelRouting, error) {
		err := meter.SetRouting(tx, meter.Routing(*in))
		return showRouting(tx.View), err
	},
}
