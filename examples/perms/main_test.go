package main

import "log"

func Example() {
	if err := run("access.yaml", "kim@example.com", "doc.comment", "atlas"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// no: kim@example.com (access.yaml:5) lacks doc.comment on project atlas, which takes the role editor
	//   access.yaml:8: reader (project atlas) does not include doc.comment
	//   access.yaml:9: reviewer (project borealis, until the end of 2099-06-30 UTC) holds only on project borealis
	// sam@example.com may, as editor
}
