package agent

import (
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// Billing is the result of workplace_billing_status.
type Billing struct {
	WorkplaceID  string    `json:"workplaceId"`
	Day          string    `json:"day" doc:"The date in the office's time zone. Budgets and outbound mail start afresh each day."`
	Budgets      []Budget  `json:"budgets" doc:"Yours, your department's if it has one, and the office's."`
	AvailableUSD money.USD `json:"availableUsd" doc:"The most that you can spend now, under all of them."`
	StorageBytes Allowance `json:"storageBytes" doc:"The whole office's files and attachments."`
	OutboundMail Allowance `json:"outboundMail" doc:"The whole office's emails to outside addresses today."`
}

// Budget is how one daily budget stands.
type Budget struct {
	Level       budget.Level `json:"level" doc:"agent, department or office."`
	LimitUSD    money.USD    `json:"limitUsd" doc:"With today's raises."`
	SpentUSD    money.USD    `json:"spentUsd"`
	ReservedUSD money.USD    `json:"reservedUsd" doc:"Set aside for model requests under way."`
}

// Allowance is a limit, and how much of it is used.
type Allowance struct {
	Used  int64 `json:"used"`
	Limit int64 `json:"limit"`
}

var billingStatus = kit.Tool[kit.None, Billing]{
	Name:        "workplace_billing_status",
	Title:       "Spend and allowances",
	Description: "Shows today's spend against your budget and the office's, and the allowances for storage and outbound mail. There are no payments.",
	Permission:  policy.CapAccountRead,
	Target:      kit.Own[kit.None](),
	Read: func(v *kit.View, _ *kit.None) (Billing, error) {
		me, _ := v.AgentByID(v.Me.ID)
		budgets, storage := budget.Of(v, me), files.Storage(v)
		sent, sendable := outbox.Allowance(v)
		out := Billing{
			WorkplaceID: v.WorkplaceID(), Day: v.Today(), AvailableUSD: budgets.Free(),
			StorageBytes: Allowance{storage.Used, storage.Limit}, OutboundMail: Allowance{int64(sent), int64(sendable)},
		}
		for _, b := range budgets {
			out.Budgets = append(out.Budgets, Budget{b.Level, b.Limit, b.Spent, b.Reserved})
		}
		return out, nil
	},
}
