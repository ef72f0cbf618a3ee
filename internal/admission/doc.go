// Package admission is what the gate asks of an office on every call. [Authority]
// says who is calling and opens their session. [Intercept] wraps each write in
// operation ids and in the approvals that an agent's autonomy requires.
package admission
