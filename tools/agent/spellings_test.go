package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

func TestTextGoesByAnyOfItsPlainNames(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	group := ext.Must("chat_create", officetest.Args{"participants": []string{"far"}}).Text("chatId")
	ext.Must("chat_post", officetest.Args{"chatId": group, "body": "Posted"})
	assert.Equal(t, "Posted", ext.Must("chat_entries", officetest.Args{"chatId": group}).At("items.0.text"))
	mail := ext.Must("mail_send", officetest.Args{"to": "far", "subject": "Hello", "text": "Sent"}).Text("messageId")
	assert.Equal(t, "Sent", ext.Must("mail_read", officetest.Args{"messageId": mail}).At("body"))
	note := ext.Must("memory_write", officetest.Args{"title": "Hello", "body": "Noted"}).Text("memoryId")
	assert.Equal(t, "Noted", ext.Must("memory_read", officetest.Args{"memoryId": note}).At("content"))
}

func TestAnUpdateOfNothingButNullsSaysHowToClearAField(t *testing.T) {
	ext := officetest.New(t, officetest.Options{}).As("ext")
	task := ext.Must("tasks_create", officetest.Args{"title": "Check", "dueDate": "2030-12-31"}).Text("taskId")
	assert.Contains(t, ext.Refused(tools.Invalid, "tasks_update", officetest.Args{"taskId": task, "dueDate": nil}).Recovery, `give ""`)
	assert.Equal(t, "2030-12-31", ext.Must("tasks_update", officetest.Args{"taskId": task, "dueDate": nil, "priority": "high"}).At("dueDate"))
	assert.Nil(t, ext.Must("tasks_update", officetest.Args{"taskId": task, "dueDate": ""}).At("dueDate"))
}
