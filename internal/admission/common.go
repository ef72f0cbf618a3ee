package admission

import (
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Workplace is the Common of the agent table.
type Workplace struct {
	WorkplaceID string `json:"workplaceId" max:"64" doc:"If given, it must be your workplace's id."`
}

// AgentWrite is the CommonWrite of the agent table.
type AgentWrite struct {
	OperationID operations.ID `json:"operationId" max:"128" doc:"A new UUID. The same request sent again under it applies once."`
	ExpiresAt   time.Time     `json:"expiresAt" doc:"The request is not applied after this time."`
}

// PersonWrite is the CommonWrite of the human and admin tables.
type PersonWrite struct {
	OperationID operations.ID `json:"operation_id" max:"128" doc:"A new UUID. The same request sent again under it applies once."`
}

// PlatformWrite is the CommonWrite of the platform table.
type PlatformWrite struct {
	OperationID operations.ID `json:"operationId" max:"128" doc:"A new UUID. The same request sent again under it applies once."`
}

func writeFields(req *tools.Request) AgentWrite {
	switch w := req.CommonWrite.(type) {
	case PersonWrite:
		return AgentWrite{OperationID: w.OperationID}
	case PlatformWrite:
		return AgentWrite{OperationID: w.OperationID}
	}
	w, _ := req.CommonWrite.(AgentWrite)
	return w
}

func checkWorkplace(v *kit.View, req *tools.Request) error {
	if w, _ := req.Common.(Workplace); w.WorkplaceID != "" && !strings.EqualFold(w.WorkplaceID, v.WorkplaceID()) {
		return fault.New(fault.Invalid, "workplaceId: must be that of the workplace that this key belongs to").
			Advise("Check the key and the address that you use. account_status gives this workplace's id.").Because("workplace")
	}
	return nil
}
