package session

// CursorAt returns the cursor that resumes a list behind a position. It is for
// a scan that stops early to bound its work, which [Paginate] takes for the end.
func (v *View) CursorAt(p Page, position string) string { return v.cursor(p, position) }
