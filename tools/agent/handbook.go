package agent

import (
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/tools/kit"
)

// HandbookEntry names a page that handbook_read gives.
type HandbookEntry struct {
	Path string `json:"path"`
}

// HandbookInput is the input of handbook_read.
type HandbookInput struct {
	Path string `json:"path" required:"true" max:"200" doc:"Such as scripts/report.py."`
}

// HandbookPage is the result of handbook_read.
type HandbookPage struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func ownHandbook(v *kit.View) []staff.Page {
	me, _ := v.AgentByID(v.Me.ID)
	return staff.Handbook(v, me)
}

func handbookTools() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[PageInput, List[HandbookEntry]]{
			Name:        "handbook_list",
			Title:       "List your handbook",
			Description: "Lists the documents, skills and scripts that admins have given you. Outside a run, read the documents and skills before you work.",
			Permission:  policy.CapMemoryRead,
			Target:      kit.Own[PageInput](),
			Read: func(v *kit.View, in *PageInput) (List[HandbookEntry], error) {
				var all []HandbookEntry
				for _, page := range ownHandbook(v) {
					all = append(all, HandbookEntry{page.Path})
				}
				return pageOf(v, "handbook", in, all, func(e HandbookEntry) string { return e.Path })
			},
		},
		kit.Tool[HandbookInput, HandbookPage]{
			Name:        "handbook_read",
			Title:       "Read your handbook",
			Description: "Returns one of your documents, skills or scripts.",
			Permission:  policy.CapMemoryRead,
			Target:      kit.Own[HandbookInput](),
			Read: func(v *kit.View, in *HandbookInput) (HandbookPage, error) {
				for _, page := range ownHandbook(v) {
					if strings.EqualFold(page.Path, in.Path) {
						return HandbookPage{page.Path, page.Text()}, nil
					}
				}
				return HandbookPage{}, fault.New(fault.NotFound, "path: your handbook has no such page").Advise("handbook_list gives the paths.")
			},
		},
	}
}
