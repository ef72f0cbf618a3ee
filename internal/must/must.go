// Package must lets a test use a call's result where a failure needs no words.
package must

// Get returns v, and panics if there is an error.
func Get[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
