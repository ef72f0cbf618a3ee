package admin

import (
	"maps"
	"slices"
	"time"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// ProviderInput names a provider of models.
type ProviderInput struct {
	Provider string `json:"provider" required:"true" max:"63" doc:"anthropic, openai, or a provider that office.yaml adds."`
}

// ModelKeyInput is the input of model_key_set.
type ModelKeyInput struct {
	ProviderInput `json:",embed"`
	Key           string `json:"key" required:"true" max:"4096" doc:"The provider's API key. Nothing shows it again."`
}

// Models is the result of models_list.
type Models struct {
	PricesDate string     `json:"prices_date" doc:"When the built-in prices were last checked."`
	Default    string     `json:"default_model,omitzero" doc:"The model of agents whose files name none. Absent until a key is stored."`
	Providers  []Provider `json:"providers"`
}

// Provider is a service that runs models.
type Provider struct {
	Name      string     `json:"name"`
	API       policy.API `json:"api"`
	Ready     bool       `json:"ready" doc:"False while it lacks a key that it needs."`
	HeldUntil time.Time  `json:"held_until,omitzero" doc:"Its runs wait until then, for a quota or a rate limit."`
	Models    []Model    `json:"models"`
}

// Model is a model with a price, for a million tokens.
type Model struct {
	Name       string    `json:"name" doc:"As an agent's file names it."`
	Input      money.USD `json:"input_usd"`
	Output     money.USD `json:"output_usd"`
	CacheRead  money.USD `json:"cache_read_usd"`
	CacheWrite money.USD `json:"cache_write_usd"`
	LongAbove  int       `json:"dearer_above_tokens,omitzero" doc:"A longer prompt is billed at higher rates."`
	Context    int       `json:"context_tokens,omitzero"`
	Own        bool      `json:"from_office_yaml"`
}

func modelTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[ModelKeyInput, *meter.Key]{
			Name:        "model_key_set",
			Title:       "Store a model key",
			Description: "Stores a provider's API key, encrypted, in place of any other.",
			Permission:  policy.SecretsManage,
			Idempotent:  true,
			Write: func(tx *kit.Tx, in *ModelKeyInput) (*meter.Key, error) {
				return o.Meter.SetKey(tx, in.Provider, in.Key)
			},
		},
		kit.Tool[ProviderInput, Done]{
			Name:        "model_key_remove",
			Title:       "Remove a model key",
			Description: "Forgets a provider's API key. Runs that need it stop at their next request.",
			Permission:  policy.SecretsManage,
			Destructive: true,
			Write: func(tx *kit.Tx, in *ProviderInput) (Done, error) {
				return Done{"removed"}, o.Meter.RemoveKey(tx, in.Provider)
			},
		},
		kit.Tool[kit.None, List[*meter.Key]]{
			Name:        "model_keys_list",
			Title:       "List model keys",
			Description: "Names the providers whose keys are stored, and says since when.",
			Permission:  policy.SecretsManage,
			Read: func(v *kit.View, _ *kit.None) (List[*meter.Key], error) {
				return List[*meter.Key]{Items: meter.Keys(v)}, nil
			},
		},
		kit.Tool[kit.None, Models]{
			Name:        "models_list",
			Title:       "List models",
			Description: "Lists the providers, whether each can be used now, and their models with prices for a million tokens.",
			Permission:  policy.OfficeRead,
			Target:      kit.Anywhere[kit.None](),
			Read: func(v *kit.View, _ *kit.None) (Models, error) {
				out := Models{PricesDate: meter.PricesDate, Default: meter.DefaultModel(v)}
				for _, name := range slices.Sorted(maps.Keys(v.Policy.Office.Providers)) {
					out.Providers = append(out.Providers, showProvider(v, name))
				}
				return out, nil
			},
		},
	}
}

func showProvider(v *kit.View, name string) Provider {
	settings := &v.Policy.Office
	out := Provider{Name: name, API: settings.Providers[name].API, Ready: meter.Keyed(v, name), HeldUntil: meter.HeldUntil(v, name)}
	for _, id := range meter.Priced(settings, name) {
		p, _ := meter.PriceOf(settings, name, id)
		out.Models = append(out.Models, Model{name + "/" + id, p.Input, p.Output, p.CacheRead, p.CacheWrite, p.LongAbove, p.Context, p.Own})
	}
	return out
}
