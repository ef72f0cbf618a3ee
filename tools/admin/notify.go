package admin

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/notify"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// Delivery is what became of an email or a post to the webhook.
type Delivery struct {
	ID          outbox.ID     `json:"id"`
	Status      outbox.Status `json:"status" enum:"queued,accepted,failed,uncertain"`
	Reason      string        `json:"reason,omitzero" doc:"What went wrong in the last attempt."`
	Attempts    int           `json:"attempts"`
	Queued      time.Time     `json:"queued_at"`
	NextAttempt time.Time     `json:"next_attempt_at,omitzero"`
}

func showDelivery(d *outbox.Delivery) *Delivery {
	if d == nil {
		return nil
	}
	return &Delivery{d.ID, d.Status, d.Reason, d.Attempts, d.Created, d.Due}
}

// NotifySettings says how the office reaches the outside.
type NotifySettings struct {
	SMTP            *SMTPServer `json:"smtp,omitzero" doc:"Absent if office.yaml names no server."`
	EmailProblem    string      `json:"email_problem,omitzero" doc:"Why no email can be sent."`
	OutboundToday   int         `json:"outbound_today"`
	OutboundPerDay  int         `json:"outbound_per_day"`
	WebhookHost     string      `json:"webhook_host,omitzero" doc:"Absent if there is no webhook."`
	WebhookLastPost *Delivery   `json:"webhook_last_post,omitzero"`
}

// SMTPServer is the key smtp of office.yaml.
type SMTPServer struct {
	Host        string     `json:"host"`
	Port        int        `json:"port"`
	TLS         policy.TLS `json:"tls"`
	From        string     `json:"from"`
	Username    string     `json:"username,omitzero"`
	PasswordSet bool       `json:"password_set"`
}

// SMTPPasswordInput is the input of smtp_password_set.
type SMTPPasswordInput struct {
	Password string `json:"password" required:"true" min:"1" max:"1024" doc:"The password of the username in office.yaml."`
}

// WebhookInput is the input of webhook_set.
type WebhookInput struct {
	URL string `json:"url" required:"true" max:"2048" doc:"Where to post. It must use HTTPS, unless it is on loopback."`
}

// WebhookSecret is the result of webhook_set.
type WebhookSecret struct {
	Secret string `json:"secret" doc:"Verifies each post, as Standard Webhooks describes. It is shown once."`
}

// NotifyTestInput is the input of notify_test.
type NotifyTestInput struct {
	Channel string `json:"channel" required:"true" enum:"email,webhook" record:"true" doc:"An email goes to you."`
}

// DeliveryInput is the input of delivery_get.
type DeliveryInput struct {
	ID          outbox.ID `json:"id" required:"true" max:"64" doc:"The delivery's id."`
	WaitSeconds int       `json:"wait_seconds" min:"0" max:"50" doc:"How long to wait for the first attempt to end."`
}

// NoticesInput is the input of notices_set.
type NoticesInput struct {
	Email bool `json:"email" required:"true" record:"true" doc:"Whether to get emails about approvals and alerts."`
}

// Notices is how a person is told of what needs them.
type Notices struct {
	Email          bool `json:"email"`
	EmailAvailable bool `json:"email_available" doc:"Whether the office can send email."`
}

func notifyTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		notifySettings(o), notifyTest(o), deliveryGet,
		kit.Tool[SMTPPasswordInput, Done]{
			Name:        "smtp_password_set",
			Title:       "Store the SMTP password",
			Description: "Stores the password, encrypted, for the smtp host and username now in office.yaml. It is never sent to another.",
			Permission:  policy.SecretsManage,
			Idempotent:  true,
			Write: func(tx *kit.Tx, in *SMTPPasswordInput) (Done, error) {
				return Done{"stored"}, o.Outbox.SetPassword(tx, in.Password)
			},
		},
		removeSecret("smtp_password_remove", "the SMTP password", o.Outbox.RemovePassword),
		kit.Tool[WebhookInput, WebhookSecret]{
			Name:        "webhook_set",
			Title:       "Set the webhook",
			Description: "Sets the URL, such as a Slack incoming webhook, that is told of every department's approvals and alerts. Each call makes a new signing secret.",
			Permission:  policy.SecretsManage,
			Write: func(tx *kit.Tx, in *WebhookInput) (WebhookSecret, error) {
				secret, err := o.Notifier.SetWebhook(tx, in.URL)
				return WebhookSecret{secret}, err
			},
		},
		removeSecret("webhook_remove", "the webhook", o.Notifier.RemoveWebhook),
		noticesGet(o), noticesSet(o),
	}
}

