package perms_test

import (
	"fmt"
	"log"
	"time"

	"github.com/officed/officed/perms"
)

func Example() {
	catalog := perms.MustCatalog(perms.Spec{
		Scopes:      []string{"project"},
		Permissions: []perms.PermissionSpec{{Name: "doc.read"}, {Name: "doc.write"}},
		Roles: []perms.RoleSpec{
			{Name: "reader", Permissions: []perms.Permission{"doc.read"}},
			{Name: "editor", Inherits: "reader", Permissions: []perms.Permission{"doc.write"}},
		},
	})
	policy, err := catalog.Parse("access.yaml", []byte(`humans:
  - email: kim@example.com
    roles:
      - reader
      - {role: editor, project: atlas}
`))
	if err != nil {
		log.Fatal(err)
	}
	for _, project := range []string{"atlas", "borealis"} {
		doc := perms.At(perms.Scope{Kind: "project", ID: project})
		fmt.Println(policy.Check("kim@example.com", "doc.write", doc, time.Now()).Explain())
	}
	// Output:
	// yes: kim@example.com has doc.write on project atlas as editor (project atlas) (access.yaml:5)
	// no: kim@example.com (access.yaml:2) lacks doc.write on project borealis, which takes the role editor
	//   access.yaml:4: reader does not include doc.write
	//   access.yaml:5: editor (project atlas) holds only on project atlas
}
