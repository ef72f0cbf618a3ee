package meter

import (
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/session"
)

// Routing chooses the models of agents whose files name none. Either may be empty.
type Routing struct {
	Primary  string `json:"primary,omitzero"`
	Fallback string `json:"fallback,omitzero"`
}

const routingKey = "office"

var routings = table.New("meter.routing", func(*Routing) string { return routingKey })

// RoutingOf returns the office's routing.
func RoutingOf(r ledger.Reader) Routing {
	if routing, ok := routings.Get(r, routingKey); ok {
		return *routing
	}
	return Routing{}
}

// SetRouting replaces the office's routing, from each agent's next run.
func SetRouting(tx *session.Tx, to Routing) (err error) {
	if to.Primary, err = Runnable(tx.View, "primary", to.Primary); err != nil {
		return err
	}
	if to.Fallback, err = Runnable(tx.View, "fallback", to.Fallback); err != nil {
		return err
	}
	first, _, _ := strings.Cut(to.Primary, "/")
	switch second, _, _ := strings.Cut(to.Fallback, "/"); {
	case second != "" && first == "":
		return fault.New(fault.Invalid, "primary: is required with a fallback")
	case second != "" && second == first:
		return fault.New(fault.Invalid, "fallback: must be of another provider than %s, or one outage would take both", first)
	}
	routings.Put(tx.Store, &to)
	tx.Record("model.routing.set", "office:"+tx.WorkplaceID(), to)
	return nil
}

// Runnable returns a model's name as the policy spells it, or why no run could
// use it now, as a fault of an input field. The empty name stays empty.
func Runnable(v *session.View, field, name string) (string, error) {
	if name = strings.TrimSpace(name); name == "" {
		return "", nil
	}
	provider, id, _ := strings.Cut(name, "/")
	provider = strings.ToLower(provider)
	_, known := v.Policy.Office.Providers[provider]
	if _, priced := PriceOf(&v.Policy.Office, provider, id); !known || !priced {
		return "", fault.New(fault.Invalid, "%s: %q is not a model that the office knows", field, name).
			Advise("Choose one from list_models, as provider/model, or give its price under providers in office.yaml.")
	}
	if !Keyed(v, provider) {
		return "", fault.New(fault.Invalid, "%s: no key is stored for %s", field, provider).Advise("Store the provider's key first.")
	}
	return provider + "/" + id, nil
}

// routedFallback returns the routing's fallback while it can be used. One that
// has lost its key or price must not stop every agent.
func routedFallback(v *session.View) string {
	name, _ := Runnable(v, "fallback", RoutingOf(v).Fallback)
	return name
}