func removeSecret(name, what string, remove func(*kit.Tx)) kit.Declaration {
	return kit.Tool[kit.None, Done]{
		Name:        name,
		Title:       "Remove " + what,
		Description: "Forgets " + what + ".",
		Permission:  policy.SecretsManage,
		Destructive: true,
		Idempotent:  true,
		Write: func(tx *kit.Tx, _ *kit.None) (Done, error) {
			remove(tx)
			return Done{"removed"}, nil
		},
	}
}

func notifySettings(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, NotifySettings]{
		Name:        "notify_settings",
		Title:       "Email and webhook settings",
		Description: "Shows the SMTP server, today's outbound mail and the webhook's host. It shows no secret.",
		Permission:  policy.SecretsManage,
		Read: func(v *kit.View, _ *kit.None) (out NotifySettings, _ error) {
			if s := v.Policy.Office.SMTP; s != nil {
				out.SMTP = &SMTPServer{s.Host, s.Port, s.TLS, s.From.Address, s.Username, o.Outbox.HasPassword(v)}
			}
			if err := o.Outbox.Ready(v); err != nil {
				out.EmailProblem = err.Error()
			}
			out.OutboundToday, out.OutboundPerDay = outbox.Allowance(v)
			hook := o.Notifier.Webhook(v)
			out.WebhookHost, out.WebhookLastPost = hook.Host, showDelivery(hook.Last)
			return out, nil
		},
	}
}

var errNoPerson = fault.New(fault.Invalid, "this acts on a person's own account, and the call names no person")

func notifyTest(o *office.Office) kit.Declaration {
	return kit.Tool[NotifyTestInput, Delivery]{
		Name:        "notify_test",
		Title:       "Send a test notice",
		Description: "Queues a sample notice. Call delivery_get with wait_seconds to see how it went.",
		Permission:  policy.SecretsManage,
		Outside:     true,
		Write: func(tx *kit.Tx, in *NotifyTestInput) (Delivery, error) {
			send := o.Notifier.TestWebhook
			if in.Channel == "email" {
				if send = o.Notifier.TestEmail; !tx.IsHuman() {
					return Delivery{}, errNoPerson
				}
			}
			id, err := send(tx)
			if err != nil {
				return Delivery{}, err
			}
			return readDelivery(tx.View, id)
		},
	}
}

var deliveryGet = kit.Tool[DeliveryInput, Delivery]{
	Name:        "delivery_get",
	Title:       "A delivery's status",
	Description: "Shows what became of an email or of a post to the webhook.",
	Permission:  policy.SecretsManage,
	Read:        func(v *kit.View, in *DeliveryInput) (Delivery, error) { return readDelivery(v, in.ID) },
	Wait: func(_ *kit.View, in *DeliveryInput, d Delivery) (string, time.Duration) {
		if d.Status != outbox.Queued || d.Reason != "" {
			return "", 0
		}
		return outbox.Topic, time.Duration(in.WaitSeconds) * time.Second
	},
}

func readDelivery(v *kit.View, id outbox.ID) (Delivery, error) {
	d, ok := outbox.Get(v, id)
	if !ok {
		return Delivery{}, fault.New(fault.NotFound, "no such delivery")
	}
	return *showDelivery(d), nil
}

func noticesGet(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, Notices]{
		Name:        "notices_get",
		Title:       "Your notices",
		Description: "Shows whether you are emailed about the approvals and alerts on which you can act.",
		Permission:  policy.AccountManage,
		Target:      kit.Own[kit.None](),
		Read:        func(v *kit.View, _ *kit.None) (Notices, error) { return showNotices(o, v), nil },
	}
}

func noticesSet(o *office.Office) kit.Declaration {
	return kit.Tool[NoticesInput, Notices]{
		Name:        "notices_set",
		Title:       "Change your notices",
		Description: "Turns your emails about approvals and alerts on or off.",
		Permission:  policy.AccountManage,
		Target:      kit.Own[NoticesInput](),
		Idempotent:  true,
		Write: func(tx *kit.Tx, in *NoticesInput) (Notices, error) {
			if !tx.IsHuman() {
				return Notices{}, errNoPerson
			}
			notify.SetMuted(tx, !in.Email)
			return showNotices(o, tx.View), nil
		},
	}
}

func showNotices(o *office.Office, v *kit.View) Notices {
	return Notices{Email: !notify.Muted(v, v.MyID()), EmailAvailable: o.Outbox.Ready(v) == nil}
}
