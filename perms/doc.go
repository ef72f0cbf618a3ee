// Package perms decides who may do what, from a YAML file that people can read.
//
// A program declares its permissions, roles and kinds of scope in a [Catalog].
// The catalog parses a file into a [Policy]:
//
//	humans:
//	  - email: sam@example.com
//	    roles: [owner]
//	  - email: kim@example.com
//	    roles:
//	      - {role: lead, department: engineering}
//	      - {role: support, agent: bo, until: 2027-06-30}
//	roles:
//	  support: {inherits: viewer, permissions: [agent.chat]}
//
// [Policy.Check] allows a subject that is listed, is not disabled, and has a
// grant whose role has the permission, whose scope is everything or one that
// the [Target] lies in, and which has not expired. All else is denied. Grants
// only add, so their order never changes a decision.
//
// The package does no I/O and reads no clock. Package file keeps a policy in
// step with a file, and package tokens tells who is calling.
package perms
