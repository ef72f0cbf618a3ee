package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

func TestEveryListHasTheSameShapeAndLimit(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	for _, tool := range o.Gate.Tools(agent.Name) {
		if strings.HasSuffix(tool.Name, "_list") && slices.Contains(tool.Interfaces, tools.ViaMCP) {
			page := string(ext.Must(tool.Name, officetest.Args{"limit": 50, "cursor": nil}).JSON)
			assert.Contains(t, page, `"items":[`, tool.Name)
			assert.Contains(t, page, `"nextCursor":null`, tool.Name)
			ext.Refused(tools.Invalid, tool.Name, officetest.Args{"limit": 51})
		}
	}
}

func TestACursorLeadsToTheRestOfAList(t *testing.T) {
	ext := officetest.New(t, officetest.Options{}).As("ext")
	for i := range 21 {
		ext.Must("tasks_create", officetest.Args{"title": fmt.Sprint("task ", i)})
	}
	first := ext.Must("tasks_list", nil)
	assert.Len(t, first.At("items"), 20)
	assert.Equal(t, []any{"task 0"}, ext.Must("tasks_list", officetest.Args{"cursor": first.Text("nextCursor")}).Each("items", "title"))

	first = ext.Must("handbook_list", officetest.Args{"limit": 1})
	rest := ext.Must("handbook_list", officetest.Args{"cursor": first.Text("nextCursor")})
	assert.Equal(t, ext.Must("handbook_list", nil).Each("items", "path"), append(first.Each("items", "path"), rest.Each("items", "path")...))
}
