// Package admin is the table of people's actions beyond the tools of
// /mcp/human, each under its own permission. It is served by the JSON API, the
// web pages and the command line, and never over MCP.
package admin

import (
	"slices"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Name is the table's name in paths and entries.
const Name = "admin"

// Table returns the tools for an office.
func Table(o *office.Office) kit.Table {
	return kit.Table{Name: Name, Only: []tools.Via{tools.ViaAPI, tools.ViaWeb, tools.ViaCLI}, CommonWrite: admission.PersonWrite{}, Intercept: admission.Intercept(o), Tools: slices.Concat(
		tokenTools(o),
		signInTools(o), signInProviderTools(o), doctorTools(o),
		oauthTools(o),
		overviewTools(o),
		invitationTools(o),
		proposalTools(o),
		staffTools(o),
		setupTools(),
		peopleTools(o),
		personTools(o),
		eraseTools(o),
		ledgerTools(o),
		ownershipTools(o),
		policyTools(o),
		stopTools(o),
		runTools(o),
		approvalTools(o),
		fileTools(o),
		mailTools(o),
		notifyTools(o),
		alertTools(),
		backupTools(),
		modelTools(o),
		forgeTools(o),
		forgeStatusTools(o),
		codingTools(o),
		scheduleTools(),
		secretTools(o),
		serverTools(o),
		connectionTools(o),
		onboardingTools(o),
		budgetTools(o),
		chatTools(o),
		taskTools(o),
		profileTools(),
	)}
}

// PageInput asks for a page of a list.
type PageInput struct {
	Limit  int    `json:"limit" default:"50" min:"1" max:"200" doc:"The most items to return."`
	Cursor string `json:"cursor" max:"2048" doc:"The next_cursor of the page before."`
}

// List is one page of a list.
type List[Item any] struct {
	Items      []Item `json:"items"`
	NextCursor string `json:"next_cursor,omitzero" doc:"Absent on the last page."`
}

// Done is the result of an action that has nothing more to say.
type Done struct {
	Status string `json:"status"`
}
