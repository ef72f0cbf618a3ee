// Perms uses the permission library alone: it says whether someone may do
// something in a project, why, and who may.
//
//	go run ./examples/perms examples/perms/access.yaml kim@example.com doc.comment borealis
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/file"
)

var catalog = perms.MustCatalog(perms.Spec{
	Scopes:      []string{"project"},
	LowerScopes: true,
	Permissions: []perms.PermissionSpec{{Name: "doc.read"}, {Name: "doc.comment"}, {Name: "doc.write"}},
	Roles: []perms.RoleSpec{
		{Name: "reader", Permissions: []perms.Permission{"doc.read"}},
		{Name: "editor", Inherits: "reader", Permissions: []perms.Permission{"doc.comment", "doc.write"}},
	},
})

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: perms FILE EMAIL PERMISSION PROJECT")
	}
	if err := run(os.Args[1], os.Args[2], perms.Permission(os.Args[3]), os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func run(path, email string, permission perms.Permission, project string) error {
	access, err := file.Open(catalog, path)
	if err != nil {
		return err
	}
	doc := perms.At(perms.Scope{Kind: "project", ID: project})
	fmt.Println(access.Check(email, permission, doc).Explain())
	for _, h := range access.Policy().Who(permission, doc, time.Now()) {
		fmt.Printf("%s may, as %s\n", h.Subject, h.Grant)
	}
	return nil
}
