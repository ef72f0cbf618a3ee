// Package matrix holds the tests that call every tool: as each role at each
// scope, from another workspace, and with bad arguments.
package matrix
