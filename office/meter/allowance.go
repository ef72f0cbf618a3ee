package meter

import "context"

// Allowance lets a runner bargain over the output of one request. Without it,
// the meter shortens the output as far as it has to.
type Allowance struct {
	// Least is the fewest tokens that are worth sending the request for.
	Least int

	// The meter sets the rest.

	// Granted is the allowance with which the request was sent.
	Granted int
	// Short says that a budget or the run's cap on tokens had no room for the
	// request, though it might for a smaller one.
	Short bool
}

type allowanceKey struct{}

// WithAllowance returns the context for a request that a is to describe.
func WithAllowance(ctx context.Context, a *Allowance) context.Context {
	return context.WithValue(ctx, allowanceKey{}, a)
}

func allowanceOf(ctx context.Context) *Allowance {
	if a, ok := ctx.Value(allowanceKey{}).(*Allowance); ok {
		return a
	}
	return &Allowance{}
}
